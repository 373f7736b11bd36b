#include "core/limits/resolve.hpp"

#include <numeric>

#include "core/limits/invalid_values.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr Count kResolveSteps = 10;

class Resolver {
 public:
  Resolver(const Request& request, UserView& view)
      : request_(request), view_(view), cluster_(view.cluster()) {}

  // The steps are in Slurm's order, so that the first invalid name is the one that Slurm reports.
  Resolution run() {
    result_.steps = &view_.steps;
    result_.reservations = request_.reservation.substr(0, kLongestName);
    result_.interactive = request_.interactive;
    result_.submitted = request_.submitted;
    result_.cores_are_reserved = view_.has_core_reservations();
    view_.steps.spend(kResolveSteps);
    result_.invalid_value = invalid_value(request_, cluster_);
    result_.left_to_slurm = request_.unreadable || result_.invalid_value ||
                            request_.beyond_model == Beyond::Verdict ||
                            cluster_.beyond_model == Beyond::Verdict || view_.is_federated();
    if (std::max({request_.account.size(), request_.partitions.size(), request_.qos.size(),
                  request_.reservation.size(), request_.constraint.size()}) > kLongestName) {
      result_.left_to_slurm = true;
      return result_;
    }
    if (count_array() && find_nodes() && find_partitions() && find_association() && find_qos()) {
      check_access();
    }
    count_features();
    result_.only_core_spec_is_unsure = sets_core_spec_ && !nodes_are_unsure_;
    nodes_are_unsure_ |= sets_core_spec_;
    result_.only_nodes_are_unsure = nodes_are_unsure_ && !result_.left_to_slurm;
    result_.left_to_slurm |= nodes_are_unsure_;
    return std::move(result_);
  }

 private:
  bool fail(const Finding& finding) {
    result_.invalid_name = finding;
    return false;
  }

  [[nodiscard]] std::string_view first_partition() const { return result_.partitions[0]->name; }

  // At submission Slurm tests a --prefer in place of the constraint. Its counts bring no nodes
  // where a node range or the partitions' MaxNodes rule them out.
  void count_features() {
    view_.steps.spend((request_.constraint.size() + request_.prefer.size()) / 4);
    const FeatureCounts constrained = feature_counts(request_.constraint);
    const FeatureCounts preferred = feature_counts(request_.prefer);
    const bool has_room = !request_.max_nodes && !cluster_.ignores_prefer_validation &&
                          std::ranges::any_of(result_.partitions, [&](const Partition* partition) {
                            return partition->max_nodes.allows(preferred.fewest_nodes);
                          });
    result_.feature_counts = {request_.prefer.empty() ? constrained
                              : has_room              ? preferred
                                                      : FeatureCounts(),
                              {constrained, preferred}};
  }

  bool count_array() {
    view_.steps.spend(request_.array.size() / 2);
    const auto size = read_array(request_.array, cluster_.max_array_size);
    result_.jobs = size ? size->tasks : std::max<Count>(cluster_.max_array_size, 1);
    if (!size) {
      result_.left_to_slurm = true;
    } else if (!request_.array.empty() && size->last_index >= cluster_.max_array_size) {
      return fail(never(Cause::ArrayIndex, {}, kJobs, cluster_.max_array_size, size->last_index));
    } else if (!request_.array.empty() && size->tasks > cluster_.max_array_tasks) {
      return fail(never(Cause::ArrayTasks, {}, kJobs, cluster_.max_array_tasks, size->tasks));
    } else if (size->tasks > 1 && size->tasks > cluster_.most_jobs()) {
      return fail(never(Cause::MaxJobCount, {}, kJobs, cluster_.most_jobs(), size->tasks));
    }
    return true;
  }

  bool find_nodes() {
    const auto read = [&](std::string_view hostlist, std::vector<std::size_t>& indices) {
      if (hostlist.empty()) return;
      auto found = view_.nodes(hostlist);
      if (found) indices = std::move(*found);
      result_.left_to_slurm |= !found;
      if (!found && result_.unknown_node.empty())
        result_.unknown_node = view_.unknown_node(hostlist);
    };
    read(request_.required_nodes, result_.required_nodes);
    read(request_.excluded_nodes, result_.excluded_nodes);
    auto& required = result_.required_nodes;
    result_.listed_nodes = required.size();
    if (request_.contiguous && !required.empty()) {
      // Slurm adds the nodes between the first and the last.
      const auto [first, last] = std::ranges::minmax(required);
      required.resize(last - first + 1);
      std::iota(required.begin(), required.end(), first);
    }
    auto& excluded = result_.excluded_nodes;
    view_.steps.spend((required.size() + excluded.size()) / 2);
    std::ranges::sort(excluded);
    for (const std::size_t node : result_.required_nodes) {
      result_.left_to_slurm |= std::binary_search(excluded.begin(), excluded.end(), node);
    }
    // A --nodelist that is longer than the node count is an error in some releases, and in others a
    // list to choose from.
    const Count listed = std::max<Count>(result_.required_nodes.size(), 1);
    const Count fewest = request_.min_nodes.value_or(listed);
    nodes_are_unsure_ |= fewest < listed;
    result_.left_to_slurm |= fewest > request_.max_nodes.value_or(fewest);
    result_.may_exclude_nodes =
        required.empty() || !cluster_.behaviour.forgets_exclude_with_nodelist;
    // A queued job that an update has given both lists keeps them.
    const bool is_forgotten =
        !result_.may_exclude_nodes && !excluded.empty() && request_.queued_in.empty();
    if (is_forgotten) excluded.clear();
    if (cluster_.behaviour.chooses_from_nodelist &&
        required.size() > request_.min_nodes.value_or(result_.listed_nodes)) {
      std::erase_if(required,
                    [&](std::size_t node) { return std::ranges::binary_search(excluded, node); });
      if (!is_forgotten) result_.chosen_from = required;
      required.clear();
      excluded.clear();
      result_.listed_nodes = request_.min_nodes.value_or(result_.listed_nodes);
      // Slurm turns the list into an exclusion of all other nodes, which the model covers.
      nodes_are_unsure_ = is_forgotten;
    } else {
      result_.listed_nodes = required.size();
    }
    return true;
  }

  // A partition that takes no jobs passes them to its Alternate.
  const Partition* open_partition(const Partition* partition) const {
    for (std::size_t hops = 0; partition != nullptr && hops <= cluster_.partitions.size(); ++hops) {
      if (partition->state_submit || has(split(request_.queued_in), partition->name))
        return partition;
      partition = cluster_.partition(partition->alternate);
    }
    return nullptr;
  }

  bool find_partitions() {
    std::string_view names = request_.partitions;
    if (!request_.reservation.empty()) {
      const auto reserved = view_.reservation_partition(request_.reservation);
      if (names.empty()) names = reserved.value_or("");
      // Slurm takes no partition from a list of reservations.
      (contains(request_.reservation, ",") ? nodes_are_unsure_ : result_.left_to_slurm) |=
          !reserved;
    }
    const auto take = [&](const Partition* partition) {
      partition = open_partition(partition);
      if (partition != nullptr && !has(result_.partitions, partition))
        result_.partitions.push_back(partition);
    };
    if (names.empty()) {
      if (cluster_.default_partition() == nullptr)
        return fail(never(Cause::NoDefaultPartition, {}));
      take(cluster_.default_partition());
    }
    for (const std::string_view name : split(names)) {
      view_.steps.spend(3 + cluster_.partitions.size() / 32);
      const Partition* const partition = cluster_.partition(name);
      if (partition == nullptr) return fail(never_by_name(Cause::UnknownPartition, {}, name));
      take(partition);
    }
    result_.lists_exclusive_partition = std::ranges::any_of(
        result_.partitions,
        [](const Partition* partition) { return partition->unit == Unit::Node; });
    result_.left_to_slurm |= result_.partitions.empty();
    if (result_.partitions.empty()) return false;
    result_.lowest_min_nodes =
        std::ranges::min(result_.partitions, {}, &Partition::min_nodes)->min_nodes;
    return true;
  }

  bool find_association() {
    result_.account = request_.account;
    if (!view_.has_accounting()) return true;
    if (result_.account.empty()) result_.account = view_.default_account();
    const Association* association = view_.association(result_.account, first_partition());
    if (association == nullptr && cluster_.enforces_associations) {
      return fail(never_by_name(Cause::NoAssociation, first_partition(), result_.account));
    }
    if (association == nullptr)
      association = view_.association(view_.default_account(), first_partition());
    if (association == nullptr) return true;

    result_.association = association;
    result_.account = association->account;
    for (std::size_t i = 1; i < result_.partitions.size(); ++i) {
      if (view_.association(result_.account, result_.partitions[i]->name) != association) {
        return fail(never(Cause::PartitionAssociations, first_partition(), {}, 1,
                          result_.partitions.size()));
      }
    }
    return true;
  }

  bool take_qos(std::string_view name) {
    const Qos* const qos = view_.qos(name, result_.account);
    if (cluster_.enforces_qos) {
      if (qos == nullptr) return fail(never_by_name(Cause::UnknownQos, first_partition(), name));
      if (result_.association != nullptr && !view_.permits(*result_.association, *qos)) {
        return fail(never_by_name(Cause::ForbiddenQos, first_partition(), qos->name));
      }
    }
    if (qos != nullptr && qos->requires_reservation && request_.reservation.empty()) {
      return fail(never_by_name(Cause::QosNeedsReservation, first_partition(), qos->name));
    }
    if (qos != nullptr && !has(result_.qos, qos)) result_.qos.push_back(qos);
    return true;
  }

  bool find_qos() {
    if (view_.has_accounting()) {
      if (cluster_.behaviour.qos_lists && contains(request_.qos, ",")) {
        for (const std::string_view name : split(request_.qos)) {
          if (!take_qos(name)) return false;
        }
        std::ranges::stable_sort(
            result_.qos, [](const Qos* a, const Qos* b) { return a->priority > b->priority; });
      } else if (!take_qos(request_.qos.empty() ? view_.default_qos(result_.association)
                                                : request_.qos)) {
        return false;
      }
    }
    if (result_.qos.empty()) result_.qos.push_back(nullptr);
    return true;
  }

  void check_access() {
    // What a job is counted with specialised cores of its own is modelled only as far as caps need.
    sets_core_spec_ = request_.core_spec && cluster_.jobs_set_core_spec;
    for (const Partition* partition : result_.partitions) {
      result_.left_to_slurm |= partition->root_only || (!partition->allow_groups.empty() &&
                                                        !view_.in_allowed_group(*partition));
      const Qos* const qos = !partition->qos.empty() && view_.has_accounting()
                                 ? view_.qos(partition->qos, result_.account)
                                 : nullptr;
      result_.left_to_slurm |= partition->beyond_model == Beyond::Verdict ||
                               (qos != nullptr && qos->beyond_model == Beyond::Verdict);
    }
    for (const Qos* qos : result_.qos)
      result_.left_to_slurm |= qos != nullptr && qos->beyond_model == Beyond::Verdict;
    for (const GresRequest& gres : request_.gres)
      result_.left_to_slurm |= !has(cluster_.gres_names, gres.name);
    for (const LicenseRequest& license : request_.licenses)
      result_.left_to_slurm |= !view_.licenses(license.name);
  }

  const Request& request_;
  UserView& view_;
  const Cluster& cluster_;
  Resolution result_;
  bool nodes_are_unsure_ = false, sets_core_spec_ = false;
};

}  // namespace

Count requested_cpus(const Request& request, const Resolution& resolution) {
  return std::max<Count>(request.min_cpus, resolution.listed_nodes);
}

Resolution resolve(const Request& request, UserView& view) { return Resolver(request, view).run(); }

}  // namespace sgate
