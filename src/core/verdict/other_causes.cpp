#include "core/verdict/other_causes.hpp"

#include <set>

#include "core/allocation/estimator.hpp"
#include "core/allocation/node_fit.hpp"
#include "core/limits/partition_limits.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/node_test.hpp"

namespace sgate {
namespace {

// Slurm tells letter case apart here: gpu:h800 is not gpu:H800.
bool has_type(const NodeKind& kind, const GresRequest& wanted) {
  return std::ranges::any_of(kind.gres, [&](const Gres& gres) {
    return gres.name == wanted.name && (wanted.type.empty() || gres.type == wanted.type);
  });
}

class CauseSearch {
 public:
  CauseSearch(const Request& request, const Resolution& resolution, UserView& view)
      : request_(request), resolution_(resolution), view_(view), cluster_(view.cluster()) {}

  // Whether Slurm would queue the job despite the cause that run() found, and never start it.
  [[nodiscard]] bool slurm_queues() const { return slurm_queues_; }

  std::optional<Finding> run() {
    if (view_.is_federated() || request_.unreadable || resolution_.partitions.empty())
      return std::nullopt;
    if (auto finding = unknown_name()) return finding;
    if (auto finding = reservation()) return finding;
    if (auto finding = closed_partition_in_list()) return finding;
    // One partition without a cause is enough for the job.
    std::optional<Finding> first;
    slurm_queues_ = true;
    for (const Partition* partition : resolution_.partitions) {
      const auto finding = in_partition(*partition);
      if (!finding) return std::nullopt;
      if (!first) first = finding;
      slurm_queues_ &= finding->cause == Cause::SharesOfOneGpu && knows_shares_;
    }
    return first;
  }

 private:
  std::optional<Finding> unknown_name() {
    if (!resolution_.unknown_nodes.empty())
      return never_by_name(Cause::UnknownNode, {}, resolution_.unknown_nodes);
    if (std::ranges::any_of(resolution_.required_nodes, [&](std::size_t node) {
          return std::ranges::binary_search(resolution_.excluded_nodes, node);
        }))
      return never_by_name(Cause::ExcludedNode, {}, request_.required_nodes);
    for (const LicenseRequest& license : request_.licenses) {
      if (!view_.licenses(license.name) && !has(view_.license_names(), license.name))
        return never_by_name(Cause::UnknownLicense, {}, license.name);
    }
    for (const GresRequest& gres : request_.gres) {
      view_.steps.spend(gres.type.empty() ? 0 : cluster_.kinds.size() / 8);
      if (!has(cluster_.gres_names, gres.name) ||
          (!gres.type.empty() && !cluster_.dynamic_nodes &&
           std::ranges::none_of(cluster_.kinds,
                                [&](const NodeKind& kind) { return has_type(kind, gres); })))
        return never_by_name(Cause::UnknownGres, {}, gres.spelling);
    }
    view_.steps.spend(request_.constraint.size() * cluster_.feature_sets.size() / 32);
    const std::string_view feature =
        cluster_.dynamic_nodes ? "" : unknown_feature(request_.constraint, cluster_.feature_sets);
    if (!feature.empty()) return never_by_name(Cause::UnknownFeature, {}, feature);
    return std::nullopt;
  }

  std::optional<Finding> reservation() {
    for (const std::string_view name : split(request_.reservation)) {
      view_.steps.spend(8);
      if (!view_.reservation_partition(name))
        return never_by_name(Cause::UnknownReservation, {}, name);
      if (view_.is_kept_out_of(name, resolution_.account))
        return never_by_name(Cause::ReservationAccess, {}, name);
    }
    return std::nullopt;
  }

  bool is_closed(const Partition& partition) {
    return !partition.allow_groups.empty() &&
           view_.is_outside_allowed_groups(partition, request_.gid);
  }

  // One closed partition can spoil a list. If Slurm 22.05 stops at the first of the list, it gives
  // a job without --nodes an endless node count.
  std::optional<Finding> closed_partition_in_list() {
    const auto& partitions = resolution_.partitions;
    const auto closed =
        std::ranges::find_if(partitions, [&](const Partition* one) { return is_closed(*one); });
    if (partitions.size() < 2 || closed == partitions.end()) return std::nullopt;
    const bool stops = !cluster_.behaviour.skips_closed_partitions;
    const PartitionEnforcement enforcement = cluster_.partition_enforcement;
    slurm_queues_ = stops && enforcement == PartitionEnforcement::No &&
                    closed == partitions.begin() && !request_.min_nodes && !request_.max_nodes;
    if (slurm_queues_ || enforcement == PartitionEnforcement::All ||
        (stops && enforcement == PartitionEnforcement::Any))
      return never(Cause::PartitionGroups, (*closed)->name);
    return std::nullopt;
  }

  std::optional<Finding> missing_gres(const Partition& partition) {
    for (const GresRequest& gres : request_.gres) {
      view_.steps.spend(partition.kinds.size() / 8);
      if (std::ranges::none_of(partition.kinds, [&](const NodeCount& entry) {
            return has_type(cluster_.kinds[entry.index], gres);
          }))
        return never_by_name(Cause::UnknownGres, partition.name, gres.spelling);
    }
    return std::nullopt;
  }

  std::optional<Finding> spans_trees(const Partition& partition) {
    const auto& trees = cluster_.tree_of_node;
    const auto& required = resolution_.required_nodes;
    if (trees.empty()) return std::nullopt;
    if (std::ranges::any_of(required,
                            [&](std::size_t node) { return trees[node] != trees[required[0]]; }))
      return never_by_name(Cause::Topology, partition.name, request_.required_nodes);
    if (request_.min_nodes > partition.most_nodes_in_a_tree)
      return never(Cause::Topology, partition.name, "node", partition.most_nodes_in_a_tree,
                   *request_.min_nodes);
    if (request_.min_cpus > partition.most_cpus_in_a_tree)
      return never(Cause::Topology, partition.name, "cpu", partition.most_cpus_in_a_tree,
                   request_.min_cpus);
    return std::nullopt;
  }

  // A verdict leaves --core-spec, --contiguous and feature counts to Slurm. The bounds for site
  // rules cover them. Nor does a verdict look at the nodes of a reservation, which can change.
  std::optional<Finding> without_nodes(const Partition& partition, const Resolution& resolution) {
    const bool is_covered =
        resolution.can_explain_submission
            ? request_.core_spec || request_.contiguous || !request_.reservation.empty()
            : !resolution.left_to_slurm && !request_.reservation.empty();
    if (resolution.feature_counts.required.fewest_nodes == 0 && !is_covered) return std::nullopt;
    const AllocationEstimator estimator(
        {.request = request_,
         .partition = partition,
         .cluster = cluster_,
         .size = size_job(request_, resolution, partition, cluster_),
         .for_site_rule = true},
        resolution);
    return estimator.node_sets().empty() ? std::optional(estimator.obstacle()) : std::nullopt;
  }

  // Looks among the nodes that the resolution does not exclude.
  std::optional<Finding> among_nodes(const Partition& partition, const Resolution& resolution) {
    if (auto finding = too_few_with_feature(partition, resolution)) return finding;
    if (auto finding = without_nodes(partition, resolution)) return finding;
    if (auto finding = without_matching_nodes(request_, resolution, partition, cluster_))
      return finding;
    return without_preferred_nodes(request_, resolution, partition, cluster_);
  }

  std::optional<Finding> in_reservation(const Partition& partition) {
    const auto reserved =
        request_.reservation.empty() ? std::nullopt : view_.reserved_nodes(request_.reservation);
    if (!reserved) return std::nullopt;
    if (auto finding = outgrows(*reserved, partition)) return finding;
    std::optional<Finding> finding =
        std::ranges::includes(*reserved, resolution_.required_nodes)
            ? among_nodes(partition, confined_to(*reserved, partition, resolution_))
            : never_by_name(Cause::NodesOutsideReservation, partition.name,
                            request_.required_nodes);
    if (finding) finding->reservation = request_.reservation;
    return finding;
  }

  // --core-spec makes the job exclusive, so a default per CPU is paid for all of a node's CPUs.
  [[nodiscard]] std::optional<Finding> over_max_memory(const Partition& partition) const {
    if (!request_.core_spec || !cluster_.jobs_set_core_spec) return std::nullopt;
    Request exclusive = request_;
    exclusive.exclusive = true;
    return size_job(exclusive, resolution_, partition, cluster_).over_max_memory;
  }

  std::optional<Finding> in_partition(const Partition& partition) {
    if (is_closed(partition)) return never(Cause::PartitionGroups, partition.name);
    if (!cluster_.hardware_is_fixed(partition)) return std::nullopt;
    if (auto finding = missing_gres(partition)) return finding;
    if (auto finding = spans_trees(partition)) return finding;
    if (auto finding = over_max_memory(partition)) return finding;
    if (auto finding = among_nodes(partition, resolution_)) return finding;
    if (auto finding = in_reservation(partition)) return finding;
    if (request_.gres.size() != 1) return std::nullopt;
    if (auto finding = too_few_tasks_for_gpus(partition)) return finding;
    view_.steps.spend(partition.kinds.size());
    std::optional<Finding> closest;
    for (const NodeCount& entry : partition.kinds) {
      const NodeKind& kind = cluster_.kinds[entry.index];
      const GresRequest& gres = request_.gres[0];
      if (gres_on_node(kind, gres.name, gres.type) < std::max<Count>(gres.per_node, 1)) continue;
      knows_shares_ &= kind.most_shares_of_a_gpu > 0;
      const auto finding = on_kind(partition, kind, gres);
      if (!finding) return std::nullopt;
      if (!closest || finding->value > closest->value) closest = finding;
    }
    return closest;
  }

  // Slurm first picks nodes for each counted term, as if the term were the whole job.
  Count nodes_for(const CountedTerm& term, const Partition& partition, Resolution resolution) {
    Request part = request_;
    part.constraint = term.features;
    part.prefer = {};
    resolution.required_nodes.clear();
    Count nodes = 0;
    for (const NodeFit& fit :
         choose_nodes({part, partition, cluster_, size_job(part, resolution, partition, cluster_)},
                      resolution)
             .fits)
      nodes += fit.available;
    return nodes;
  }

  std::optional<Finding> too_few_with_feature(const Partition& partition,
                                              const Resolution& resolution) {
    const std::string_view tested =
        request_.prefer.empty() || request_.held ? request_.binding_constraint() : request_.prefer;
    const Count fewest = feature_counts(tested).fewest_nodes;
    if (fewest == 0) return std::nullopt;
    for (const CountedTerm& term : counted_terms(tested)) {
      view_.steps.spend(8 +
                        (resolution.required_nodes.size() + resolution.excluded_nodes.size()) / 16);
      Finding finding = never(Cause::FeatureCount, partition.name, "node",
                              nodes_for(term, partition, resolution), term.nodes);
      finding.name = term.features;
      if (finding.requested > finding.value) return finding;
    }
    const Count most =
        top_of_node_range(request_, partition, cluster_).value_or(partition.max_nodes.value());
    if (fewest > most) return never(Cause::FeatureCount, partition.name, "node", most, fewest);
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Finding> too_few_tasks_for_gpus(const Partition& partition) const {
    const GresRequest& gres = request_.gres[0];
    if (cluster_.behaviour.adds_nodes_for_gpus || !gres.is_gpu() || !request_.tasks ||
        request_.min_nodes || request_.tasks_per_node || request_.tasks_per_gpu)
      return std::nullopt;
    Finding finding = never(Cause::NodesTooSmallTogether, partition.name, gres.spelling,
                            multiply(*request_.tasks, partition.most_gpus), gres.per_job);
    finding.nodes = *request_.tasks;
    return finding.requested > finding.value ? std::optional(finding) : std::nullopt;
  }

  std::optional<Finding> outgrows(const std::vector<std::size_t>& reserved,
                                  const Partition& partition) {
    view_.steps.spend(reserved.size() / 8);
    Count nodes = 0;
    Count cpus = 0;
    for (const std::size_t node : reserved) {
      if (!partition.members[node]) continue;
      const NodeKind& kind = cluster_.kind_of_node(node);
      ++nodes;
      cpus += kind.cores_with_specialised() * kind.threads;
    }
    Finding finding =
        request_.min_nodes.value_or(1) > nodes
            ? never(Cause::ReservationSize, partition.name, "node", nodes,
                    request_.min_nodes.value_or(1))
            : never(Cause::ReservationSize, partition.name, "cpu", cpus, request_.min_cpus);
    finding.name = request_.reservation;
    return finding.requested > finding.value ? std::optional(finding) : std::nullopt;
  }

  [[nodiscard]] std::optional<Finding> on_kind(const Partition& partition, const NodeKind& kind,
                                               const GresRequest& gres) const {
    const Count gpus = gres_on_node(kind, "gpu", {});
    if (is_shared_gres(gres.name) && !cluster_.shares_span_gpus && gpus > 0) {
      const Count of_one =
          std::max(kind.most_shares_of_a_gpu, divide_up(gres_on_node(kind, gres.name, {}), gpus));
      if (gres.per_node > of_one)
        return never(Cause::SharesOfOneGpu, partition.name, gres.name, of_one, gres.per_node);
    }
    if (!gres.is_gpu()) return std::nullopt;
    const bool binds_gpus =
        kind.most_gpus_of_a_socket > 0 && kind.most_cores_of_a_gpu <= kind.cores_per_socket;
    if (binds_gpus && gres.per_socket > kind.most_gpus_of_a_socket)
      return never(Cause::GpusPerSocket, partition.name, "gres/gpu", kind.most_gpus_of_a_socket,
                   gres.per_socket);
    if (cluster_.one_task_per_core && gres.per_job > 0 && request_.max_nodes &&
        !request_.tasks_per_core) {
      const Count cpus =
          multiply(divide_up(gres.per_job, *request_.max_nodes), request_.cpus_per_gpu);
      if (cpus > kind.cores && cpus <= kind.cpus && !request_.exclusive)
        return never(Cause::CoresOfGpus, partition.name, "cpu", kind.cores, cpus);
    }
    const Count cpus = multiply(
        request_.cpus_per_task.value_or(1),
        request_.tasks_per_node.value_or(
            request_.max_nodes ? divide_up(request_.tasks.value_or(1), *request_.max_nodes) : 1));
    const Count bound = multiply(gres.per_node, kind.most_cores_of_a_gpu * kind.threads);
    if (request_.enforces_binding && !request_.overcommit && bound > 0 && cpus > bound) {
      Finding finding = never(Cause::BoundCores, partition.name, "cpu", bound, cpus);
      finding.used = kind.most_cores_of_a_gpu;
      return finding;
    }
    const Count memory = multiply(gres.per_node, partition.default_memory_per_gpu);
    if (request_.memory && partition.counts_memory && memory > kind.memory)
      return never(Cause::DefMemPerGpu, partition.name, "mem", kind.memory, memory);
    return std::nullopt;
  }

  const Request& request_;
  const Resolution& resolution_;
  UserView& view_;
  const Cluster& cluster_;
  bool slurm_queues_ = false;
  bool knows_shares_ = true;  // of each GPU, on every kind that was looked at
};

}  // namespace

std::optional<OtherCause> find_other_cause(const Request& request, const Resolution& resolution,
                                           UserView& view) {
  std::optional<OtherCause> cause;
  view.steps.attempt(Work::Verdict, [&] {
    CauseSearch search(request, resolution, view);
    if (const auto finding = search.run()) cause = {*finding, search.slurm_queues()};
  });
  return cause;
}

std::vector<std::string> valid_names(const Finding& finding, UserView& view) {
  const Cluster& cluster = view.cluster();
  std::set<std::string> names;
  const auto take = [&](const auto& list) {
    view.steps.spend(1 + list.size());
    for (const auto& name : list) names.emplace(name);
  };
  if (finding.cause == Cause::UnknownLicense) take(view.license_names());
  if (finding.cause == Cause::UnknownReservation || finding.cause == Cause::ReservationAccess)
    take(view.usable_reservations());
  if (!view.visibility().nodes) return {names.begin(), names.end()};
  if (finding.cause == Cause::UnknownNode) take(view.node_ranges());
  for (std::size_t set = 0;
       finding.cause == Cause::UnknownFeature && set < cluster.feature_sets.size(); ++set)
    take(cluster.feature_sets[set]);
  const auto take_gres = [&](const NodeKind& kind) {
    view.steps.spend(1);
    for (const Gres& gres : kind.gres)
      names.insert(gres.type.empty() ? gres.name : gres.name + ':' + gres.type);
  };
  if (finding.cause == Cause::UnknownGres && finding.partition.empty()) {
    std::ranges::for_each(cluster.kinds, take_gres);
  } else if (finding.cause == Cause::UnknownGres) {
    for (const NodeCount& entry : cluster.partition(finding.partition)->kinds)
      take_gres(cluster.kinds[entry.index]);
  }
  return {names.begin(), names.end()};
}

}  // namespace sgate
