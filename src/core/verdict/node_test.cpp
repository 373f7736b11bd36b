#include "core/verdict/node_test.hpp"

#include <utility>

#include "core/verdict/node_doubts.hpp"

namespace sgate {
namespace {

bool has_nodes(const Request& request, const Resolution& resolution, const Partition& partition,
               const Cluster& cluster) {
  return AllocationEstimator(
             {request, partition, cluster, size_job(request, resolution, partition, cluster)},
             resolution)
      .has_node_set();
}

bool lacks_preferred_nodes(const PartitionRequest& job, const Resolution& resolution) {
  if (!tests_prefer(job.request, resolution, job.partition, job.cluster)) return false;
  const Request preferring = with_prefer_as_constraint(job.request);
  return !has_nodes(preferring, resolution, job.partition, job.cluster) ||
         without_matching_nodes(preferring, resolution, job.partition, job.cluster);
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
    const Count cpus = kind.cpus - modulo(kind.cpus, size.cpus_per_task);
    return cpus < kind.cpus && multiply(cpus, size.min_nodes) >= size.cpus &&
           multiply(cpus, size.memory.mib) <= kind.memory;
  });
}

}  // namespace

bool is_too_long_to_test(std::optional<MaybeUnlimited> time, const Resolution& resolution,
                         const Partition& partition, const Cluster& cluster) {
  return time && !partition.max_time.allows(time->value()) && resolution.partitions.size() == 1 &&
         !cluster.behaviour.tests_nodes_despite_partition_limits;
}

bool tests_prefer(const Request& request, const Resolution& resolution, const Partition& partition,
                  const Cluster& cluster) {
  return !request.prefer.empty() && !request.held && !cluster.ignores_prefer_validation &&
         !is_too_long_to_test(request.time, resolution, partition, cluster);
}

Request with_prefer_as_constraint(Request request) {
  request.constraint = std::exchange(request.prefer, {});
  return request;
}

std::optional<Finding> without_matching_nodes(const Request& request, const Resolution& resolution,
                                              const Partition& partition, const Cluster& cluster) {
  const std::string_view constraint = request.binding_constraint();
  // Slurm lets the nodes of a --nodelist differ in which of the features they have.
  if (is_plain(constraint) || resolution.required_nodes.size() > 1) return std::nullopt;
  resolution.steps->spend(constraint.size());
  const std::vector<std::string> alternatives = matching_alternatives(constraint);
  const auto fits = [&](const std::string& alternative) {
    Request with_one = request;
    with_one.constraint = alternative;
    return has_nodes(with_one, resolution, partition, cluster);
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

Resolution with_excluded(const std::vector<std::size_t>& nodes, Resolution resolution) {
  auto& excluded = resolution.excluded_nodes;
  resolution.steps->spend(nodes.size() / 4);
  excluded.insert(excluded.end(), nodes.begin(), nodes.end());
  std::ranges::sort(excluded);
  excluded.erase(std::unique(excluded.begin(), excluded.end()), excluded.end());
  return resolution;
}

bool fits_without(const std::vector<std::size_t>& nodes, const PartitionRequest& job,
                  Resolution resolution) {
  resolution = with_excluded(nodes, std::move(resolution));
  const auto is_excluded = [&](std::size_t node) {
    return std::ranges::binary_search(resolution.excluded_nodes, node);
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

bool stalls_for_gpus_of_one_node(const PartitionRequest& job, StepBudget& steps) {
  const GresRequest* const gpus = job.request.only_gpu_entry();
  if (!job.cluster.behaviour.adds_up_gpus_of_other_nodes || gpus == nullptr || !gpus->is_gpu() ||
      job.request.max_nodes.value_or(job.request.tasks.value_or(0)) != 1 ||
      job.size.min_nodes > 1 || job.request.tasks_per_gpu ||
      !job.cluster.hardware_is_fixed(job.partition))
    return false;
  steps.spend(job.partition.kinds.size() / 8);
  Count all = 0;
  for (const auto& [index, nodes] : job.partition.kinds) {
    const NodeKind& kind = job.cluster.kinds[index];
    const Count has = gres_on_node(kind, gpus->name, gpus->type);
    // Where Slurm keeps no record of each GPU, it starts the job with fewer than it asked for.
    if (has >= gpus->per_job || (has > 0 && kind.most_cores_of_a_gpu == 0)) return false;
    all = add(all, multiply(has, nodes));
  }
  return all >= gpus->per_job;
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
  if ((choice.has_more_at_submission && !estimator.has_node_set()) ||
      stalls_for_gpus_of_one_node(job, view.steps))
    return false;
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

std::optional<Count> nodes_for_reserved_cores(PartitionRequest job, const Resolution& resolution,
                                              UserView& view) {
  const Request& request = job.request;
  const auto reserved = view.reserved_nodes(request.reservation);
  job.most_cores_of_a_node = view.reserved_cores_of_a_node(request.reservation).least;
  // GRES and whole sockets or nodes may depend on cores that the reservation lacks.
  if (!reserved || job.most_cores_of_a_node == 0 || job.size.whole_nodes ||
      request.exclusive_to_owner || job.partition.unit == Unit::Socket || !request.gres.empty() ||
      request.tasks_per_socket || request.sockets_per_node > Count{1} ||
      request.cores_per_socket > Count{1} || job.size.mincpus > job.most_cores_of_a_node)
    return std::nullopt;
  return AllocationEstimator(job, confined_to(*reserved, job.partition, resolution)).fewest_nodes();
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
      lacks_preferred_nodes(job, resolution))
    return NodeTest::Fails;
  const bool is_in_doubt = may_lack_nodes(job, allocation, resolution) ||
                           (view.reserves_cores(request.reservation) &&
                            nodes_for_reserved_cores(job, resolution, view) != allocation.nodes);
  return is_in_doubt ? NodeTest::Unknown : NodeTest::Passes;
}

}  // namespace sgate
