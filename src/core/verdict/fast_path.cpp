#include "core/verdict/fast_path.hpp"

#include <span>

#include "core/allocation/node_fit.hpp"
#include "core/limits/partition_limits.hpp"
#include "core/verdict/dependency.hpp"

namespace sgate {
namespace {

// The copy holds only the options that the fast path understands. Any other option, including one
// that is added to Request later, makes the two differ and so takes the full verdict.
bool has_plain_options(const Request& request) {
  Request plain{.uid = request.uid,
                .gid = request.gid,
                .name = request.name,
                .account = request.account,
                .partitions = request.partitions,
                .qos = request.qos,
                .reservation = request.reservation,
                .array = request.array,
                .min_cpus = request.min_cpus,
                .tasks = request.tasks,
                .cpus_per_task = request.cpus_per_task,
                .min_nodes = request.min_nodes,
                .max_nodes = request.max_nodes,
                .mincpus = request.mincpus,
                .tasks_per_node = request.tasks_per_node,
                .tasks_per_core = request.tasks_per_core,
                .memory = request.memory,
                .time = request.time,
                .begin = request.begin,
                .dependency = request.dependency,
                .interactive = request.interactive,
                .immediate = request.immediate,
                .use_min_nodes = request.use_min_nodes,
                .oversubscribe = request.oversubscribe,
                .has_tres_per_task = request.has_tres_per_task,
                .tasks_follow_nodes = request.tasks_follow_nodes,
                .held = request.held,
                .socket_distribution = request.socket_distribution,
                .command_line = request.command_line,
                .script = request.script};
  for (const GresRequest& gres : request.gres)
    plain.gres.push_back({.name = gres.name,
                          .type = gres.type,
                          .spelling = gres.spelling,
                          .per_node = gres.per_node});
  return plain == request;
}

bool has_no_factors(const Qos* qos) {
  return qos == nullptr || (!qos->limit_factor && !qos->usage_factor_safe);
}

// An allocation of the same CPUs and memory on each of `nodes` nodes of one kind.
struct Estimate {
  Count nodes = 0, cpus_each = 0, memory_each = 0;
};

// Rounds up: each CPU is given a whole core, and each node as much as the fullest.
std::optional<Estimate> estimate_on(const NodeCount& entry, const PartitionRequest& job) {
  const JobSize& size = job.size;
  const NodeKind& kind = job.cluster.kinds[entry.index];
  const Count tasks = std::max(size.tasks.value_or(0), divide_up(size.cpus, size.cpus_per_task));
  const Count most_each =
      job.request.tasks_per_node.value_or(divide(kind.cores, size.cpus_per_task));
  const Count nodes = std::max(size.min_nodes, divide_up(tasks, most_each));
  const Count tasks_each = job.request.tasks_per_node.value_or(divide_up(tasks, nodes));
  const Count cores =
      std::max(size.mincpus,
               multiply(std::max(tasks_each, job.tasks_to_have_room_for()), size.cpus_per_task));
  const Count cpus = job.partition.unit == Unit::Socket ? kind.cpus : multiply(cores, kind.threads);
  const Count memory = multiply(size.memory.mib, size.memory.per == Memory::Per::Cpu ? cpus : 1);

  const auto& gres = job.request.gres;
  if (cores > kind.cores || (job.partition.selects_sockets && kind.specialised_cores() > 0) ||
      (job.is_bound_by_cons_res() && cores > cores_next_to_gpus(job, kind)) ||
      !job.partition.max_cpus_per_node.allows(add(cpus, kind.specialised_cores() * kind.threads)) ||
      memory > kind.memory || nodes > std::min(entry.nodes, job.partition.most_nodes_in_a_tree) ||
      (nodes > 1 && !job.cluster.blocks.base.empty()) || !size.max_nodes.allows(nodes) ||
      !job.partition.max_nodes.allows(nodes) ||
      nodes > std::max(size.tasks.value_or(nodes), size.min_nodes) ||
      std::ranges::any_of(gres, [&](const GresRequest& one) {
        const auto is_of_the_type = [&](const Gres& own) { return own.type == one.type; };
        return one.per_node > gres_on_node(kind, one.name, one.type) || is_shared_gres(one.name) ||
               (!one.type.empty() && std::ranges::none_of(kind.gres, is_of_the_type));
      }))
    return std::nullopt;
  // For --mem=0, Slurm's estimate at submission is the memory of the partition's first node.
  const Count all = std::max(kind.memory, job.cluster.kinds[job.partition.first_kind].memory);
  return Estimate{nodes, cpus, memory > 0 ? memory : all};
}

struct Usage {
  TresCounts counts;
  Count jobs = 1;
  std::optional<Count> minutes{};
  MaybeUnlimited max_time;

  [[nodiscard]] bool within(const LimitValue& limit) const {
    const LimitRow& row = row_of(limit.limit);
    const Count amount = counts[limit.resource];
    switch (row.measure) {
      case Measure::QueuedJobs:
        return add(limit.used, jobs) <= limit.value;
      case Measure::RunningJobs:
        return limit.value > 0;
      case Measure::Tres:
        return row.scope != Scope::Minimum && amount <= limit.value;
      case Measure::TresMinutes:
        return minutes && multiply(amount, *minutes) <= limit.value;
      case Measure::Minutes:
        // A job without a time gets this limit as its time, which must then fit the partition's
        // MaxTime.
        return minutes ? *minutes <= limit.value : limit.value > 0 && max_time.allows(limit.value);
    }
    return false;
  }

  [[nodiscard]] bool within(const Route& route) const {
    for (const Qos* qos : {route.job_qos, route.partition_qos}) {
      if (qos != nullptr &&
          !std::ranges::all_of(qos->limits, [&](const LimitValue& limit) { return within(limit); }))
        return false;
    }
    for (const Association* owner = route.association; owner != nullptr; owner = owner->parent) {
      for (const LimitValue& limit : owner->limits) {
        if ((owner == route.association || binds_children(limit.limit)) && !within(limit))
          return false;
      }
    }
    return true;
  }
};

}  // namespace

bool fast_path_accepts(const Request& request, const Resolution& resolution, UserView& view) {
  if (!request.dependency.empty() && faulty_dependency(request.dependency, view)) return false;
  if (resolution.invalid_name || resolution.left_to_slurm || !request.reservation.empty() ||
      resolution.partitions.size() != 1 || resolution.qos.size() != 1 ||
      !has_plain_options(request))
    return false;
  const Cluster& cluster = view.cluster();
  const Partition& partition = *resolution.partitions[0];
  if (partition.max_cpus_per_socket.limited()) return false;
  const Route route =
      route_through(view, partition, resolution.association, resolution.qos[0], resolution.account);
  const PartitionRequest job{request, partition, cluster,
                             size_job(request, resolution, partition, cluster)};
  const JobSize& size = job.size;
  if ((cluster.behaviour.trims_cores_to_tasks && job.mincpus_exceeds_tasks()) || size.whole_nodes ||
      size.over_max_memory || size.cpus_per_gpu > 0 || size.memory_per_gpu > 0 ||
      (!request.gres.empty() && partition.default_memory_per_gpu > 0) ||
      !cluster.hardware_is_fixed(partition) || !has_no_factors(route.job_qos) ||
      !has_no_factors(route.partition_qos))
    return false;

  Usage usage{.counts = TresCounts(cluster.tres_names.size()),
              .jobs = resolution.jobs,
              .max_time = partition.max_time};
  if (const auto time = request.time ? request.time : partition.default_time)
    usage.minutes = time->clip(kEndlessMinutes);
  const PartitionCheckInput input{.cpus = request.min_cpus,
                                  .min_nodes = request.min_nodes.value_or(1),
                                  .max_nodes = top_of_node_range(request, partition, cluster),
                                  .minutes = usage.minutes};
  if (!partition.max_time.allows(usage.minutes.value_or(0)) || size.min_nodes != input.min_nodes ||
      !check_partition(request, resolution, route, input, cluster).empty())
    return false;

  // Among many kinds of one shape the last has most memory, so the search starts at the back.
  constexpr std::size_t kKindsToTry = 16;
  const auto kinds = std::span(partition.kinds).last(std::min(partition.kinds.size(), kKindsToTry));
  return std::any_of(kinds.rbegin(), kinds.rend(), [&](const NodeCount& entry) {
    const std::optional<Estimate> estimate = estimate_on(entry, job);
    if (!estimate) return false;
    usage.counts[kNode] = estimate->nodes;
    usage.counts[kCpu] = multiply(estimate->nodes, estimate->cpus_each);
    usage.counts[kMemory] = multiply(estimate->nodes, estimate->memory_each);
    count_licenses_and_gres(usage.counts, request, estimate->nodes, cluster);
    count_billing(usage.counts, partition, cluster);
    return usage.within(route);
  });
}

}  // namespace sgate
