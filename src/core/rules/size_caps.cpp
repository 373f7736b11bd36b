#include "core/rules/size_caps.hpp"

#include "core/limits/partition_limits.hpp"
#include "core/rules/allocations.hpp"
#include "core/rules/simple_bound.hpp"

namespace sgate {
namespace {

// The most nodes that the caps allow, since each has a core at least, and a GPU if the job has any.
Count widest_under(const SizeCaps& caps, const Request& request) {
  const Count width = std::min(caps.nodes.value(), caps.cores.value());
  const Count gpus = gpu_total(request, 1);
  if (gpus == 0 || !caps.gpus.limited()) return width;
  const bool on_each_node = gpu_total(request, 2) == multiply(gpus, 2);
  return std::min(width, divide(caps.gpus.value(), on_each_node ? gpus : 1));
}

// The highest node count at which the cores and GPUs stay within their caps, or 0 if there is none.
Count safe_width(const Allocations& allocations, const Request& request, const SizeCaps& caps) {
  const auto holds = [&](Count width) {
    return (!caps.cores.limited() && !caps.gpus.limited()) ||
           caps.allow(allocations.most_on(width));
  };
  const Count low = allocations.fewest();
  Count high = caps.nodes.clip(allocations.widest());
  if (low > high || !holds(low)) return 0;
  if (caps.may_narrow && caps.is_summed() && !request.max_nodes && !request.spread_job) {
    const Count sufficient = std::min(allocations.sufficient().value_or(high), high);
    const SizeCounts saved = caps.sums_nodes
                                 ? SizeCounts()
                                 : allocations.most_on(high).less(allocations.most_on(sufficient));
    if (caps.sums_nodes || (caps.sums_cores && saved.cores > 0) ||
        (caps.sums_gpus && saved.gpus > 0))
      high = sufficient;
  }
  const Count width = holds(high) ? high : largest_passing(low, high, holds);
  if (width == allocations.widest()) return width;
  return request.node_count_up_to(width) >= low ? request.node_count_up_to(width) : 0;
}

// See SlurmBehaviour::spreads_past_max_nodes. Slurm divides the nodes of one Weight further, into
// those that are up, powered down, powering up, or outside a FLEX reservation.
SizeCounts most_when_spread(const SimpleBound& bound, const Cluster& cluster) {
  const Count further = multiply(cluster.node_weights, 4) - 1;
  SizeCounts most;
  for (const PartitionRequest& job : bound.jobs()) {
    const Partition& partition = job.partition;
    const bool takes_gpus = job.size.whole_nodes || !job.request.gres.empty();
    const Count nodes = std::min(further, subtract(partition.nodes, 1));
    most = most.at_least({nodes, multiply(nodes, partition.most_cores),
                          takes_gpus ? multiply(nodes, partition.most_gpus) : 0});
  }
  most += bound.size_on(kLargestCount);
  return most;
}

// A node range also takes as many nodes as it can, and does stop at its end.
void spread_by_node_range(Request& request, const SimpleBound& bound) {
  if (!request.max_nodes && request.tasks) {
    Count width = bound.most_nodes();
    for (const PartitionRequest& job : bound.jobs()) width = job.partition.max_nodes.clip(width);
    request.max_nodes = std::max(width, request.min_nodes.value_or(1));
  }
  request.spread_job = false;
}

// The result is empty if no nodes seem to fit the job.
std::optional<CapFit> fit_by_model(Request& request, const Resolution& resolution,
                                   const Cluster& cluster, const SizeCaps& caps) {
  Request changed = request;
  std::optional<SizeCounts> needs;
  const auto may_exceed_caps = [&] { return CapFit{.size = *needs, .is_upper_bound = true}; };
  for (;;) {
    const Allocations allocations(requests_for_rules(changed, resolution, cluster), resolution);
    if (allocations.empty()) return needs ? std::optional(may_exceed_caps()) : std::nullopt;

    if (Count width = safe_width(allocations, changed, caps)) {
      const Count highest = allocations.widest();
      if (width < highest && !changed.max_nodes)
        width = std::min(width, allocations.partitions_allow());
      const SizeCounts size = allocations.most_on(width);
      limit_width(changed, width, highest);
      // Held to one node, an overcommitted job with GRES can get more cores there than before.
      if (width == 1 && highest > 1 && changed.overcommit && !changed.gres.empty() &&
          cluster.behaviour.keeps_cores_of_most_tasks)
        continue;
      request = changed;
      return CapFit{true, size};
    }

    const Count fewest = changed.node_count_from(allocations.fewest());
    SizeCounts least = allocations.least_on(std::max(fewest, caps.nodes.value()));
    least.nodes = fewest;
    if (!caps.allow(least)) return needs ? may_exceed_caps() : CapFit{false, least};
    const SizeCounts most = allocations.most_on(fewest);
    if (!needs) needs = most;

    // Some allocations are within the caps and others are not, so the others are ruled out.
    const bool by_gpus = !caps.gpus.allows(most.gpus);
    // Slurm takes no distribution from an update.
    if (!by_gpus && changed.would_fill_sockets() && changed.queued_in.empty() &&
        allocations.estimators()[0].job().partition.unit == Unit::Socket) {
      changed.socket_distribution = SocketDistribution::Block;
      continue;
    }
    const auto costliest =
        allocations.kinds_with_most(by_gpus ? kGpus : kCores, cluster, *resolution.steps);
    if (costliest.empty() || !resolution.may_exclude_nodes) return may_exceed_caps();
    exclude_kinds(changed, costliest);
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

void SizeCaps::lower(std::string_view resource, Count cap, bool is_summed) {
  MaybeUnlimited& own = resource == kCores ? cores : resource == kGpus ? gpus : nodes;
  own = MaybeUnlimited(own.clip(cap));
  (resource == kCores ? sums_cores : resource == kGpus ? sums_gpus : sums_nodes) |= is_summed;
}

SizeCounts largest_allocation(const Request& request, const Resolution& resolution,
                              const Cluster& cluster) {
  std::optional<SizeCounts> largest;
  resolution.steps->attempt(Work::Rules, [&] {
    const Allocations allocations(requests_for_rules(request, resolution, cluster), resolution);
    if (!allocations.empty()) largest = allocations.most_on(allocations.widest());
  });
  return largest ? *largest : SimpleBound(request, resolution, cluster).size_on(kLargestCount);
}

CapFit fit_to_caps(Request& request, const Resolution& resolution, const Cluster& cluster,
                   const SizeCaps& caps) {
  const SimpleBound bound(request, resolution, cluster);
  std::optional<CapFit> fit;
  // Most jobs are far below a cap per job, and need no look at the nodes.
  if (const SizeCounts most = bound.size_on(kLargestCount); !caps.sums_nodes && !caps.sums_cores &&
                                                            (!caps.sums_gpus || most.gpus == 0) &&
                                                            caps.allow(most)) {
    fit = {true, most};
  } else {
    resolution.steps->attempt(Work::Rules,
                              [&] { fit = fit_by_model(request, resolution, cluster, caps); });
  }
  // A failure that names no size above a cap would neither refuse the job nor bound it.
  if (!fit || (!fit->holds && caps.allow(fit->size)))
    fit = fit_by_simple_bound(request, bound, caps);
  if (request.spread_job && cluster.behaviour.spreads_past_max_nodes && !cluster.select_linear &&
      fit->holds && !(request.tasks && caps.allow(most_when_spread(bound, cluster))))
    spread_by_node_range(request, bound);
  return *fit;
}

std::optional<Count> enforcing_max_nodes(const Request& request, const Resolution& resolution,
                                         const Cluster& cluster, const SizeCaps& caps,
                                         const SizeCounts& size) {
  if (request.takes_no_nodes()) return std::nullopt;
  const SimpleBound bound(request, resolution, cluster);
  const auto& jobs = bound.jobs();
  Count width = widest_under(caps, request);
  if (width == kLargestCount) return std::nullopt;
  // Where the model does not cover the request, the job may need more nodes than its options
  // suggest.
  const bool covered = !resolution.left_to_slurm && !request.limits_placement();
  // Held to one node, an overcommitted job with GRES would need a CPU there for each task.
  const bool overcommits_gres = request.overcommit && !request.gres.empty();
  // An update can leave a job with counts of tasks, CPUs and GPUs that do not match, which may need
  // more nodes.
  const bool needs_leeway = !request.queued_in.empty() || overcommits_gres;
  // Newer releases pick other nodes for a job whose maximum is 1, which may break a limit.
  Count lowest = cluster.behaviour.adds_up_gpus_of_other_nodes ? 2 : 1;
  // With a maximum below the MinNodes of a listed partition, Slurm queues what it would refuse.
  for (const PartitionRequest& job : jobs) lowest = std::max(lowest, job.partition.min_nodes);
  if (covered && !needs_leeway && !request.max_nodes)
    width = std::min(width, std::max(lowest, bound.most_nodes()));
  for (const PartitionRequest& job : jobs) {
    if (covered && job.size.whole_nodes && job.partition.nodes > 0 && caps.cores.limited())
      width = std::min(width,
                       std::max(size.nodes, divide(caps.cores.value(), job.partition.most_cores)));
  }
  // The gate's maximum takes the place of Slurm's, and must not let in what that would keep out.
  if (cluster.behaviour.tasks_are_max_nodes && !request.max_nodes && !request.tasks_per_gpu &&
      request.tasks >= lowest_node_count(request, resolution, cluster))
    width = std::min(width, *request.tasks);
  const auto is_kept_out = [&](const PartitionRequest& job) {
    const auto top = top_of_node_range(request, job.partition, cluster);
    return top && ((request.tasks < job.partition.min_nodes &&
                    !resolution.any_qos_has(&Qos::partition_min_nodes)) ||
                   (!job.partition.max_nodes.allows(*top) &&
                    !resolution.any_qos_has(&Qos::partition_max_nodes)));
  };
  if (!request.max_nodes && std::ranges::all_of(jobs, is_kept_out)) return std::nullopt;
  // So it is with --spread-job, for which any wider maximum would bring more nodes.
  if (request.spread_job && request.tasks && !request.max_nodes)
    width = std::min(width, std::max(*request.tasks, size.nodes));
  const auto is_as_small = [&](const PartitionRequest& job) {
    return cluster.hardware_is_fixed(job.partition) && job.partition.nodes <= width;
  };
  if (request.max_nodes.value_or(kLargestCount) <= width || std::ranges::all_of(jobs, is_as_small))
    return std::nullopt;

  if (width == 1 && overcommits_gres) return std::nullopt;

  // Given any maximum, Slurm would also allow the job no more nodes than it has GRES.
  if (!request.max_nodes && std::ranges::any_of(request.gres, [&](const GresRequest& gres) {
        return (gres.per_job > 0 || gres.per_task > 0) && gres_total(gres, request, 1) < size.nodes;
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
