#include "core/rules/allocations.hpp"

#include <algorithm>

namespace sgate {
namespace {

std::vector<std::size_t> with_their_shapes(const std::vector<std::size_t>& some,
                                           const Cluster& cluster, StepBudget& steps) {
  steps.spend(cluster.kinds.size() * (1 + some.size()) / 8);
  std::vector<std::size_t> kinds;
  for (std::size_t kind = 0; kind < cluster.kinds.size(); ++kind) {
    const auto shape = cluster.kinds[kind].shape;
    if (std::ranges::any_of(some, [&](std::size_t one) {
          return one == kind || (shape && cluster.kinds[one].shape == shape);
        }))
      kinds.push_back(kind);
  }
  return kinds;
}

}  // namespace

Allocations::Allocations(const std::vector<PartitionRequest>& jobs, const Resolution& resolution) {
  for (const PartitionRequest& job : jobs) estimators_.emplace_back(job, resolution);
  for (const AllocationEstimator& estimator : estimators_) {
    for (NodeSet& node_set : estimator.node_sets())
      sets_.emplace_back(&estimator, std::move(node_set));
  }
}

Count Allocations::fewest() const {
  Count nodes = kLargestCount;
  for (const auto& [estimator, node_set] : sets_) nodes = std::min(nodes, node_set.min_nodes);
  return nodes;
}

Count Allocations::widest() const {
  Count nodes = 0;
  for (const auto& [estimator, node_set] : sets_) nodes = std::max(nodes, node_set.max_nodes);
  return nodes;
}

Count Allocations::widest_when_idle() const {
  Count nodes = fewest();
  for (const auto& [estimator, node_set] : sets_)
    nodes = std::max(
        {nodes, node_set.max_nodes_when_idle, node_set.fits.size() == 1 ? node_set.min_nodes : 0});
  return nodes;
}

std::optional<Count> Allocations::sufficient() const {
  const bool is_certain =
      std::ranges::all_of(estimators_, [](const AllocationEstimator& estimator) {
        return estimator.fits_any_idle_nodes() && estimator.dependable();
      });
  return is_certain ? std::optional(widest_when_idle()) : std::nullopt;
}

Count Allocations::partitions_allow() const {
  Count nodes = kLargestCount;
  for (const auto& [estimator, node_set] : sets_) {
    const MaybeUnlimited cap = estimator->job().partition.max_nodes;
    if (cap.allows(node_set.min_nodes)) nodes = cap.clip(nodes);
  }
  return nodes;
}

SizeCounts Allocations::least_on(Count width) const {
  SizeCounts least{width, kLargestCount, kLargestCount};
  for (const auto& [estimator, node_set] : sets_) {
    if (node_set.min_nodes > width) continue;
    least = least.at_most({width, estimator->allocation(node_set, node_set.min_nodes).least_cores,
                           estimator->least_gpus(node_set, node_set.min_nodes)});
  }
  return least;
}

SizeCounts Allocations::most_on(Count width) const {
  SizeCounts most{width};
  for (const auto& [estimator, node_set] : sets_) {
    if (node_set.min_nodes > width) continue;
    const Count nodes = std::min(width, node_set.max_nodes);
    const Count cores = estimator->choice().hardware_known
                            ? estimator->most_cores(node_set, nodes)
                            : estimator->allocation(node_set, nodes).least_cores;
    most = most.at_least({width, cores, estimator->most_gpus(node_set, nodes)});
  }
  return most;
}

std::vector<std::size_t> Allocations::kinds_with_most(std::string_view resource,
                                                      const Cluster& cluster,
                                                      StepBudget& steps) const {
  std::vector<std::size_t> costliest;
  // Of kinds that cost the same, larger whole nodes cost more once they are mixed with others.
  std::pair<Count, Count> highest{1, 0};
  for (const AllocationEstimator& estimator : estimators_) {
    const PartitionRequest& job = estimator.job();
    if (!estimator.choice().hardware_known) continue;
    const Count nodes = job.lowest_nodes();
    for (const NodeFit& fit : estimator.choice().fits) {
      const std::pair cost(
          resource == kGpus ? gpus_with_node(job, fit) : cores_on_like_nodes(job, fit, nodes),
          resource != kGpus && job.size.whole_nodes ? fit.kind->cores : 0);
      if (cost > highest) costliest.clear();
      highest = std::max(highest, cost);
      if (cost == highest) costliest.push_back(fit.kind_index);
    }
  }
  return with_their_shapes(costliest, cluster, steps);
}

std::vector<std::size_t> Allocations::kinds_that_hold_it_on(Count width, const Cluster& cluster,
                                                            StepBudget& steps) const {
  std::vector<std::size_t> kinds;
  for (const auto& [estimator, node_set] : sets_) {
    if (estimator->choice().hardware_known && node_set.fits.size() == 1 &&
        node_set.min_nodes <= width)
      kinds.push_back(node_set.fits[0].kind_index);
  }
  return with_their_shapes(kinds, cluster, steps);
}

void limit_width(Request& request, Count width, Count highest) {
  if (width >= highest) return;
  // Given a maximum, Slurm would take as many nodes as it can.
  if (!request.max_nodes && !request.spread_job) request.use_min_nodes = true;
  request.max_nodes = width;
}

bool can_have_equal_nodes(const Request& request) {
  return !request.tasks_per_node && !request.overcommit && !request.plane_or_arbitrary &&
         !request.tasks_per_gpu;
}

std::optional<Request> on_equal_nodes(const PartitionRequest& job, Count nodes) {
  constexpr Count kMostCpusOfANode = 0xfff0;  // Slurm's per-node counts have 16 bits
  const Request& request = job.request;
  const Count tasks = std::max<Count>(divide_up(request.tasks.value_or(nodes), nodes), 1);
  const Count cpus = multiply(tasks, job.size.cpus_per_task);
  if (request.node_count_up_to(nodes) != nodes || cpus >= kMostCpusOfANode) return std::nullopt;
  Request equal = request;
  equal.min_nodes = equal.max_nodes = nodes;
  equal.tasks_per_node = tasks;
  equal.mincpus = std::max(request.mincpus.value_or(1), cpus);
  equal.min_cpus = multiply(multiply(nodes, tasks), request.cpus_per_task.value_or(1));
  return equal;
}

std::optional<Request> without_idle_cores(const PartitionRequest& job, Count nodes) {
  if (!can_have_equal_nodes(job.request)) return std::nullopt;
  auto equal = on_equal_nodes(job, job.request.node_count_from(nodes));
  // The job would lose the CPUs that it asks for with --mincpus beyond those of its tasks.
  if (equal && equal->mincpus > multiply(*equal->tasks_per_node, job.size.cpus_per_task))
    return std::nullopt;
  return equal;
}

void exclude_kinds(Request& request, const std::vector<std::size_t>& kinds) {
  request.excluded_kinds.insert(request.excluded_kinds.end(), kinds.begin(), kinds.end());
  std::ranges::sort(request.excluded_kinds);
}

}  // namespace sgate
