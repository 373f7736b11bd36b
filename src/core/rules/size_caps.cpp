#include "core/rules/size_caps.hpp"

namespace sgate {
namespace {

// Every set of nodes that could serve the job, in any of its partitions.
class Allocations {
 public:
  Allocations(const Request& request, const Resolution& resolution, const Cluster& cluster)
      : demands_(demands_of(request, resolution, cluster)) {
    for (const Demand& demand : demands_) {
      for (Pool& pool : demand.pools()) pools_.emplace_back(&demand, std::move(pool));
    }
  }

  [[nodiscard]] bool empty() const { return pools_.empty(); }
  [[nodiscard]] const Demand& first() const { return demands_[0]; }

  [[nodiscard]] Count fewest() const {
    Count nodes = kLargestCount;
    for (const auto& [demand, pool] : pools_) nodes = std::min(nodes, pool.fewest);
    return nodes;
  }

  // Enough for the job to fit each kind of node that can hold it alone.
  [[nodiscard]] Count sufficient() const {
    Count nodes = fewest();
    for (const auto& [demand, pool] : pools_)
      nodes = std::max(nodes, pool.fits.size() == 1 ? pool.fewest : 0);
    return nodes;
  }

  [[nodiscard]] Count widest() const {
    Count nodes = 0;
    for (const auto& [demand, pool] : pools_) nodes = std::max(nodes, pool.most);
    return nodes;
  }

  // A job whose node range ends above a partition's MaxNodes never starts there.
  [[nodiscard]] Count partitions_allow() const {
    Count nodes = kLargestCount;
    for (const auto& [demand, pool] : pools_) {
      const Cap cap = demand->job().partition.max_nodes;
      if (cap.allows(pool.fewest)) nodes = cap.clip(nodes);
    }
    return nodes;
  }

  [[nodiscard]] Count least_cores(Count width) const {
    Count cores = kLargestCount;
    for (const auto& [demand, pool] : pools_) {
      if (pool.fewest <= width)
        cores = std::min(cores, demand->shape(pool, pool.fewest).least_cores);
    }
    return cores;
  }

  [[nodiscard]] Count most_cores(Count width) const {
    Count cores = 0;
    for (const auto& [demand, pool] : pools_) {
      if (pool.fewest > width) continue;
      const Shape shape = demand->shape(pool, std::min(width, pool.most));
      cores =
          std::max(cores, demand->choice().hardware_known ? shape.most_cores : shape.least_cores);
    }
    return cores;
  }

  // The kind on which the job is counted most cores.
  [[nodiscard]] std::optional<std::size_t> dearest_kind(const Cluster& cluster) const {
    std::optional<std::size_t> dearest;
    Count highest = 0;
    for (const Demand& demand : demands_) {
      for (const NodeFit& fit :
           demand.choice().hardware_known ? demand.choice().fits : std::vector<NodeFit>()) {
        const Count cores =
            cores_taken(demand.job(), fit, demand.cpus_asked(demand.lowest_nodes()));
        if (cores <= highest) continue;
        highest = cores;
        dearest = static_cast<std::size_t>(fit.kind - cluster.kinds.data());
      }
    }
    return dearest;
  }

 private:
  std::vector<Demand> demands_;
  std::vector<std::pair<const Demand*, Pool>> pools_;
};

// No nodes seem to fit, so all that can be held against the caps is what was typed.
Footprint typed_footprint(const Demand& demand, const Cluster& cluster) {
  Count threads = 1;
  for (const Share& share : demand.job().partition.kinds)
    threads = std::max(threads, cluster.kinds[share.index].threads);
  return {demand.lowest_nodes(), divide_up(demand.job().size.cpus, threads)};
}

void limit_width(Request& request, Count width, Count highest) {
  if (width >= highest) return;
  // Given a maximum, Slurm would take as many nodes as it can.
  if (!request.max_nodes && !request.spread) request.fewest_nodes = true;
  request.max_nodes = width;
}

// The widest that keeps the cores within their cap; 0 if even the narrowest does not.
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

std::vector<Demand> demands_of(const Request& request, const Resolution& resolution,
                               const Cluster& cluster) {
  std::vector<Demand> demands;
  for (const Partition* partition : resolution.partitions) {
    demands.emplace_back(
        Job{request, *partition, cluster, size_job(request, resolution, *partition, cluster), true},
        resolution);
  }
  return demands;
}

Footprint largest_footprint(const Request& request, const Resolution& resolution,
                            const Cluster& cluster) {
  const Allocations allocations(request, resolution, cluster);
  if (allocations.empty()) return typed_footprint(allocations.first(), cluster);
  return {allocations.widest(), allocations.most_cores(allocations.widest())};
}

Confinement confine(Request& request, const Resolution& resolution, const Cluster& cluster,
                    const SizeCaps& caps) {
  Request changed = request;
  std::optional<Footprint> needs;
  for (;;) {
    const Allocations allocations(changed, resolution, cluster);
    if (allocations.empty() && needs) return {false, *needs};
    if (allocations.empty()) {
      const Footprint typed = typed_footprint(allocations.first(), cluster);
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
      const Footprint footprint{width, allocations.most_cores(width)};
      limit_width(changed, width, highest);
      request = changed;
      return {true, footprint};
    }

    const Count fewest = allocations.fewest();
    const Footprint least{fewest, allocations.least_cores(std::max(fewest, caps.nodes.value()))};
    if (!caps.nodes.allows(least.nodes) || !caps.cores.allows(least.cores))
      return {false, needs.value_or(least)};
    if (!needs) needs = Footprint{fewest, allocations.most_cores(fewest)};

    // It could fit, but the scheduler might choose worse.
    const auto dearest = allocations.dearest_kind(cluster);
    if (!changed.fills_sockets && !changed.places_tasks &&
        allocations.first().job().partition.unit == Unit::Socket) {
      changed.fills_sockets = true;
    } else if (dearest) {
      changed.excluded_kinds.push_back(*dearest);
    } else {
      return {false, *needs};
    }
  }
}

}  // namespace sgate
