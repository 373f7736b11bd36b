#include "core/verdict/fast_path.hpp"

#include "core/allocation/node_fit.hpp"
#include "core/limits/partition_limits.hpp"

namespace sgate {
namespace {

bool has_plain_options(const Request& request) {
  const bool by_node = std::all_of(request.gres.begin(), request.gres.end(), [](const auto& gres) {
    return gres.per_job == 0 && gres.per_socket == 0 && gres.per_task == 0;
  });
  return by_node && request.constraint.empty() && request.required_nodes.empty() &&
         request.excluded_nodes.empty() && request.excluded_kinds.empty() &&
         request.licences.empty() && request.tmp_disk == 0 && !request.tasks_per_socket &&
         !request.tasks_per_gpu && !request.sockets_per_node && !request.cores_per_socket &&
         !request.threads_per_core && !request.overcommit && !request.sets_cores_aside &&
         !request.time_min && !request.has_deadline;
}

bool has_plain_terms(const Qos* qos) {
  return qos == nullptr || (!qos->limit_factor && !qos->usage_factor_safe);
}

// Equal shares of that many nodes of one kind.
struct Estimate {
  Count nodes = 0, cpus_each = 0, memory_each = 0;
};

// Each CPU is given a core, and each node as much as the fullest.
std::optional<Estimate> estimate_on(const Share& share, const Job& job) {
  const JobSize& size = job.size;
  const NodeKind& kind = job.cluster.kinds[share.index];
  const Count tasks = std::max(size.tasks.value_or(0), divide_up(size.cpus, size.cpus_per_task));
  const Count most_each = job.request.tasks_per_node.value_or(kind.cores / size.cpus_per_task);
  const Count nodes = std::max(size.min_nodes, divide_up(tasks, most_each));
  const Count tasks_each = job.request.tasks_per_node.value_or(divide_up(tasks, nodes));
  const Count cores = std::max(size.cpus_per_node, multiply(tasks_each, size.cpus_per_task));
  const Count cpus = job.partition.unit == Unit::Socket ? kind.cpus : multiply(cores, kind.threads);
  const Count memory = multiply(size.memory.mib, size.memory.per == Memory::Per::Cpu ? cpus : 1);

  const auto& gres = job.request.gres;
  if (cores > kind.cores || !job.partition.max_cpus_per_node.allows(cpus) || memory > kind.memory ||
      nodes > share.nodes || !size.max_nodes.allows(nodes) ||
      !job.partition.max_nodes.allows(nodes) ||
      nodes > std::max(size.tasks.value_or(nodes), size.min_nodes) ||
      std::any_of(gres.begin(), gres.end(), [&](const GresRequest& one) {
        return one.per_node > gres_on_node(kind, one.name, one.type);
      }))
    return std::nullopt;
  // Slurm's own estimate of all memory is from the first node.
  const Count all = std::max(kind.memory, job.cluster.kinds[job.partition.first_kind].memory);
  return Estimate{nodes, cpus, memory > 0 ? memory : all};
}

struct Usage {
  Amounts amounts;
  Count jobs = 1;
  std::optional<Count> minutes;
  Cap max_time;

  [[nodiscard]] bool within(const Bound& bound) const {
    const LimitRow& row = row_of(bound.limit);
    const Count amount = amounts[bound.resource];
    switch (row.measure) {
      case Measure::QueuedJobs:
        return add(bound.used, jobs) <= bound.value;
      case Measure::RunningJobs:
        return bound.value > 0;
      case Measure::Resource:
        return row.scope != Scope::Minimum && amount <= bound.value;
      case Measure::ResourceMinutes:
        return minutes && multiply(amount, *minutes) <= bound.value;
      case Measure::Minutes:
        // A job without a time may be given this one.
        return minutes ? *minutes <= bound.value : bound.value > 0 && max_time.allows(bound.value);
    }
    return false;
  }

  [[nodiscard]] bool within(const Route& route) const {
    for (const Qos* qos : {route.job_qos, route.partition_qos}) {
      if (qos != nullptr && !std::all_of(qos->bounds.begin(), qos->bounds.end(),
                                         [&](const Bound& bound) { return within(bound); }))
        return false;
    }
    for (const Association* owner = route.association; owner != nullptr; owner = owner->parent) {
      for (const Bound& bound : owner->bounds) {
        if ((owner == route.association || binds_children(bound.limit)) && !within(bound))
          return false;
      }
    }
    return true;
  }
};

}  // namespace

bool plainly_fits(const Request& request, const Resolution& resolution, Site& site) {
  if (resolution.fault || resolution.partitions.size() != 1 || resolution.qos.size() != 1 ||
      !has_plain_options(request))
    return false;
  const Cluster& cluster = site.cluster();
  const Partition& partition = *resolution.partitions[0];
  const Route route =
      route_through(site, partition, resolution.association, resolution.qos[0], resolution.account);
  const Job job{request, partition, cluster, size_job(request, resolution, partition, cluster)};
  const JobSize& size = job.size;
  if (size.whole_nodes || size.over_max_memory || size.cpus_per_gpu > 0 ||
      size.memory_per_gpu > 0 || !cluster.hardware_is_fixed(partition) ||
      !has_plain_terms(route.job_qos) || !has_plain_terms(route.partition_qos))
    return false;

  Usage usage{Amounts(cluster.resources.size()), resolution.jobs, {}, partition.max_time};
  if (const auto time = request.time ? request.time : partition.default_time)
    usage.minutes = time->clip(kEndlessMinutes);
  const Extent extent{request.min_cpus, request.min_nodes.value_or(size.min_nodes),
                      request.max_nodes, usage.minutes};
  if (!partition.max_time.allows(usage.minutes.value_or(0)) ||
      !check_partition(request, resolution, route, extent, cluster).empty())
    return false;

  return std::any_of(partition.kinds.begin(), partition.kinds.end(), [&](const Share& share) {
    const std::optional<Estimate> estimate = estimate_on(share, job);
    if (!estimate) return false;
    usage.amounts[kNode] = estimate->nodes;
    usage.amounts[kCpu] = multiply(estimate->nodes, estimate->cpus_each);
    usage.amounts[kMemory] = multiply(estimate->nodes, estimate->memory_each);
    count_extras(usage.amounts, request, estimate->nodes, cluster);
    count_billing(usage.amounts, partition, cluster);
    return usage.within(route);
  });
}

}  // namespace sgate
