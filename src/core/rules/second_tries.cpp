#include "core/rules/second_tries.hpp"

#include "core/allocation/gres_cores.hpp"
#include "core/rules/allocations.hpp"

namespace sgate {

std::optional<Request> with_fewer_cores(const Request& request, const RuleOutcome& outcome,
                                        const Resolution& resolution, const Cluster& cluster) {
  if (!can_have_equal_nodes(request)) return std::nullopt;
  const bool is_over_cap = std::ranges::any_of(outcome.judgement.findings, [](const Finding& one) {
    return one.resource == kCores && one.is_over_a_cap();
  });
  std::optional<Request> equal;
  resolution.steps->attempt(Work::Rules, [&] {
    const auto jobs = requests_for_rules(request, resolution, cluster);
    const bool gets_idle_cores = std::ranges::any_of(jobs, gets_cores_for_most_tasks);
    if (!gets_idle_cores && (!is_over_cap || !request.tasks || jobs[0].size.whole_nodes)) return;
    const Allocations allocations(jobs, resolution);
    if (allocations.empty()) return;
    const Count nodes = std::max(outcome.request.min_nodes.value_or(1), allocations.fewest());
    if (gets_idle_cores ||
        (nodes > 1 && modulo(*request.tasks, nodes) == 0 && allocations.sufficient()))
      equal = without_idle_cores(jobs[0], nodes);
  });
  return equal;
}

std::optional<Request> with_tasks_on_one_node(const Request& request, const Resolution& resolution,
                                              const Cluster& cluster) {
  if (request.gres.empty() || !cluster.behaviour.tasks_keep_to_cpus_of_gpus ||
      lowest_node_count(request, resolution, cluster) > 1)
    return std::nullopt;
  resolution.steps->spend(resolution.partitions.size() * 2);
  const auto is_spread = [](const PartitionRequest& job) {
    return job.most_tasks_beside(1).value_or(kLargestCount) < job.size.cpus &&
           !names_tasks_of_cores_or_sockets(job.request, job.size);
  };
  if (std::ranges::none_of(requests_for_rules(request, resolution, cluster), is_spread))
    return std::nullopt;
  Request held = request;
  limit_width(held, 1, kLargestCount);
  return held;
}

std::optional<Request> without_kinds_that_failed(const Request& request, const RuleOutcome& outcome,
                                                 const Resolution& resolution,
                                                 const Cluster& cluster) {
  const auto is_about_nodes = [](const Finding& one) { return one.kind() == CauseKind::Hardware; };
  const auto width = outcome.request.max_nodes;
  if (!outcome.passes_unchanged || outcome.judgement.verdict != Verdict::Never ||
      width == request.max_nodes || !width || !resolution.may_exclude_nodes ||
      !std::ranges::all_of(outcome.judgement.findings, is_about_nodes))
    return std::nullopt;
  std::vector<std::size_t> kinds;
  resolution.steps->attempt(Work::Rules, [&] {
    const Allocations allocations(requests_for_rules(request, resolution, cluster), resolution);
    kinds = allocations.kinds_that_hold_it_on(*width, cluster, *resolution.steps);
  });
  if (kinds.empty()) return std::nullopt;
  Request elsewhere = request;
  exclude_kinds(elsewhere, kinds);
  return elsewhere;
}

}  // namespace sgate
