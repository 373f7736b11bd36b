#include "core/rules/size_caps.hpp"

#include "core/rules/simple_bound.hpp"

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

  // The node count at which the job fits whichever idle nodes Slurm picks. The result is empty
  // unless that is certain.
  [[nodiscard]] std::optional<Count> sufficient() const {
    if (!std::ranges::all_of(estimators_, [](const AllocationEstimator& estimator) {
          return estimator.fits_any_idle_nodes() && estimator.dependable();
        }))
      return std::nullopt;
    Count nodes = fewest();
    for (const auto& [estimator, node_set] : node_sets_)
      nodes = std::max({nodes, node_set.max_nodes_when_idle,
                        node_set.fits.size() == 1 ? node_set.min_nodes : 0});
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
      const Count nodes = std::min(width, node_set.max_nodes);
      cores = std::max(cores, estimator->choice().hardware_known
                                  ? estimator->most_cores(node_set, nodes)
                                  : estimator->allocation(node_set, nodes).least_cores);
    }
    return cores;
  }

  // The kinds on which the job is counted most cores, with all others of their shapes.
  [[nodiscard]] std::vector<std::size_t> kinds_with_most_cores(const Cluster& cluster,
                                                               StepBudget& steps) const {
    std::vector<std::size_t> costliest;
    Count highest = 1;
    for (const AllocationEstimator& estimator : estimators_) {
      const PartitionRequest& job = estimator.job();
      if (!estimator.choice().hardware_known) continue;
      for (const NodeFit& fit : estimator.choice().fits) {
        const Count cores = cores_taken(job, fit, job.cpus_asked(job.lowest_nodes()));
        if (cores > highest) costliest.clear();
        highest = std::max(highest, cores);
        if (cores == highest) costliest.push_back(fit.kind_index);
      }
    }
    steps.spend(cluster.kinds.size() * (1 + costliest.size()) / 8);
    std::vector<std::size_t> kinds;
    for (std::size_t kind = 0; kind < cluster.kinds.size(); ++kind) {
      const auto shape = cluster.kinds[kind].shape;
      if (std::ranges::any_of(costliest, [&](std::size_t one) {
            return one == kind || (shape && cluster.kinds[one].shape == shape);
          }))
        kinds.push_back(kind);
    }
    return kinds;
  }

 private:
  std::vector<AllocationEstimator> estimators_;
  std::vector<std::pair<const AllocationEstimator*, NodeSet>> node_sets_;
};

void limit_width(Request& request, Count width, Count highest) {
  if (width >= highest) return;
  // Given a maximum, Slurm would take as many nodes as it can.
  if (!request.max_nodes && !request.spread_job) request.use_min_nodes = true;
  request.max_nodes = width;
}

// The highest node count at which the cores stay within their cap, or 0 if there is none.
Count safe_width(const Allocations& allocations, const Request& request, const SizeCaps& caps) {
  const auto holds = [&](Count width) {
    return !caps.cores.limited() || caps.cores.allows(allocations.most_cores(width));
  };
  const Count low = allocations.fewest();
  Count high = caps.nodes.clip(allocations.widest());
  if (low > high || !holds(low)) return 0;
  if (caps.may_narrow && (caps.sums_nodes || caps.sums_cores) && !request.max_nodes &&
      !request.spread_job) {
    const Count sufficient = std::min(allocations.sufficient().value_or(high), high);
    if (caps.sums_nodes || allocations.most_cores(high) > allocations.most_cores(sufficient))
      high = sufficient;
  }
  const Count width = holds(high) ? high : largest_passing(low, high, holds);
  if (width == allocations.widest()) return width;
  return request.node_count_up_to(width) >= low ? request.node_count_up_to(width) : 0;
}

// The result is empty if no nodes seem to fit the job.
std::optional<CapFit> fit_by_model(Request& request, const Resolution& resolution,
                                   const Cluster& cluster, const SizeCaps& caps) {
  Request changed = request;
  std::optional<NodesAndCores> needs;
  for (;;) {
    const Allocations allocations(changed, resolution, cluster);
    if (allocations.empty()) return needs ? std::optional(CapFit{false, *needs}) : std::nullopt;

    if (Count width = safe_width(allocations, changed, caps)) {
      const Count highest = allocations.widest();
      if (width < highest && !changed.max_nodes)
        width = std::min(width, allocations.partitions_allow());
      const NodesAndCores size{width, allocations.most_cores(width)};
      limit_width(changed, width, highest);
      request = changed;
      return CapFit{true, size};
    }

    const Count fewest = changed.node_count_from(allocations.fewest());
    const NodesAndCores least{fewest,
                              allocations.least_cores(std::max(fewest, caps.nodes.value()))};
    if (!caps.allow(least)) return CapFit{false, needs.value_or(least)};
    if (!needs) needs = NodesAndCores{fewest, allocations.most_cores(fewest)};

    // Some allocations are within the caps and others are not, so the others are ruled out.
    if (!changed.fills_sockets() && !changed.plane_or_arbitrary &&
        allocations.first().job().partition.unit == Unit::Socket) {
      changed.socket_distribution = SocketDistribution::Block;
      continue;
    }
    const auto costliest = allocations.kinds_with_most_cores(cluster, *resolution.steps);
    if (costliest.empty()) return CapFit{false, *needs};
    changed.excluded_kinds.insert(changed.excluded_kinds.end(), costliest.begin(), costliest.end());
    std::ranges::sort(changed.excluded_kinds);
  }
}

CapFit fit_by_simple_bound(Request& request, const SimpleBound& bound, const SizeCaps& caps) {
  const auto holds = [&](Count width) { return caps.allow(bound.size_on(width)); };
  const Count low = bound.fewest_nodes();
  if (!holds(low)) return {false, bound.size_on(low), bound.requested()};
  const Count highest = bound.size_on(kLargestCount).nodes;
  Count width = holds(highest) ? highest : largest_passing(low, highest, holds);
  // A job whose node range ends above a partition's MaxNodes never starts there.
  for (const PartitionRequest& job : bound.jobs()) {
    if (width < highest && !request.max_nodes && job.partition.max_nodes.allows(low))
      width = job.partition.max_nodes.clip(width);
  }
  const CapFit fit{true, bound.size_on(width), bound.requested()};
  limit_width(request, width, highest);
  return fit;
}

}  // namespace

NodesAndCores largest_allocation(const Request& request, const Resolution& resolution,
                                 const Cluster& cluster) {
  std::optional<NodesAndCores> largest;
  resolution.steps->attempt(Work::Rules, [&] {
    const Allocations allocations(request, resolution, cluster);
    if (!allocations.empty())
      largest = {allocations.widest(), allocations.most_cores(allocations.widest())};
  });
  return largest ? *largest : SimpleBound(request, resolution, cluster).size_on(kLargestCount);
}

CapFit fit_to_caps(Request& request, const Resolution& resolution, const Cluster& cluster,
                   const SizeCaps& caps) {
  const SimpleBound bound(request, resolution, cluster);
  std::optional<CapFit> fit;
  // Most jobs are far below a cap per job, and need no look at the nodes.
  if (const NodesAndCores most = bound.size_on(kLargestCount);
      !caps.sums_nodes && !caps.sums_cores && caps.allow(most)) {
    fit = {true, most};
  } else {
    resolution.steps->attempt(Work::Rules,
                              [&] { fit = fit_by_model(request, resolution, cluster, caps); });
  }
  // A failure that names no size above a cap would neither refuse the job nor bound it.
  if (!fit || (!fit->holds && caps.allow(fit->size)))
    fit = fit_by_simple_bound(request, bound, caps);
  // A node range also takes as many nodes as it can, and does stop at its end.
  const bool may_spread_too_far =
      !request.tasks || (request.max_nodes && !caps.allow({*request.tasks, *request.tasks}));
  if (cluster.behaviour.spreads_past_max_nodes && fit->holds && may_spread_too_far)
    request.spread_job = false;
  return *fit;
}

std::optional<Count> enforcing_max_nodes(const Request& request, const Resolution& resolution,
                                         const Cluster& cluster, const SizeCaps& caps,
                                         const NodesAndCores& size) {
  // A job on no nodes only makes or removes a burst buffer.
  if (request.min_nodes == Count{0}) return std::nullopt;
  const SimpleBound bound(request, resolution, cluster);
  const auto& jobs = bound.jobs();
  Count width = std::min(caps.nodes.value(), caps.cores.value());  // each node has a core at least
  // Where the model does not cover the request, the job may need more nodes than its options
  // suggest.
  const bool covered = !resolution.left_to_slurm && request.beyond_model == Beyond::Nothing;
  if (covered && !request.max_nodes) width = std::min(width, bound.most_nodes());
  for (const PartitionRequest& job : jobs) {
    if (covered && job.size.whole_nodes && job.partition.nodes > 0 && caps.cores.limited())
      width = std::min(width, std::max(size.nodes, caps.cores.value() / job.partition.most_cores));
  }
  const auto is_as_small = [&](const PartitionRequest& job) {
    return cluster.hardware_is_fixed(job.partition) && job.partition.nodes <= width;
  };
  if (request.max_nodes.value_or(kLargestCount) <= width || std::ranges::all_of(jobs, is_as_small))
    return std::nullopt;

  // Given any maximum, Slurm would also allow the job no more nodes than it has GRES.
  if (!request.max_nodes && std::ranges::any_of(request.gres, [&](const GresRequest& gres) {
        return gres.per_job > 0 && gres.per_job < size.nodes;
      }))
    return std::nullopt;

  // Slurm holds a job's max_nodes against MaxNodes, and divides its tasks by it for MaxMemPerNode.
  Request bounded = request;
  bounded.max_nodes = width;
  const auto would_stall = [&](const PartitionRequest& job) {
    return !job.partition.max_nodes.allows(width) ||
           (job.partition.max_memory && !job.size.over_max_memory &&
            size_job(bounded, resolution, job.partition, cluster).over_max_memory);
  };
  if (std::ranges::any_of(jobs, would_stall)) return std::nullopt;
  return width;
}

}  // namespace sgate
