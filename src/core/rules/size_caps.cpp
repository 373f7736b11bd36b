#include "core/rules/size_caps.hpp"

namespace sgate {
namespace {

// Every set of nodes that could serve the job, in any of its partitions.
class Allocations {
 public:
  Allocations(const Request& request, const Resolution& resolution, const Cluster& cluster)
      : estimators_(estimators_for(request, resolution, cluster)) {
    for (const AllocationEstimator& estimator : estimators_) {
      for (NodeSet& node_set : estimator.node_sets())
        node_sets_.emplace_back(&estimator, std::move(node_set));
    }
  }

  [[nodiscard]] bool empty() const { return node_sets_.empty(); }
  [[nodiscard]] const AllocationEstimator& first() const { return estimators_[0]; }

  [[nodiscard]] Count fewest() const {
    Count nodes = kLargestCount;
    for (const auto& [estimator, node_set] : node_sets_)
      nodes = std::min(nodes, node_set.min_nodes);
    return nodes;
  }

  // The node count at which the job fits each node kind that can hold it without help from another.
  [[nodiscard]] Count sufficient() const {
    Count nodes = fewest();
    for (const auto& [estimator, node_set] : node_sets_)
      nodes = std::max(nodes, node_set.fits.size() == 1 ? node_set.min_nodes : 0);
    return nodes;
  }

  [[nodiscard]] Count widest() const {
    Count nodes = 0;
    for (const auto& [estimator, node_set] : node_sets_)
      nodes = std::max(nodes, node_set.max_nodes);
    return nodes;
  }

  // A job whose node range ends above a partition's MaxNodes never starts there.
  [[nodiscard]] Count partitions_allow() const {
    Count nodes = kLargestCount;
    for (const auto& [estimator, node_set] : node_sets_) {
      const MaybeUnlimited cap = estimator->job().partition.max_nodes;
      if (cap.allows(node_set.min_nodes)) nodes = cap.clip(nodes);
    }
    return nodes;
  }

  [[nodiscard]] Count least_cores(Count width) const {
    Count cores = kLargestCount;
    for (const auto& [estimator, node_set] : node_sets_) {
      if (node_set.min_nodes <= width)
        cores = std::min(cores, estimator->allocation(node_set, node_set.min_nodes).least_cores);
    }
    return cores;
  }

  [[nodiscard]] Count most_cores(Count width) const {
    Count cores = 0;
    for (const auto& [estimator, node_set] : node_sets_) {
      if (node_set.min_nodes > width) continue;
      const AllocationBounds allocation =
          estimator->allocation(node_set, std::min(width, node_set.max_nodes));
      cores = std::max(cores, estimator->choice().hardware_known ? allocation.most_cores
                                                                 : allocation.least_cores);
    }
    return cores;
  }

  // The kind on which the job is counted most cores.
  [[nodiscard]] std::optional<std::size_t> kind_with_most_cores(const Cluster& cluster) const {
    std::optional<std::size_t> costliest;
    Count highest = 0;
    for (const AllocationEstimator& estimator : estimators_) {
      for (const NodeFit& fit :
           estimator.choice().hardware_known ? estimator.choice().fits : std::vector<NodeFit>()) {
        const Count cores =
            cores_taken(estimator.job(), fit, estimator.cpus_asked(estimator.lowest_nodes()));
        if (cores <= highest) continue;
        highest = cores;
        costliest = static_cast<std::size_t>(fit.kind - cluster.kinds.data());
      }
    }
    return costliest;
  }

 private:
  std::vector<AllocationEstimator> estimators_;
  std::vector<std::pair<const AllocationEstimator*, NodeSet>> node_sets_;
};

// No nodes seem to fit, so all that can be held against the caps is what was typed.
NodesAndCores requested_size(const AllocationEstimator& estimator, const Cluster& cluster) {
  Count threads = 1;
  for (const NodeCount& entry : estimator.job().partition.kinds)
    threads = std::max(threads, cluster.kinds[entry.index].threads);
  return {estimator.lowest_nodes(), divide_up(estimator.job().size.cpus, threads)};
}

void limit_width(Request& request, Count width, Count highest) {
  if (width >= highest) return;
  // Given a maximum, Slurm would take as many nodes as it can.
  if (!request.max_nodes && !request.spread_job) request.use_min_nodes = true;
  request.max_nodes = width;
}

// The highest node count at which the cores stay within their cap, or 0 if there is none.
Count safe_width(const Allocations& allocations, const Request& request, const SizeCaps& caps) {
  const auto holds = [&](Count width) { return caps.cores.allows(allocations.most_cores(width)); };
  const Count low = allocations.fewest();
  Count high = caps.nodes.clip(allocations.widest());
  if (low > high || !holds(low)) return 0;
  const Count sufficient = std::min(allocations.sufficient(), high);
  if (!request.max_nodes &&
      (caps.sums_nodes ||
       (caps.sums_cores && allocations.most_cores(high) > allocations.most_cores(sufficient))))
    high = sufficient;
  return holds(high) ? high : largest_passing(low, high, holds);
}

}  // namespace

NodesAndCores largest_allocation(const Request& request, const Resolution& resolution,
                                 const Cluster& cluster) {
  const Allocations allocations(request, resolution, cluster);
  if (allocations.empty()) return requested_size(allocations.first(), cluster);
  return {allocations.widest(), allocations.most_cores(allocations.widest())};
}

CapFit fit_to_caps(Request& request, const Resolution& resolution, const Cluster& cluster,
                   const SizeCaps& caps) {
  Request changed = request;
  std::optional<NodesAndCores> needs;
  for (;;) {
    const Allocations allocations(changed, resolution, cluster);
    if (allocations.empty() && needs) return {false, *needs};
    if (allocations.empty()) {
      const NodesAndCores typed = requested_size(allocations.first(), cluster);
      const bool holds = caps.nodes.allows(typed.nodes) && caps.cores.allows(typed.cores);
      if (holds) limit_width(request, caps.nodes.value(), allocations.first().highest_nodes());
      return {holds, typed};
    }

    if (Count width = safe_width(allocations, changed, caps)) {
      // More nodes may join, so a cap on them is written down even if none could exceed it today.
      const Count highest =
          cluster.dynamic_nodes ? allocations.first().highest_nodes() : allocations.widest();
      if (width < highest && !changed.max_nodes)
        width = std::min(width, allocations.partitions_allow());
      const NodesAndCores size{width, allocations.most_cores(width)};
      limit_width(changed, width, highest);
      request = changed;
      return {true, size};
    }

    const Count fewest = allocations.fewest();
    const NodesAndCores least{fewest,
                              allocations.least_cores(std::max(fewest, caps.nodes.value()))};
    if (!caps.nodes.allows(least.nodes) || !caps.cores.allows(least.cores))
      return {false, needs.value_or(least)};
    if (!needs) needs = NodesAndCores{fewest, allocations.most_cores(fewest)};

    // Some allocations are within the caps and others are not, so the others are ruled out.
    const auto costliest = allocations.kind_with_most_cores(cluster);
    if (!changed.fills_sockets() && !changed.plane_or_arbitrary &&
        allocations.first().job().partition.unit == Unit::Socket) {
      changed.socket_distribution = SocketDistribution::Block;
    } else if (costliest) {
      changed.excluded_kinds.push_back(*costliest);
    } else {
      return {false, *needs};
    }
  }
}

}  // namespace sgate
