// Ways of laying out partitions that cost the scheduler time.
#include <fmt/format.h>

#include <set>

#include "cli/doctor/checks.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli::doctor {
namespace {

using slurm::as_text;
using Partitions = std::vector<const Partition*>;

// Short, long and debug partitions over the same nodes are usual, and cheap.
constexpr std::size_t kManyPartitions = 5;
constexpr std::size_t kPartitionsToName = 12;

bool overlap(const Partition& a, const Partition& b) {
  for (std::size_t node = 0; node < a.members.size(); ++node) {
    if (a.members[node] && b.members[node]) return true;
  }
  return false;
}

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
      if (!overlap(**a, **b)) return {*a, *b};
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

std::string hostlist_of(const std::vector<bool>& members, const node_info_msg_t& nodes) {
  auto* const list = slurm_hostlist_create(nullptr);
  std::size_t longest = 16;
  for (std::size_t node = 0; node < members.size(); ++node) {
    if (!members[node]) continue;
    slurm_hostlist_push_host(list, nodes.node_array[node].name);
    longest += as_text(nodes.node_array[node].name).size() + 3;
  }
  std::string text(longest, '\0');
  slurm_hostlist_ranged_string(list, text.size(), text.data());
  slurm_hostlist_destroy(list);
  return text.substr(0, text.find('\0'));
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

void report_spanning(const Host& host, const Partitions& spanning, const Partitions& others,
                     Diagnosis& diagnosis) {
  std::vector<Fix> fixes{
      {"unless jobs need nodes of several partitions at once, have them list the others "
       "(--partition=a,b), and let the queue here run empty"}};
  for (const Partition* wide : spanning) {
    Assignments changes{{"State", "INACTIVE"}};
    if (wide->is_default) {
      changes.emplace_back("Default", "NO");
      fixes.push_back(host.slurm_conf.set_in_partition(others[0]->name, {{"Default", "YES"}}));
    }
    fixes.push_back(host.slurm_conf.set_in_partition(wide->name, changes));
  }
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

void report_many_partitions(const Host& host, const Cluster& cluster, const node_info_msg_t& nodes,
                            std::size_t group, const Partitions& sharing, Diagnosis& diagnosis) {
  std::vector<bool> alike(cluster.group_of_node.size());
  for (const Partition* partition : sharing) {
    for (std::size_t node = 0; node < alike.size(); ++node) {
      if (partition->members[node] && cluster.group_of_node[node] == group) alike[node] = true;
    }
  }
  const Partition& kept = **std::ranges::max_element(sharing, [](auto* a, auto* b) {
    return std::pair(a->is_default, a->nodes) < std::pair(b->is_default, b->nodes);
  });
  std::vector<bool> merged = kept.members;
  for (std::size_t node = 0; node < merged.size(); ++node)
    merged[node] = merged[node] || alike[node];
  Fix fix = host.slurm_conf.set_in_partition(kept.name, {{"Nodes", hostlist_of(merged, nodes)}});
  const std::string advice = fmt::format(
      "keep {}, turn the limits and priorities of {} into QOS, and take these nodes "
      "out of them",
      printable(kept.name), names_of(without(sharing, &kept)));
  fix.advice = merged == kept.members ? advice + "; this line stays:" : advice + "; " + fix.advice;
  diagnosis.findings.push_back(
      {"many-partitions",
       Severity::Warning,
       fmt::format("identical nodes are in {} partitions", sharing.size()),
       {fmt::format("{} have the same hardware and features, and are in {}",
                    printable(hostlist_of(alike, nodes), 200), names_of(sharing)),
        "the scheduler tries a job once for each partition that it lists, and each try walks all "
        "partitions"},
       {fix}});
}

void check_many_partitions(const Host& host, const Cluster& cluster, const node_info_msg_t& nodes,
                           const Partitions& partitions, Diagnosis& diagnosis) {
  std::map<std::size_t, Partitions> by_group;
  for (const Partition* partition : partitions) {
    for (const NodeCount& entry : partition->groups) by_group[entry.index].push_back(partition);
  }
  std::set<Partitions> reported;
  for (const auto& [group, sharing] : by_group) {
    if (sharing.size() >= kManyPartitions && reported.insert(sharing).second)
      report_many_partitions(host, cluster, nodes, group, sharing, diagnosis);
  }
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
    if (!spanning.empty()) report_spanning(host, spanning, narrow, diagnosis);
  }
  check_many_partitions(host, cluster, *controller.nodes(), scheduled, diagnosis);
}

}  // namespace sgate::cli::doctor
