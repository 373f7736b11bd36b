#include "core/verdict/node_test.hpp"

#include <utility>

namespace sgate {
namespace {

std::optional<Finding> obstacle_to(const Request& request, const Resolution& resolution,
                                   const Partition& partition, const Cluster& cluster) {
  const AllocationEstimator estimator(
      {request, partition, cluster, size_job(request, resolution, partition, cluster)}, resolution);
  return estimator.has_node_set() ? std::nullopt : std::optional(estimator.obstacle());
}

// Some releases test an exclusive job only with the CPUs that whole tasks can fill: 40 of 64 for
// -c 40.
bool has_memory_for_whole_tasks(const PartitionRequest& job) {
  const JobSize& size = job.size;
  if (!job.cluster.behaviour.trims_cores_to_tasks || !size.whole_nodes ||
      size.memory.per != Memory::Per::Cpu)
    return false;
  return std::ranges::any_of(job.partition.kinds, [&](const NodeCount& entry) {
    const NodeKind& kind = job.cluster.kinds[entry.index];
    const Count cpus = kind.cpus - kind.cpus % size.cpus_per_task;
    return cpus < kind.cpus && multiply(cpus, size.min_nodes) >= size.cpus &&
           multiply(cpus, size.memory.mib) <= kind.memory;
  });
}

// Shards and mps must all come from one GPU.
bool outgrows_one_gpu(const Request& request, const NodeKind& kind) {
  const Count gpus = std::max<Count>(gres_on_node(kind, "gpu", {}), 1);
  return std::ranges::any_of(request.gres, [&](const GresRequest& gres) {
    return is_shared_gres(gres.name) &&
           gres.per_node > gres_on_node(kind, gres.name, gres.type) / gpus;
  });
}

// Options and settings with which Slurm finds fewer nodes, or less room on one, than the model.
bool may_lack_nodes(const PartitionRequest& job, const AllocationBounds& allocation,
                    const Resolution& resolution) {
  const Request& request = job.request;
  const NodeKind& kind = *allocation.fit.kind;
  const MaybeUnlimited cpus_of_a_node = job.partition.max_cpus_per_node;
  const Count named_cores =
      multiply(request.sockets_per_node.value_or(1), request.cores_per_socket.value_or(1));
  // Of a tree of switches only the size is known, and not which of its nodes the job may use.
  const bool in_part_of_a_tree =
      allocation.nodes > 1 && job.partition.most_nodes_in_a_tree < job.partition.nodes &&
      (!request.constraint.empty() || !resolution.excluded_nodes.empty() || !request.gres.empty() ||
       cpus_of_a_node.limited() || job.size.cpus_per_task > 1);
  const auto lacks_gres = [&](const GresRequest& gres) {
    // Each node must get one, and must have enough for all the tasks of a socket.
    return (request.max_nodes && gres_total(gres, request, allocation.nodes) < allocation.nodes) ||
           multiply(gres.per_task, request.tasks_per_socket.value_or(0)) >
               gres_on_node(kind, gres.name, gres.type);
  };
  // A node must have the CPUs of --mincpus, and yet is given only those of its tasks.
  const Count tasks_of_a_node =
      request.tasks_per_node.value_or(allocation.nodes == 1 ? request.tasks.value_or(1) : 1);
  const bool outdoes_its_tasks =
      job.cluster.behaviour.cpus_follow_tasks &&
      request.mincpus > multiply(tasks_of_a_node, job.size.cpus_per_task);
  // The nodes of a --nodelist may take all of the job's --gpus, and leave none for a further node.
  const bool adds_to_list = job.has_gres_per_job() && !resolution.required_nodes.empty() &&
                            allocation.nodes > resolution.required_nodes.size();
  // Newer releases may give a node no more CPUs than its GPUs bring, also by DefCpuPerGPU.
  const bool outdoes_its_gpus =
      job.cluster.behaviour.stalls_more_cpus_than_gpus_bring && job.size.cpus_per_gpu > 0 &&
      allocation.nodes > 1 &&
      job.size.cpus > multiply(gpu_total(request, allocation.nodes), job.size.cpus_per_gpu);
  // They refuse -c 3 --ntasks-per-core=2 on cores of two threads.
  const bool splits_cores =
      job.cluster.behaviour.trims_cores_to_tasks && job.size.tasks_per_core.clip(2) == 2 &&
      job.size.tasks_per_core.limited() && job.size.cpus_per_task > kind.threads &&
      job.size.cpus_per_task % kind.threads != 0;
  // A whole node may be held against MaxCPUsPerNode with its specialised cores.
  const bool is_too_large_whole =
      job.size.whole_nodes && !job.cluster.select_linear &&
      !cpus_of_a_node.allows(kind.cores_with_specialised() * kind.threads);
  return in_part_of_a_tree || outdoes_its_gpus || splits_cores || is_too_large_whole ||
         outdoes_its_tasks || adds_to_list || std::ranges::any_of(request.gres, lacks_gres) ||
         !cpus_of_a_node.allows(named_cores) ||
         (job.partition.unit == Unit::Socket && !cpus_of_a_node.allows(kind.cpus) &&
          job.size.cpus > kind.cpus / kind.sockets) ||
         job.nodes_for_tasks() > allocation.nodes || lacks_cpus_as_owner(job, kind);
}

// Whether a job in a reservation of cores needs no more than `nodes`, whichever of them it gets.
// GRES and whole sockets or nodes may depend on cores that the reservation lacks.
bool fits_reserved_cores(PartitionRequest job, Count nodes, const Resolution& resolution,
                         UserView& view) {
  const Request& request = job.request;
  const auto reserved = view.reserved_nodes(request.reservation);
  job.most_cores_of_a_node = view.reserved_cores_of_a_node(request.reservation).least;
  if (!reserved || job.most_cores_of_a_node == 0 || job.size.whole_nodes ||
      request.exclusive_to_owner || job.partition.unit == Unit::Socket || !request.gres.empty() ||
      request.tasks_per_socket || request.sockets_per_node || request.cores_per_socket ||
      job.size.mincpus > job.most_cores_of_a_node)
    return false;
  return AllocationEstimator(job, confined_to(*reserved, job.partition, resolution))
             .fewest_nodes() == nodes;
}

}  // namespace

bool lacks_cpus_as_owner(const PartitionRequest& job, const NodeKind& kind) {
  return job.request.exclusive_to_owner && !job.cluster.select_linear &&
         job.cluster.behaviour.owner_needs_all_cpus &&
         !job.partition.max_cpus_per_node.allows(kind.cpus);
}

bool tests_prefer(const Request& request, const Resolution& resolution, const Partition& partition,
                  const Cluster& cluster) {
  // A job that fits MaxTime only with its --time-min is queued without a test of the nodes.
  const bool is_too_long = request.time && !partition.max_time.allows(request.time->value()) &&
                           resolution.partitions.size() == 1 &&
                           !cluster.behaviour.tests_nodes_despite_partition_limits;
  return !request.prefer.empty() && !request.held && !is_too_long;
}

std::optional<Finding> without_preferred_nodes(const Request& request, const Resolution& resolution,
                                               const Partition& partition, const Cluster& cluster) {
  if (!tests_prefer(request, resolution, partition, cluster)) return std::nullopt;
  Request preferring = request;
  preferring.constraint = std::exchange(preferring.prefer, {});
  if (auto finding = obstacle_to(preferring, resolution, partition, cluster)) return finding;
  return without_matching_nodes(preferring, resolution, partition, cluster);
}

std::optional<Finding> without_matching_nodes(const Request& request, const Resolution& resolution,
                                              const Partition& partition, const Cluster& cluster) {
  const std::string_view constraint = request.binding_constraint();
  if (is_plain(constraint)) return std::nullopt;
  resolution.steps->spend(constraint.size());
  const std::vector<std::string> alternatives = matching_alternatives(constraint);
  const auto fits = [&](const std::string& alternative) {
    Request with_one = request;
    with_one.constraint = alternative;
    return !obstacle_to(with_one, resolution, partition, cluster);
  };
  if (alternatives.empty() || std::ranges::any_of(alternatives, fits)) return std::nullopt;
  return never_by_name(Cause::NoCommonFeature, partition.name, constraint);
}

Resolution confined_to(const std::vector<std::size_t>& nodes, const Partition& partition,
                       Resolution resolution) {
  resolution.steps->spend(partition.members.size() / 8);
  const std::vector<std::size_t> excluded = std::exchange(resolution.excluded_nodes, {});
  for (std::size_t node = 0; node < partition.members.size(); ++node) {
    if (partition.members[node] &&
        (!std::ranges::binary_search(nodes, node) || std::ranges::binary_search(excluded, node)))
      resolution.excluded_nodes.push_back(node);
  }
  return resolution;
}

bool fits_without(const std::vector<std::size_t>& nodes, const PartitionRequest& job,
                  Resolution resolution) {
  auto& excluded = resolution.excluded_nodes;
  resolution.steps->spend(nodes.size() / 4);
  excluded.insert(excluded.end(), nodes.begin(), nodes.end());
  std::ranges::sort(excluded);
  excluded.erase(std::unique(excluded.begin(), excluded.end()), excluded.end());
  const auto is_excluded = [&](std::size_t node) {
    return std::ranges::binary_search(excluded, node);
  };
  return std::ranges::none_of(resolution.required_nodes, is_excluded) &&
         AllocationEstimator(job, resolution).has_node_set();
}

bool waits_before_node_test(const std::vector<LimitInForce>& limits, std::optional<Count> minutes,
                            const Cluster& cluster) {
  return std::ranges::any_of(limits, [&](const LimitInForce& limit) {
    const LimitRow& row = row_of(limit.limit);
    if (row.measure == Measure::RunningJobs) return limit.used >= limit.value;
    if (row.measure != Measure::Minutes) return false;
    if (row.scope != Scope::Cumulative) return minutes > limit.value;
    return limit.used >= limit.value ||
           (cluster.enforces_safe && add(limit.used, minutes.value_or(0)) > limit.value);
  });
}

bool refuses_without_nodes(const AllocationEstimator& estimator, const Resolution& resolution,
                           UserView& view) {
  const PartitionRequest& job = estimator.job();
  const Request& request = job.request;
  if (request.held || !job.partition.state_sched) return false;
  if (!request.reservation.empty() && !view.is_active(request.reservation)) return false;
  // What a node's configuration lacks is found first, whatever the nodes are doing.
  const NodeChoice& choice = estimator.choice();
  if (!choice.slurm_line.empty()) return true;
  // The test leaves out the memory of the CPUs that come with a whole socket or an exclusive
  // partition, and of those that --ntasks-per-socket leaves idle on a whole node.
  const bool rounds_up = job.partition.unit == Unit::Socket ||
                         (job.partition.unit == Unit::Node && !request.exclusive) ||
                         (request.exclusive && request.tasks_per_socket);
  if (choice.obstacle && choice.obstacle->resource == "mem" &&
      (rounds_up || has_memory_for_whole_tasks(job)))
    return false;
  if (job.size.memory_per_gpu > 0 && !choice.obstacle && !request.gres.empty() &&
      request.gres[0].per_job > 0 && std::ranges::any_of(choice.fits, [&](const NodeFit& fit) {
        return multiply(gres_on_node(*fit.kind, "gpu", {}), job.size.memory_per_gpu) >
               fit.kind->memory;
      }))
    return false;  // and that of --mem-per-gpu
  return view.are_idle(resolution.required_nodes);
}

bool finds_no_reserved_node(const PartitionRequest& job, const Resolution& resolution,
                            UserView& view) {
  const std::string_view name = job.request.reservation;
  const auto reserved = name.empty() ? std::nullopt : view.reserved_nodes(name);
  if (!reserved) return false;
  if (!std::ranges::includes(*reserved, resolution.required_nodes)) return true;
  const NodeChoice choice = choose_nodes(job, confined_to(*reserved, job.partition, resolution));
  return !choice.slurm_line.empty() ||
         (choice.obstacle && choice.obstacle->cause == Cause::NoMatchingNodes);
}

NodeTest foresee_node_test(const AllocationEstimator& estimator, const AllocationBounds& allocation,
                           const Resolution& resolution, UserView& view) {
  const PartitionRequest& job = estimator.job();
  const Request& request = job.request;
  if (const auto reserved =
          request.reservation.empty() ? std::nullopt : view.reserved_nodes(request.reservation)) {
    if (estimator.choice().hardware_known &&
        (!std::ranges::includes(*reserved, resolution.required_nodes) ||
         !AllocationEstimator(job, confined_to(*reserved, job.partition, resolution))
              .has_node_set()))
      return NodeTest::Fails;
  }
  if (without_matching_nodes(request, resolution, job.partition, job.cluster) ||
      without_preferred_nodes(request, resolution, job.partition, job.cluster))
    return NodeTest::Fails;
  if (may_lack_nodes(job, allocation, resolution)) return NodeTest::Unknown;
  const NodeKind& kind = *allocation.fit.kind;
  if (job.has_feature_counts() || !is_plain(request.prefer) || outgrows_one_gpu(request, kind) ||
      (view.reserves_cores(request.reservation) &&
       !fits_reserved_cores(job, allocation.nodes, resolution, view)))
    return NodeTest::Unknown;
  // Slurm may use fewer of a node's CPUs than the model, with -B or with too few GPUs for the
  // tasks.
  const Count gpu_cpus = multiply(gpu_total(request, allocation.nodes), request.cpus_per_gpu);
  const bool counts_gpus_of_job =
      (request.tasks_per_node || allocation.nodes > 1) && job.has_gres_per_job();
  if (((request.sockets_per_node || request.cores_per_socket) && job.size.cpus > kind.cores) ||
      (gpu_cpus > 0 && gpu_cpus < job.size.cpus &&
       (counts_gpus_of_job || job.size.cpus > multiply(allocation.nodes, kind.cores))))
    return NodeTest::Unknown;
  if (multiply(request.tasks_per_node.value_or(1), job.size.cpus_per_task) >
      allocation.fit.capacity)
    return NodeTest::Unknown;
  if (cpus_for_all_gpus(job, kind) > kind.cpus) return NodeTest::Unknown;
  // GRES that are bound to cores may leave a job only one socket of each node.
  const bool spans_sockets =
      divide_up(job.cpus_asked(allocation.nodes), allocation.nodes) > kind.cores_per_socket;
  const bool binds_gres = !request.gres.empty() && (job.cluster.select_linear ||
                                                    job.partition.beyond_model != Beyond::Nothing);
  if (spans_sockets && binds_gres) return NodeTest::Unknown;
  // So may --ntasks-per-socket, for a job with GRES or, in newer releases, with several nodes.
  if (request.tasks_per_socket &&
      (job.cluster.behaviour.partial_socket_suffices ? allocation.nodes > 1 || !request.gres.empty()
                                                     : spans_sockets && !request.gres.empty()))
    return NodeTest::Unknown;
  // Beside GRES, Slurm looks for a CPU for each task that a node must hold, despite --overcommit.
  const bool overcommits_a_node =
      request.overcommit && !request.gres.empty() &&
      (request.tasks_per_socket || request.max_nodes == Count{1}) &&
      multiply(request.tasks_per_socket.value_or(request.tasks.value_or(1)),
               job.size.cpus_per_task) > allocation.fit.capacity;
  const bool is_unusual =
      request.beyond_model != Beyond::Nothing || request.tasks_per_gpu || overcommits_a_node;
  return is_unusual && (spans_sockets || allocation.nodes > 1 || !request.gres.empty())
             ? NodeTest::Unknown
             : NodeTest::Passes;
}

}  // namespace sgate
