// Settings that make Slurm refuse jobs which their users have every reason to expect to run.
#include <set>

#include "cli/doctor/checks.hpp"
#include "core/util/strings.hpp"
#include "slurm/hostlist.hpp"
#include "system/name_service.hpp"

namespace sgate::cli::doctor {
namespace {

constexpr std::size_t kPartitionsWithEvidence = 6;

void check_real_memory(Controller& controller, const Cluster& cluster, Diagnosis& diagnosis) {
  std::vector<const char*> names;
  for (std::size_t index = 0; index < cluster.group_of_node.size(); ++index) {
    const node_info_t& node = controller.nodes()->node_array[index];
    if (node.name != nullptr && node.real_memory <= 1) names.push_back(node.name);
  }
  if (names.empty()) return;
  diagnosis.findings.push_back(
      {"no-real-memory",
       Severity::Warning,
       "Slurm refuses every job that asks for memory on some nodes",
       {fmt::format("{} {} no RealMemory, which Slurm takes to be 1 MiB",
                    printable(slurm::ranged_hostlist(names), 200),
                    names.size() == 1 ? "has" : "have")},
       {{"run slurmd -C on a node of each kind, put a RealMemory a little below what it prints on "
         "the NodeName line, and restart slurmctld"}}});
}

// No line is offered, as a lower default would take memory from the jobs that rely on it.
void check_default_memory(const Cluster& cluster, Diagnosis& diagnosis) {
  Words evidence;
  for (const Partition& partition : cluster.partitions) {
    const Memory memory = partition.default_memory;
    if (!partition.counts_memory || memory.per != Memory::Per::Cpu || !partition.state_submit)
      continue;
    const NodeKind* tightest = nullptr;
    for (const NodeCount& entry : partition.kinds) {
      const NodeKind& kind = cluster.kinds[entry.index];
      if (kind.memory > 1 &&
          partition.max_cpus_per_node.clip(kind.cpus) * memory.mib > kind.memory &&
          (tightest == nullptr || kind.memory / kind.cpus < tightest->memory / tightest->cpus))
        tightest = &kind;
    }
    if (tightest != nullptr)
      evidence.push_back(
          fmt::format("in partition {}, DefMemPerCPU={} lets a job have {} of a node's {} CPUs; {} "
                      "would let it have all",
                      printable(partition.name), memory.mib, tightest->memory / memory.mib,
                      tightest->cpus, tightest->memory / tightest->cpus));
  }
  if (evidence.empty()) return;
  if (evidence.size() > kPartitionsWithEvidence) {
    evidence[kPartitionsWithEvidence] =
        fmt::format("and in {} more", evidence.size() - kPartitionsWithEvidence);
    evidence.resize(kPartitionsWithEvidence + 1);
  }
  diagnosis.findings.push_back(
      {"default-memory-too-large",
       Severity::Warning,
       "with the default memory, a job cannot have all the CPUs of some nodes",
       evidence,
       {{"lower DefMemPerCPU if the jobs that take the default can do with less, or tell users of "
         "whole nodes to give --mem=0"}}});
}

void check_array_size(const Cluster& cluster, Diagnosis& diagnosis) {
  if (cluster.max_array_size <= cluster.max_job_count) return;
  diagnosis.findings.push_back(
      {"array-above-job-count",
       Severity::Warning,
       "MaxArraySize allows arrays that Slurm can never queue",
       {fmt::format("MaxArraySize={} and MaxJobCount={}, and each task of an array counts as a job",
                    cluster.max_array_size, cluster.max_job_count)},
       {{"raise MaxJobCount if the controller has the memory for it; until then, such arrays need "
         "sgate submit --split"}}});
}

// With use_client_ids, slurmctld learns each uid from the user's first request.
void check_uids(Controller& controller, Diagnosis& diagnosis) {
  if (controller.accounting() == nullptr ||
      contains(lower(slurm::as_text(controller.conf().authinfo)), "use_client_ids"))
    return;
  std::set<std::string> unlinked;
  for (const auto* record :
       slurm::items_of<slurmdb_assoc_rec_t>(controller.accounting()->assoc_list)) {
    if (record->user != nullptr && record->uid >= NO_VAL) unlinked.insert(record->user);
  }
  Words known;
  Words unknown;
  for (const std::string& name : unlinked)
    (os::system_directory().user(name) ? known : unknown).push_back(printable(name));
  Words evidence;
  if (!known.empty())
    evidence.push_back("this host knows them, but slurmctld has not linked them: " +
                       listed(known, 8));
  if (!unknown.empty())
    evidence.push_back("this host does not know them either: " + listed(unknown, 8));
  if (evidence.empty()) return;
  diagnosis.findings.push_back(
      {"association-without-uid",
       Severity::Warning,
       "some users have an association that Slurm cannot match to a uid, so it refuses their jobs",
       evidence,
       {{"make sure that id USER works on the controller's host, in the same letter case, and "
         "restart slurmctld; remove users who have left with sacctmgr"}}});
}

}  // namespace

void check_settings(Controller& controller, const Cluster& cluster, Diagnosis& diagnosis) {
  check_real_memory(controller, cluster, diagnosis);
  check_default_memory(cluster, diagnosis);
  check_array_size(cluster, diagnosis);
  check_uids(controller, diagnosis);
}

}  // namespace sgate::cli::doctor
