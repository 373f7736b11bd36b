// Ways of laying out partitions that cost the scheduler time.
#include <fmt/format.h>

#include <set>

#include "cli/doctor/checks.hpp"
#include "core/util/strings.hpp"
#include "slurm/hostlist.hpp"

namespace sgate::cli::doctor {
namespace {

using slurm::as_text;
using Partitions = std::vector<const Partition*>;

// Short, long and debug partitions over the same nodes are usual, and cheap.
constexpr std::size_t kManyPartitions = 5;
constexpr std::size_t kPartitionsToName = 12;

bool covers(const Partition& outer, const Partition& inner) {
  for (std::size_t node = 0; node < inner.members.size(); ++node) {
    if (inner.members[node] && !outer.members[node]) return false;
  }
  return true;
}

// Two partitions that share no node; empty if there are none.
Partitions disjoint_pair(const Partitions& partitions) {
  for (auto a = partitions.begin(); a != partitions.end(); ++a) {
    for (auto b = a + 1; b != partitions.end(); ++b) {
      if (!(*a)->overlaps(**b)) return {*a, *b};
    }
  }
  return {};
}

std::string names_of(const Partitions& partitions) {
  Words names;
  for (const Partition* partition : partitions) names.push_back(printable(partition->name));
  return listed(names, kPartitionsToName);
}

Partitions without(Partitions partitions, const Partition* one) {
  partitions.erase(std::remove(partitions.begin(), partitions.end(), one), partitions.end());
  return partitions;
}

// With CompleteWait, a completing job halts the main scheduler. reduce_completing_frag limits that
// to partitions that overlap the job's, so it helps only if some are disjoint.
void check_completing(const Host& host, const slurm_conf_t& conf, const Partitions& apart,
                      const Partitions& spanning, Diagnosis& diagnosis) {
  constexpr const char* kOption = "reduce_completing_frag";
  if (conf.complete_wait == 0 || contains(lower(as_text(conf.sched_params)), kOption)) return;
  Words evidence{
      fmt::format("CompleteWait={}, and SchedulerParameters lacks {}", conf.complete_wait, kOption),
      fmt::format("partitions {} share no node, yet wait for each other", names_of(apart))};
  if (!spanning.empty())
    evidence.push_back(
        fmt::format("the option helps only once {} no longer spans them", names_of(spanning)));
  diagnosis.findings.push_back(
      {"completing-frag",
       Severity::Warning,
       fmt::format("any completing job halts the main scheduler in all partitions, for up to {} s",
                   conf.complete_wait),
       evidence,
       {host.slurm_conf.set({"SchedulerParameters", appended(as_text(conf.sched_params), kOption)},
                            "run scontrol reconfigure")}});
}

// Which partitions a site has is its own decision, so these findings come with no line to paste.
void report_spanning(const Partitions& spanning, const Partitions& others, Diagnosis& diagnosis) {
  const std::vector<Fix> fixes{
      {"if no job needs nodes of several of the others at once, jobs could list those "
       "(--partition=a,b) in its place; check first who may use which"}};
  diagnosis.findings.push_back(
      {"spanning-partition",
       Severity::Warning,
       fmt::format("a partition that spans all the others ties their scheduling together: {}",
                   names_of(spanning)),
       {fmt::format("its {} nodes include all those of {}", spanning[0]->nodes, names_of(others)),
        "when a job waits for nodes there, the main scheduler holds all of them back from jobs of "
        "lower priority"},
       fixes});
}

void check_many_partitions(const Cluster& cluster, const node_info_msg_t& nodes,
                           const Partitions& partitions, Diagnosis& diagnosis) {
  std::map<Partitions, std::vector<const char*>> nodes_by_partitions;
  for (std::size_t node = 0; node < cluster.group_of_node.size(); ++node) {
    Partitions sharing;
    std::ranges::copy_if(partitions, std::back_inserter(sharing),
                         [&](const Partition* partition) { return partition->members[node]; });
    if (sharing.size() >= kManyPartitions)
      nodes_by_partitions[sharing].push_back(nodes.node_array[node].name);
  }
  Words evidence;
  std::size_t most = 0;
  for (const auto& [sharing, names] : nodes_by_partitions) {
    most = std::max(most, sharing.size());
    evidence.push_back(fmt::format("{} {} in {}", printable(slurm::ranged_hostlist(names), 200),
                                   names.size() == 1 ? "is" : "are", names_of(sharing)));
  }
  if (evidence.empty()) return;
  evidence = first_lines(evidence);
  evidence.emplace_back(
      "the scheduler tries a job once for each partition that it lists, and each try walks all "
      "partitions");
  diagnosis.findings.push_back(
      {"many-partitions",
       Severity::Warning,
       fmt::format("some nodes are in {} partitions", most),
       evidence,
       {{"where partitions differ only in limits or priority, one partition with a QOS for each "
         "does the same work; keep those that differ in who may use them"}}});
}

}  // namespace

void check_partitions(const Host& host, Controller& controller, const Cluster& cluster,
                      Diagnosis& diagnosis) {
  Partitions scheduled;
  Partitions unknown;
  for (std::size_t i = 0; i < cluster.partitions.size(); ++i) {
    const Partition& partition = cluster.partitions[i];
    if (partition.state_sched && controller.partitions()->partition_array[i].total_nodes > 0)
      (partition.nodes > 0 ? scheduled : unknown).push_back(&partition);
  }
  if (!unknown.empty())
    diagnosis.notes.push_back(fmt::format(
        "Not checked: the layout and hardware of {}, as Slurm does not show you all the nodes.",
        names_of(unknown)));
  if (scheduled.empty()) return;

  if (const Partitions apart = disjoint_pair(scheduled); !apart.empty()) {
    Partitions spanning;
    for (const Partition* wide : scheduled) {
      if (unknown.empty() &&
          std::ranges::all_of(scheduled, [&](auto* other) { return covers(*wide, *other); }))
        spanning.push_back(wide);
    }
    Partitions narrow = scheduled;
    for (const Partition* wide : spanning) narrow = without(narrow, wide);
    check_completing(host, controller.conf(), apart, spanning, diagnosis);
    if (!spanning.empty()) report_spanning(spanning, narrow, diagnosis);
  }
  check_many_partitions(cluster, *controller.nodes(), scheduled, diagnosis);
}

}  // namespace sgate::cli::doctor
