#include "core/verdict/node_causes.hpp"

#include "core/allocation/estimator.hpp"
#include "core/allocation/node_fit.hpp"
#include "core/limits/partition_limits.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/block_causes.hpp"
#include "core/verdict/feature_causes.hpp"
#include "core/verdict/node_doubts.hpp"
#include "core/verdict/node_test.hpp"
#include "core/verdict/topology_causes.hpp"

namespace sgate {
namespace {

// The job's route by its first QOS, and the limits that the scheduler applies there.
std::pair<Route, std::vector<LimitInForce>> scheduling_limits(const Resolution& resolution,
                                                              const Partition& partition,
                                                              UserView& view) {
  const Route route =
      route_through(view, partition, resolution.association, resolution.qos[0], resolution.account);
  auto limits = limits_in_force(route, view.cluster(), Stage::Scheduling);
  view.steps.spend(4 + limits.size());
  return {route, std::move(limits)};
}

class NodeSearch {
 public:
  // With `is_preferred`, the request's constraint is the job's --prefer, which no verdict covers.
  NodeSearch(const Request& request, const Resolution& resolution, const Partition& partition,
             UserView& view, bool is_preferred)
      : request_(request),
        resolution_(resolution),
        partition_(partition),
        view_(view),
        cluster_(view.cluster()),
        job_(sized_job()),
        gpus_(request.only_gpu_entry()),
        is_preferred_(is_preferred) {}

  std::optional<OtherCause> run() {
    if (!cluster_.hardware_is_fixed(partition_)) return std::nullopt;
    if (const auto finding = refused_for_nodes()) return OtherCause{*finding};
    if (gpus_ == nullptr) return std::nullopt;
    if (auto cause = too_few_tasks_for_min_nodes(*gpus_)) return cause;
    if (auto cause = too_few_tasks_for_gpus(*gpus_)) return cause;
    if (const auto finding = too_many_tasks_for_gpus(*gpus_)) return OtherCause{*finding};
    return on_every_kind(*gpus_);
  }

 private:
  std::optional<Finding> refused_for_nodes() {
    if (auto finding = missing_gres()) return finding;
    if (auto finding = find_cause_in_size_of_trees(job_, resolution_)) return finding;
    if (auto finding = over_max_memory()) return finding;
    if (auto finding = over_max_cpus()) return finding;
    if (auto finding = left_by_core_spec()) return finding;
    if (auto finding = among_nodes(resolution_, kLargestCount)) return finding;
    return in_reservations();
  }

  // The result is the cause on the kind that comes closest, unless some kind has none.
  std::optional<OtherCause> on_every_kind(const GresRequest& gres) {
    view_.steps.spend(partition_.kinds.size());
    std::optional<Finding> closest;
    bool knows_shares = true;  // of each GPU
    for (const NodeCount& entry : partition_.kinds) {
      const NodeKind& kind = cluster_.kinds[entry.index];
      if (gres_on_node(kind, gres.name, gres.type) < std::max<Count>(gres.per_node, 1)) continue;
      knows_shares &= kind.most_shares_of_a_gpu > 0;
      const auto finding = on_kind(kind, gres);
      if (!finding) return std::nullopt;
      if (!closest || finding->value > closest->value) closest = finding;
    }
    if (!closest) return std::nullopt;
    return OtherCause{*closest, is_shared_gres(gres.name) && knows_shares};
  }

  std::optional<Finding> missing_gres() {
    for (const GresRequest& gres : request_.gres) {
      view_.steps.spend(partition_.kinds.size() / 8);
      if (std::ranges::none_of(partition_.kinds, [&](const NodeCount& entry) {
            return has_gres(cluster_.kinds[entry.index], gres);
          }))
        return never_by_name(Cause::UnknownGres, partition_.name, gres.spelling);
    }
    return std::nullopt;
  }

  // The job as the bounds for site rules see it, which also cover --core-spec, --contiguous and
  // feature counts. Slurm picks no more nodes than the partition's MaxNodes.
  [[nodiscard]] PartitionRequest sized_job() const {
    PartitionRequest job{.request = request_,
                         .partition = partition_,
                         .cluster = cluster_,
                         .size = size_job(request_, resolution_, partition_, cluster_),
                         .for_site_rule = true};
    if (partition_.max_nodes.limited() && !resolution_.any_qos_has(&Qos::partition_max_nodes))
      job.size.max_nodes = MaybeUnlimited(job.size.max_nodes.clip(partition_.max_nodes.value()));
    return job;
  }

  static std::optional<Finding> obstacle_to(const PartitionRequest& job,
                                            const Resolution& resolution) {
    const AllocationEstimator estimator(job, resolution);
    return estimator.has_node_set() ? std::nullopt : std::optional(estimator.obstacle());
  }

  // Adds one thing after another that a verdict leaves out, and blames the first that leaves no
  // nodes. `reserved_cores` is the most that the job's reservation has of one node.
  std::optional<Finding> without_nodes(const Resolution& resolution, Count reserved_cores) {
    if (resolution.left_to_slurm && !resolution.only_nodes_are_unsure) return std::nullopt;
    PartitionRequest job = job_;
    // A --nodelist that is longer than --nodes is an error in some releases and a choice in others.
    if (request_.max_nodes.value_or(kLargestCount) < job.size.min_nodes) return std::nullopt;
    if (!job.size.max_nodes.allows(job.size.min_nodes))
      return never(Cause::PartitionMaxNodes, partition_.name, "node", job.size.max_nodes.value(),
                   job.size.min_nodes);
    const bool is_left_out = resolution.feature_counts.required.fewest_nodes > 0 ||
                             request_.core_spec || request_.contiguous ||
                             !request_.reservation.empty() || is_preferred_;
    job.most_cores_of_a_node = reserved_cores;
    if (auto finding = is_left_out ? obstacle_to(job, resolution) : std::nullopt) return finding;
    if (auto finding = is_left_out ? over_node_limit(job, resolution) : std::nullopt)
      return finding;

    const auto is_new = [&] { return is_left_out || !obstacle_to(job_, resolution); };
    if (gpus_ != nullptr && gpus_->is_gpu() && (!request_.overcommit || cluster_.select_linear) &&
        (request_.enforces_binding || cluster_.select_linear || job.is_bound_by_cons_res())) {
      job.keeps_next_to_gpus = true;
      if (const auto finding = obstacle_to(job, resolution))
        return is_new() ? std::optional(by_binding(*finding, job)) : std::nullopt;
    }
    if (auto finding = beside_specialised_cpus(job, resolution))
      return is_new() ? finding : std::nullopt;
    if (auto finding = beside_specialised_sockets(job, resolution))
      return is_new() ? finding : std::nullopt;
    if (auto finding = find_cause_in_blocks(job, resolution)) return finding;
    return find_cause_in_topology(job, resolution);
  }

  [[nodiscard]] std::optional<Finding> beside_specialised_cpus(PartitionRequest job,
                                                               const Resolution& resolution) const {
    if (!cluster_.behaviour.specialised_cpus_count_as_used || cluster_.select_linear ||
        partition_.max_cpus_per_node.allows(partition_.most_cpus_with_specialised))
      return std::nullopt;
    job.counts_specialised_cpus = true;
    auto finding = obstacle_to(job, resolution);
    if (finding) finding->cause = Cause::SpecialisedCpus;
    return finding;
  }

  [[nodiscard]] std::optional<Finding> beside_specialised_sockets(
      PartitionRequest job, const Resolution& resolution) const {
    if (!partition_.selects_sockets || !partition_.has_specialised_cores || request_.core_spec ||
        request_.overcommit)
      return std::nullopt;
    job.loses_specialised_sockets = true;
    auto finding = obstacle_to(job, resolution);
    if (finding) finding->cause = Cause::SpecialisedSockets;
    return finding;
  }

  // Slurm queues a job that asks for more nodes than an accounting limit allows. It refuses one
  // that asks for fewer, but fits only on more.
  std::optional<Finding> over_node_limit(const PartitionRequest& job,
                                         const Resolution& resolution) {
    if (resolution.qos.size() != 1) return std::nullopt;
    const auto [route, limits] = scheduling_limits(resolution, partition_, view_);
    const auto limit = tightest_node_limit(limits, NodeLimit::ChosenBySlurm);
    if (!limit || job.size.min_nodes > limit->value) return std::nullopt;
    const Count fewest = AllocationEstimator(job, resolution).fewest_nodes().value_or(0);
    if (fewest <= limit->value) return std::nullopt;
    return limit->finding(Verdict::Never, fewest, route, cluster_);
  }

  [[nodiscard]] Finding by_binding(const Finding& obstacle, const PartitionRequest& job) const {
    if (cluster_.select_linear && obstacle.resource == kCores)
      return never(Cause::NodeBeyondItsGpus, partition_.name, kCores, obstacle.value,
                   obstacle.requested);
    const bool has_figures = obstacle.resource == "cpu";
    Finding finding =
        never(Cause::BoundCores, partition_.name, "cpu", has_figures ? obstacle.value : 0,
              has_figures ? obstacle.requested : job.size.cpus);
    finding.nodes = obstacle.nodes;
    for (const NodeCount& entry : partition_.kinds)
      finding.used = std::max(finding.used, cluster_.kinds[entry.index].most_cores_of_a_gpu);
    return finding;
  }

  // Looks among the nodes that the resolution does not exclude.
  std::optional<Finding> among_nodes(const Resolution& resolution, Count reserved_cores) {
    if (auto finding = find_cause_in_feature_counts(job_, resolution)) return finding;
    if (auto finding = without_nodes(resolution, reserved_cores)) return finding;
    return without_matching_nodes(request_, resolution, partition_, cluster_);
  }

  std::optional<Finding> in_reservation(std::string_view name) {
    const auto reserved = view_.reserved_nodes(name);
    if (!reserved) return std::nullopt;
    if (auto finding = outgrows(name, *reserved)) return finding;
    std::optional<Finding> finding =
        std::ranges::includes(*reserved, resolution_.required_nodes)
            ? among_nodes(confined_to(*reserved, partition_, resolution_),
                          view_.reserved_cores_of_a_node(name).most)
            : never_by_name(Cause::NodesOutsideReservation, partition_.name,
                            request_.required_nodes);
    if (finding) finding->reservation = name;
    return finding;
  }

  // One reservation of a list is enough for the job.
  std::optional<Finding> in_reservations() {
    std::optional<Finding> first;
    for (const std::string_view name : split(request_.reservation)) {
      const auto finding = in_reservation(name);
      if (!finding) return std::nullopt;
      if (!first) first = finding;
    }
    return first;
  }

  std::optional<Finding> over_max_cpus() {
    if (!request_.exclusive_to_owner || job_.may_pass_max_cpus_per_node()) return std::nullopt;
    view_.steps.spend(partition_.kinds.size() / 8);
    Count fewest = kLargestCount;
    for (const NodeCount& entry : partition_.kinds) {
      if (!lacks_cpus_as_owner(job_, cluster_.kinds[entry.index])) return std::nullopt;
      fewest = std::min(fewest, cluster_.kinds[entry.index].cpus);
    }
    return never(Cause::CpusOfOwner, partition_.name, "cpu", partition_.max_cpus_per_node.value(),
                 fewest);
  }

  [[nodiscard]] std::optional<Finding> left_by_core_spec() const {
    const auto& spec = request_.core_spec;
    if (!job_.sets_core_spec() || request_.overcommit) return std::nullopt;
    view_.steps.spend(partition_.kinds.size() / 8);
    Count left = 0;
    for (const NodeCount& entry : partition_.kinds) {
      const NodeKind& kind = cluster_.kinds[entry.index];
      left = std::max(left, subtract(kind.cpus_with_specialised(),
                                     multiply(spec->count, spec->threads ? 1 : kind.threads)));
    }
    const Count nodes = std::min(request_.max_nodes.value_or(kLargestCount), partition_.nodes);
    Finding finding =
        never(Cause::CoreSpec, partition_.name, "cpu", multiply(left, nodes), request_.min_cpus);
    finding.name = spec->threads ? "--thread-spec" : "--core-spec";
    finding.nodes = nodes;
    const bool is_to_blame = request_.min_cpus <= multiply(partition_.most_cpus, nodes);
    return is_to_blame && finding.requested > finding.value ? std::optional(finding) : std::nullopt;
  }

  // --core-spec makes the job exclusive, so a default per CPU is paid for all of a node's CPUs.
  [[nodiscard]] std::optional<Finding> over_max_memory() const {
    if (!request_.core_spec || !cluster_.jobs_set_core_spec ||
        cluster_.behaviour.core_spec_passes_max_memory)
      return std::nullopt;
    Request exclusive = request_;
    exclusive.exclusive = true;
    return size_job(exclusive, resolution_, partition_, cluster_).over_max_memory;
  }

  // A node without tasks can be left with no core, and so with no GPU.
  [[nodiscard]] bool needs_a_task_beside_each_gpu() const {
    return (cluster_.behaviour.cpus_follow_tasks || request_.overcommit) &&
           job_.frees_cores_without_tasks() && job_.size.cpus_per_gpu == 0 &&
           !request_.enforces_binding;
  }

  // Whether Slurm is sure to queue such a job, and never to start it.
  [[nodiscard]] bool stalls_with_a_node_without_tasks() const {
    return !request_.limits_placement() && partition_.most_restricted_cores == 0 &&
           !job_.size.memory_added_cpus && job_.size.mincpus == job_.size.cpus_per_task;
  }

  [[nodiscard]] std::optional<OtherCause> too_few_tasks_for_min_nodes(
      const GresRequest& gres) const {
    if (!gres.is_gpu() || job_.nodes_beyond_tasks(job_.size.min_nodes) == 0 ||
        request_.overcommit || partition_.min_nodes < job_.size.min_nodes ||
        !needs_a_task_beside_each_gpu())
      return std::nullopt;
    return OtherCause{never(Cause::NodeWithoutTask, partition_.name, "node", job_.size.min_nodes,
                            *request_.tasks),
                      stalls_with_a_node_without_tasks()};
  }

  std::optional<OtherCause> too_few_tasks_for_gpus(const GresRequest& gres) {
    if (!gres.is_gpu() || gres.per_job == 0 || !request_.tasks || request_.min_nodes ||
        request_.tasks_per_node || request_.tasks_per_gpu)
      return std::nullopt;
    view_.steps.spend(partition_.kinds.size() / 8);
    Count most = 0;
    for (const NodeCount& entry : partition_.kinds)
      most = std::max(most, gres_on_node(cluster_.kinds[entry.index], gres.name, gres.type));
    Finding finding = never(Cause::NodesTooSmallTogether, partition_.name, gres.spelling,
                            multiply(*request_.tasks, most), gres.per_job);
    finding.nodes = *request_.tasks;
    if (finding.requested <= finding.value) return std::nullopt;
    if (!cluster_.behaviour.adds_nodes_for_gpus)
      return OtherCause{finding, stalls_for_gpus_of_one_node(job_, view_.steps)};
    if (!needs_a_task_beside_each_gpu()) return std::nullopt;
    return OtherCause{finding, stalls_with_a_node_without_tasks()};
  }

  // Beside --gpus and --ntasks-per-gpu, sbatch keeps --ntasks only as a number of CPUs. A job
  // with --nodes gets no more nodes than its --gpus, and on several Slurm may count all their GPUs.
  [[nodiscard]] std::optional<Finding> too_many_tasks_for_gpus(const GresRequest& gres) const {
    if (!request_.tasks_per_gpu || !gres.is_gpu() || gres.per_job == 0) return std::nullopt;
    // The CPUs of a whole node, or those that its GPUs bring, do not follow from its tasks.
    if (job_.size.whole_nodes || cpus_per_gpu(request_, partition_) > 0) return std::nullopt;
    const Count room = multiply(gres.per_job, *request_.tasks_per_gpu);
    const Count tasks = divide(request_.min_cpus, request_.cpus_per_task.value_or(1));
    const Count factor = std::max(gres.per_job > 1 ? partition_.most_gpus : 1,
                                  request_.max_nodes ? 1 : partition_.nodes);
    if (tasks <= multiply(room, factor)) return std::nullopt;
    return never(Cause::TasksPerGpu, partition_.name, "tasks", room, tasks);
  }

  std::optional<Finding> outgrows(std::string_view name, const std::vector<std::size_t>& reserved) {
    view_.steps.spend(reserved.size() / 8);
    Count nodes = 0;
    Count cpus = 0;
    for (const std::size_t node : reserved) {
      if (!partition_.members[node]) continue;
      const NodeKind& kind = cluster_.kind_of_node(node);
      ++nodes;
      cpus += kind.cpus_with_specialised();
    }
    // select/linear takes --ntasks-per-core at its word, and so may run a job on fewer CPUs.
    if (cluster_.select_linear && job_.size.tasks_per_core.limited()) cpus = kLargestCount;
    Finding finding =
        request_.min_nodes.value_or(1) > nodes
            ? never(Cause::ReservationSize, partition_.name, "node", nodes,
                    request_.min_nodes.value_or(1))
            : never(Cause::ReservationSize, partition_.name, "cpu", cpus, request_.min_cpus);
    finding.name = name;
    return finding.requested > finding.value ? std::optional(finding) : std::nullopt;
  }

  [[nodiscard]] std::optional<Finding> on_kind(const NodeKind& kind,
                                               const GresRequest& gres) const {
    const Count gpus = gres_on_node(kind, "gpu", {});
    if (is_shared_gres(gres.name) && !cluster_.shares_span_gpus && gpus > 0) {
      const Count of_one =
          std::max(kind.most_shares_of_a_gpu, divide_up(gres_on_node(kind, gres.name, {}), gpus));
      if (gres.per_node > of_one)
        return never(Cause::SharesOfOneGpu, partition_.name, gres.name, of_one, gres.per_node);
      // A whole node brings all its shards, and Slurm gives a job those of only one GPU.
      const Count all = gres_on_node(kind, gres.name, gres.type);
      if (job_.size.whole_nodes && !cluster_.select_linear && kind.most_shares_of_a_gpu > 0 &&
          of_one < all)
        return never(Cause::SharesOfWholeNode, partition_.name, gres.name, of_one, all);
    }
    if (!gres.is_gpu()) return std::nullopt;
    const bool binds_gpus =
        kind.most_gpus_of_a_socket > 0 && kind.most_cores_of_a_gpu <= kind.cores_per_socket;
    if (binds_gpus && gres.per_socket > kind.most_gpus_of_a_socket)
      return never(Cause::GpusPerSocket, partition_.name, "gres/gpu", kind.most_gpus_of_a_socket,
                   gres.per_socket);
    if (cluster_.one_task_per_core && gres.per_job > 0 && request_.max_nodes &&
        !request_.tasks_per_core) {
      const Count cpus =
          multiply(divide_up(gres.per_job, *request_.max_nodes), request_.cpus_per_gpu);
      if (cpus > kind.cores && cpus <= kind.cpus && !request_.exclusive)
        return never(Cause::CoresOfGpus, partition_.name, "cpu", kind.cores, cpus);
    }
    if (cluster_.one_task_per_core && request_.cpus_per_gpu > 0 && !request_.tasks_per_core &&
        !request_.overcommit && request_.tasks_per_node > kind.cores)
      return never(Cause::NodeTooSmall, partition_.name, kCores, kind.cores,
                   *request_.tasks_per_node);
    if (const Count cpus = cpus_for_all_gpus(job_, kind);
        !cluster_.select_linear && cpus > kind.cpus)
      return never(Cause::CpusOfAllGpus, partition_.name, "cpu", kind.cpus, cpus);
    const bool is_ignored = cluster_.behaviour.adds_up_gpus_of_other_nodes &&
                            request_.max_nodes == Count{1} && request_.required_nodes.empty();
    const Count of_job = is_ignored ? 0 : gres.per_job;
    // Slurm tests a whole node with the memory of all its GPUs.
    const Count on_a_node =
        request_.exclusive || partition_.unit == Unit::Node
            ? gres_on_node(kind, gres.name, gres.type)
            : std::max({gres.per_node, divide_up(of_job, request_.max_nodes.value_or(0)),
                        multiply(gres.per_task, request_.tasks_per_node.value_or(1))});
    const Count memory = multiply(on_a_node, partition_.default_memory_per_gpu);
    if (request_.memory && !cluster_.select_linear && partition_.counts_memory &&
        memory > kind.memory)
      return never(Cause::DefMemPerGpu, partition_.name, "mem", kind.memory, memory);
    return std::nullopt;
  }

  const Request& request_;
  const Resolution& resolution_;
  const Partition& partition_;
  UserView& view_;
  const Cluster& cluster_;
  const PartitionRequest job_;
  const GresRequest* gpus_;
  bool is_preferred_;
};

bool waits_for_a_limit(const Request& request, const Resolution& resolution,
                       const Partition& partition, UserView& view) {
  if (resolution.qos.empty()) return false;
  return waits_before_node_test(
      scheduling_limits(resolution, partition, view).second,
      request.time ? std::optional(request.time->clip(kEndlessMinutes)) : std::nullopt,
      view.cluster());
}

}  // namespace

bool has_gres(const NodeKind& kind, const GresRequest& wanted) {
  return std::ranges::any_of(kind.gres, [&](const Gres& gres) {
    return gres.name == wanted.name && (wanted.type.empty() || gres.type == wanted.type);
  });
}

std::optional<OtherCause> find_cause_in_nodes(const Request& request, const Resolution& resolution,
                                              const Partition& partition, UserView& view) {
  if (request.prefer.empty()) return NodeSearch(request, resolution, partition, view, false).run();
  // A job that is queued without a test of its --prefer can start without it.
  if (!tests_prefer(request, resolution, partition, view.cluster()) ||
      waits_for_a_limit(request, resolution, partition, view)) {
    Resolution indifferent = resolution;
    view.steps.spend((resolution.required_nodes.size() + resolution.excluded_nodes.size()) / 16);
    indifferent.feature_counts.required = {};
    return NodeSearch(request, indifferent, partition, view, false).run();
  }
  Request preferring = with_prefer_as_constraint(request);
  // In that test select/linear asks a node only for the memory of one CPU.
  if (const Memory memory = request.memory.value_or(partition.default_memory);
      view.cluster().select_linear && memory.per == Memory::Per::Cpu && memory.mib > 0)
    preferring.memory = {Memory::Per::Node, memory.mib};
  auto cause = NodeSearch(preferring, resolution, partition, view, true).run();
  if (cause && cause->finding.name == "--constraint") cause->finding.name = "--prefer";
  return cause;
}

}  // namespace sgate
