#include "core/verdict/other_causes.hpp"

#include <set>

#include "core/allocation/job_size.hpp"
#include "core/limits/partition_limits.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/dependency.hpp"
#include "core/verdict/node_causes.hpp"
#include "core/verdict/submit_check.hpp"

namespace sgate {
namespace {

class CauseSearch {
 public:
  CauseSearch(const Request& request, const Resolution& resolution, UserView& view)
      : request_(request), resolution_(resolution), view_(view), cluster_(view.cluster()) {}

  // Whether Slurm would queue the job despite the cause that run() found, and never start it.
  [[nodiscard]] bool slurm_queues() const { return slurm_queues_; }

  bool has_invalid_name() {
    const auto is_barred = [&](const Partition* one) { return one->root_only || is_closed(*one); };
    return request_.unreadable || resolution_.invalid_value || unknown_name() || reservation() ||
           std::ranges::any_of(resolution_.partitions, is_barred);
  }

  std::optional<Finding> run() {
    if (view_.is_federated()) return std::nullopt;
    if (resolution_.invalid_value) return resolution_.invalid_value;
    if (request_.unreadable || resolution_.partitions.empty()) return std::nullopt;
    if (auto finding = time_min_above_time()) return finding;
    if (auto finding = refused_for_deadline()) return finding;
    if (!cluster_.has_cons_tres() && needs_cons_tres())
      return never_by_name(Cause::GresNeedsConsTres, {},
                           cluster_.select_linear ? "select/linear" : "select/cons_res");
    if (!request_.refused_tres.empty())
      return never_by_name(Cause::TresSpelling, {}, request_.refused_tres);
    if (auto finding = unknown_name()) return finding;
    if (auto finding = batch_feature()) return finding;
    if (auto finding = faulty_dependency(request_.dependency, view_)) return finding;
    if (auto finding = contiguous_nodes()) return finding;
    if (auto finding = fewer_gres_than_nodes()) return finding;
    if (auto finding = reservation()) return finding;
    if (auto finding = closed_partition_in_list()) return finding;
    if (auto finding = limit_in_list()) return finding;
    // One partition without a cause is enough for the job.
    std::optional<Finding> first;
    slurm_queues_ = true;
    for (const Partition* partition : resolution_.partitions) {
      const auto cause = cause_in(*partition);
      if (!cause) return std::nullopt;
      if (!first) first = cause->finding;
      slurm_queues_ &= cause->slurm_queues;
    }
    return first;
  }

 private:
  std::optional<OtherCause> cause_in(const Partition& partition) {
    if (is_closed(partition)) return OtherCause{never(Cause::PartitionGroups, partition.name)};
    // For other jobs the verdict has covered these limits.
    if (resolution_.only_nodes_are_unsure || (may_be_shortened() && !resolution_.left_to_slurm)) {
      if (const auto finding = over_partition_limit(partition)) return OtherCause{*finding};
    }
    return find_cause_in_nodes(request_, resolution_, partition, view_);
  }

  // Backfill could start such a job with less time, but the check at submission goes by its full
  // time. Slurm gives a job with --deadline and no time limit a --time-min of one minute.
  [[nodiscard]] bool may_be_shortened() const {
    return resolution_.partitions.size() == 1 &&
           (request_.time_min || (request_.deadline != 0 && !request_.time));
  }

  // Under EnforcePartLimits Slurm checks a partition's limits a second time, when the job has got
  // its defaults, such as the DefaultTime of the first partition of its list.
  std::optional<Finding> over_partition_limit(const Partition& partition) {
    if (cluster_.partition_enforcement == PartitionEnforcement::No || request_.held ||
        !partition.state_sched || resolution_.qos.size() != 1)
      return std::nullopt;
    if (!time_)
      time_ =
          request_.time ? request_.time : check_submission(request_, resolution_, view_, {}).time;
    view_.steps.spend(6);
    PartitionCheckInput input{.min_nodes = lowest_node_count(request_, resolution_, cluster_),
                              .max_nodes = top_of_node_range(request_, partition, cluster_),
                              .minutes = may_be_shortened() ? std::nullopt : request_.time_min};
    if (!input.minutes && *time_) input.minutes = (*time_)->clip(kEndlessMinutes);
    const Route route = route_through(view_, partition, resolution_.association, resolution_.qos[0],
                                      resolution_.account);
    const Findings findings = check_partition(request_, resolution_, route, input, cluster_);
    if (!findings.empty()) return findings[0];
    return size_job(request_, resolution_, partition, cluster_).over_max_memory;
  }

  // Under EnforcePartLimits=ALL a batch job is refused for any one partition of its list. An
  // interactive job may start in another partition before Slurm gets to that one.
  std::optional<Finding> limit_in_list() {
    if (cluster_.partition_enforcement != PartitionEnforcement::All || request_.interactive ||
        resolution_.partitions.size() < 2 ||
        (resolution_.left_to_slurm && !resolution_.only_nodes_are_unsure))
      return std::nullopt;
    for (const Partition* partition : resolution_.partitions) {
      if (auto finding = over_partition_limit(*partition)) return finding;
    }
    return std::nullopt;
  }

  // A job without --time has the DefaultTime of its first partition. Where there is none, Slurm
  // holds its --time-min against the longest MaxTime, and against a time just short of UNLIMITED.
  [[nodiscard]] std::optional<Finding> time_min_above_time() const {
    if (!request_.time_min || resolution_.any_qos_has(&Qos::partition_time_limit))
      return std::nullopt;
    // For a job that names no time, a MaxTime below its --time-min is the cause to name.
    const auto allows_it = [&](const Partition* one) {
      return one->max_time.allows(*request_.time_min);
    };
    if (!request_.time && std::ranges::none_of(resolution_.partitions, allows_it))
      return std::nullopt;
    Count minutes = 0;
    for (const Partition* partition : resolution_.partitions)
      minutes = std::max(minutes, partition->max_time.clip(kEndlessMinutes));
    if (const auto time = request_.time ? request_.time : resolution_.partitions[0]->default_time)
      minutes = time->value();
    if (*request_.time_min <= minutes) return std::nullopt;
    return never(Cause::TimeMin, {}, {}, minutes, *request_.time_min);
  }

  // Older releases queue such a job, unless it has a --time-min, and cancel it later.
  [[nodiscard]] std::optional<Finding> refused_for_deadline() const {
    if (!request_.time_min && !cluster_.behaviour.holds_time_against_deadline) return std::nullopt;
    return missed_deadline(request_, resolution_, cluster_,
                           request_.submitted != 0 ? request_.submitted : std::time(nullptr));
  }

  [[nodiscard]] bool needs_cons_tres() const {
    if (cluster_.behaviour.linear_ignores_gres_options)
      return std::ranges::any_of(request_.gres,
                                 [](const GresRequest& gres) { return gres.per_task > 0; });
    return request_.cpus_per_gpu > 0 || request_.memory_per_gpu > 0 ||
           std::ranges::any_of(request_.gres, [&](const GresRequest& gres) {
             // With --ntasks-per-gpu the count per job may be one that sgate has derived.
             return (gres.per_job > 0 && !request_.tasks_per_gpu) || gres.per_socket > 0 ||
                    gres.per_task > 0;
           });
  }

  [[nodiscard]] std::optional<Finding> contiguous_nodes() const {
    const Count nodes = resolution_.required_nodes.size();
    if (!request_.contiguous || nodes <= request_.max_nodes.value_or(nodes)) return std::nullopt;
    Finding finding = never(Cause::ContiguousNodes, {}, "node", *request_.max_nodes, nodes);
    finding.name = request_.required_nodes;
    return finding;
  }

  std::optional<Finding> unknown_name() {
    if (!resolution_.unknown_node.empty())
      return never_by_name(Cause::UnknownNode, {}, resolution_.unknown_node);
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
                                [&](const NodeKind& kind) { return has_gres(kind, gres); })))
        return never_by_name(Cause::UnknownGres, {}, gres.spelling);
    }
    view_.steps.spend(request_.constraint.size() * cluster_.feature_sets.size() / 32);
    const std::string_view feature =
        cluster_.validates_features() ? unknown_feature(request_.constraint, cluster_.feature_sets)
                                      : "";
    if (!feature.empty()) return never_by_name(Cause::UnknownFeature, {}, feature);
    return std::nullopt;
  }

  // Slurm looks for the features of --batch in both --constraint and --prefer. Of alternatives, as
  // in --batch=a|b, it needs only the first to be named.
  [[nodiscard]] std::optional<Finding> batch_feature() const {
    const std::string_view batch = request_.batch_features.substr(0, kLongestName);
    for (const std::string_view feature : split(batch, "&|")) {
      view_.steps.spend(1 + (request_.constraint.size() + request_.prefer.size()) / 4);
      const auto lacks = [&](std::string_view text) { return !names_feature(text, feature); };
      if (request_.prefer.empty() && !request_.prefers_nothing
              ? lacks(request_.constraint)
              : lacks(request_.prefer) ||
                    (!request_.constraint.empty() && lacks(request_.constraint)))
        return never_by_name(Cause::BatchFeature, {}, feature);
      if (contains(batch, "|")) break;
    }
    return std::nullopt;
  }

  // sbatch checks this for --nodes, but not for a node count that comes from elsewhere.
  [[nodiscard]] std::optional<Finding> fewer_gres_than_nodes() const {
    const Count nodes = lowest_node_count(request_, resolution_, cluster_);
    for (const GresRequest& gres : request_.gres) {
      const Count total =
          gres.per_task > 0 && request_.tasks ? gres_total(gres, request_, 1) : gres.per_job;
      if (total == 0 || total >= nodes) continue;
      Finding finding = never(Cause::FewerGresThanNodes, {}, gres.spelling, nodes, total);
      finding.nodes = nodes;
      return finding;
    }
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

  const Request& request_;
  const Resolution& resolution_;
  UserView& view_;
  const Cluster& cluster_;
  bool slurm_queues_ = false;
  std::optional<std::optional<MaybeUnlimited>> time_;  // once known: the limit that Slurm sets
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

bool has_invalid_name(const Request& request, const Resolution& resolution, UserView& view) {
  bool is_invalid = true;
  view.steps.attempt(Work::Verdict, [&] {
    is_invalid = CauseSearch(request, resolution, view).has_invalid_name();
  });
  return is_invalid;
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
