#include "core/verdict/judge.hpp"

#include <tuple>

#include "core/model/constraint.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/other_causes.hpp"
#include "core/verdict/submit_check.hpp"
#include "core/verdict/topology_causes.hpp"

namespace sgate {
namespace {

// When all partitions of a list fail, Slurm reports the one that got furthest in its checks.
int progress(ErrorCode code) {
  if (code == ErrorCode::NodeConfiguration) return 2;
  return code == ErrorCode::PartitionConfiguration ? 1 : 0;
}

// Whether Slurm tries an exclusive partition first, and then keeps the job exclusive in the others.
bool stays_exclusive(const Resolution& resolution, const Cluster& cluster) {
  const auto& partitions = resolution.partitions;
  return !cluster.behaviour.tries_partitions_apart && partitions.size() > 1 &&
         partitions[0]->unit == Unit::Node &&
         std::ranges::all_of(partitions, [&](const Partition* other) {
           return other->priority_tier <= partitions[0]->priority_tier;
         });
}

void leave_to_slurm(Judgement& result) {
  result = {.resolution = std::move(result.resolution), .left_to_slurm = true};
}

// One route that can start is enough. If none can, each one's findings are kept.
void judge_routes(Judgement& result, const Request& request, UserView& view,
                  const ScheduleCheckOptions& options) {
  const Resolution& resolution = result.resolution;
  Findings all;
  std::optional<Refusal> refusal;
  bool slurm_refuses_all = true;
  bool slurm_refuses_any = false;
  bool a_partition_refuses = false;
  bool tests_all = true;
  std::optional<Request> made_exclusive;
  bool may_start = false;
  for (const Qos* qos : resolution.qos) {
    for (const Partition* partition : resolution.partitions) {
      if (result.route_result && result.route_result->findings.empty() &&
          options.question != Question::SureToStart)
        break;
      const Route route =
          route_through(view, *partition, resolution.association, qos, resolution.account);
      RouteResult route_result = check_schedule(made_exclusive ? *made_exclusive : request,
                                                resolution, route, view, options);
      // Submitted while a limit on running jobs is full, the same job may never be made exclusive.
      // So it is only explained, like one that Slurm is expected to refuse.
      may_start =
          may_start || (made_exclusive && worst(route_result.findings) == Verdict::Never &&
                        worst(check_schedule(request, resolution, route, view, options).findings) !=
                            Verdict::Never);
      if (partition == resolution.partitions[0] && route_result.tries_nodes &&
          stays_exclusive(resolution, view.cluster()))
        made_exclusive.emplace(request).exclusive = true;
      view.steps.spend(route_result.findings.size() * all.size() / 4);
      for (const Finding& finding : route_result.findings) add_finding(all, finding);
      slurm_refuses_all &= route_result.slurm_refuses || route_result.is_passed_over;
      slurm_refuses_any |= route_result.slurm_refuses;
      a_partition_refuses |= route_result.slurm_refuses &&
                             route_result.refusal.code == ErrorCode::PartitionConfiguration;
      tests_all &= route_result.slurm_refuses || route_result.tests_nodes;
      const bool says_more = refusal && route_result.refusal.code == refusal->code &&
                             refusal->code == ErrorCode::NodeConfiguration &&
                             !route_result.refusal.slurm_line.empty();
      if (!refusal || says_more || progress(route_result.refusal.code) > progress(refusal->code))
        refusal = route_result.refusal;
      // A failed try in one partition can leave figures in the job's record that stop it in the
      // next. So a fix must pass in every route, and keeps the worst result where a verdict keeps
      // the best.
      const Verdict so_far =
          result.route_result ? worst(result.route_result->findings) : Verdict::Ok;
      if (!result.route_result ||
          (options.question == Question::SureToStart ? worst(route_result.findings) > so_far
                                                     : worst(route_result.findings) < so_far))
        result.route_result = std::move(route_result);
    }
  }
  result.verdict = worst(result.route_result->findings);
  result.findings =
      result.verdict == Verdict::Never ? std::move(all) : result.route_result->findings;
  if (result.verdict == Verdict::Never) result.refusal = refusal;
  // Even under EnforcePartLimits=ALL, Slurm queues a job for which one partition has nodes.
  const bool needs_all = view.cluster().partition_enforcement == PartitionEnforcement::All;
  result.slurm_refuses =
      result.verdict == Verdict::Never &&
      ((slurm_refuses_all && slurm_refuses_any) || (needs_all && a_partition_refuses) || may_start);
  result.slurm_tests_nodes = tests_all;
  if (resolution.routes() == 1) result.het_usage = result.route_result->het_usage;
}

// A job on more nodes than it has tasks gets whatever CPUs and GRES Slurm finds there, which the
// estimator covers only if the job takes them whole.
bool outgrows_its_tasks(const Request& request, const Judgement& result, const Cluster& cluster) {
  if (!cluster.behaviour.more_nodes_than_tasks || !request.tasks || !result.route_result ||
      !result.route_result->allocation || result.route_result->allocation->nodes <= *request.tasks)
    return false;
  const RouteResult& route = *result.route_result;
  const bool is_only_way = !route.has_other_node_sets && result.resolution.routes() == 1;
  const auto holds_anyway = [&](const Finding& finding) {
    const bool at_any_size = finding.resource == kTime || finding.resource.empty() ||
                             finding.cause == Cause::MaxMemPerNode ||
                             (finding.resource == "node" && !finding.has_scope(Scope::Minimum) &&
                              finding.value < std::min(finding.requested, route.size.min_nodes));
    const bool by_nodes = finding.resource == "node" ||
                          (finding.resource == "mem" && route.size.memory.per == Memory::Per::Node);
    return finding.verdict == Verdict::Never &&
           (at_any_size || ((by_nodes || route.size.whole_nodes) && is_only_way));
  };
  return std::ranges::none_of(route.findings, holds_anyway);
}

// Slurm's refusal at submission decides the reason and the error code. For a limit that both checks
// find, the scheduler's figures are kept, since they count whole cores and nodes.
void merge_submit_check(Judgement& result, const SubmitCheck& submission) {
  result.het_usage.insert(result.het_usage.end(), submission.het_usage.begin(),
                          submission.het_usage.end());
  if (!submission.refusal) return;
  // Submit caps and names are known exactly, and are refused early.
  const Finding& first = submission.findings[0];
  result.slurm_refuses = !first.measures(Measure::QueuedJobs) && first.kind() != CauseKind::Name;
  result.refused_at_submission = true;
  result.refused_for_one_list_entry = result.verdict != Verdict::Never &&
                                      worst(submission.findings) == Verdict::Never &&
                                      result.resolution.routes() > 1;
  for (const Finding& finding : submission.findings) add_finding(result.findings, finding);
  result.verdict = worst(result.findings);
  if (!submission.after_node_test || !result.refusal || progress(result.refusal->code) == 0)
    result.refusal = submission.refusal;
}

void put_worst_first(Judgement& result) {
  if (result.findings.size() < 2) return;
  // Among equals, the finding that Slurm's reason names comes first.
  std::vector<std::pair<std::tuple<Verdict, bool, bool, double>, Finding>> ranked;
  for (const Finding& finding : result.findings) {
    const bool named = result.refusal && finding.reason() == result.refusal->slurm_line;
    ranked.emplace_back(
        std::tuple(finding.verdict, named, finding.resource.empty(), finding.excess()), finding);
  }
  std::ranges::stable_sort(ranked, [](const auto& a, const auto& b) { return a.first > b.first; });
  for (std::size_t i = 0; i < ranked.size(); ++i) result.findings[i] = ranked[i].second;
}

std::string slurm_line_for(const Finding& invalid) {
  return invalid.cause == Cause::UnknownPartition
             ? "invalid partition specified: " + printable(invalid.name)
             : "";
}

void count_nodes_of_components(Judgement& result, const Request& request,
                               const ComponentNodes& earlier, const Cluster& cluster) {
  if (!result.route_result || result.verdict == Verdict::Never ||
      result.resolution.partitions.size() > 1)
    return;
  const RouteResult& route = *result.route_result;
  const Partition& partition = *route.route.partition;
  if (!route.allocation || !cluster.hardware_is_fixed(partition)) return;
  result.own_nodes = {
      {request, partition, cluster, route.size}, route.fewest_nodes, result.resolution};
  const auto shortage = result.own_nodes.shortage(earlier, partition, *result.resolution.steps);
  if (!shortage) return;
  result.findings = {*shortage};
  result.verdict = Verdict::Never;
  result.refusal = {ErrorCode::NodeConfiguration, {}};
}

// See SlurmBehaviour::checks_components_alone.
bool is_checked_in_a_component(const Finding& finding) {
  return finding.verdict == Verdict::Never && finding.kind() == CauseKind::Accounting &&
         (finding.measures(Measure::RunningJobs) ||
          finding.requested - finding.earlier > finding.value);
}

// Slurm would refuse such a component too, but leave it in the queue as a job of its own. So the
// gate refuses it first.
void check_component_alone(Judgement& result) {
  if (result.refused_at_submission || result.slurm_refuses || !result.refusal) return;
  result.refused_at_submission = std::ranges::any_of(result.findings, is_checked_in_a_component);
  // Slurm names no limit there, and may find one in a component that the model puts within it, or
  // that it has queued without a test of the nodes.
  const bool may_fail_node_test = result.refusal->code == ErrorCode::NodeConfiguration &&
                                  (!result.route_result || result.route_result->allocation);
  if (result.refused_at_submission || !may_fail_node_test)
    result.refusal = {ErrorCode::AccountingPolicy, {}};
  put_worst_first(result);
}

// Whether Slurm may refuse the job for its --time-min or for an unknown feature, before any limit.
bool is_refused_before_limits(const Request& request, const SubmitCheck& submission,
                              UserView& view) {
  const Cluster& cluster = view.cluster();
  const std::string_view constraint = request.binding_constraint();
  view.steps.spend(constraint.size() * cluster.feature_sets.size() / 32);
  return (request.time_min && submission.time && !submission.time->allows(*request.time_min)) ||
         (!cluster.dynamic_nodes && !unknown_feature(constraint, cluster.feature_sets).empty());
}

void judge_resolved(Judgement& result, const Request& request, UserView& view,
                    const JudgeOptions& options) {
  const HetUsage none;
  SubmitCheck submission;
  submission.time = request.time;
  submission.time_from_limits = options.time_from_limits;
  if (!options.queued) {
    submission = check_submission(request, result.resolution, view,
                                  options.earlier != nullptr ? *options.earlier : none);
  }
  const Cluster& cluster = view.cluster();
  result.left_to_slurm = is_refused_before_limits(request, submission, view);
  if (!result.left_to_slurm) {
    judge_routes(result, request, view,
                 {.question = options.question,
                  .time = submission.time,
                  .time_from_limits = submission.time_from_limits,
                  .earlier = options.earlier});
  }
  if (outgrows_its_tasks(request, result, cluster)) leave_to_slurm(result);
  if (options.earlier_nodes != nullptr)
    count_nodes_of_components(result, request, *options.earlier_nodes, cluster);
  merge_submit_check(result, submission);
  // Slurm tests nothing when a queued job is updated.
  result.slurm_refuses &= !options.queued;
  view.steps.spend(result.findings.size() * 8);
  put_worst_first(result);
}

// For a job that is left to Slurm only for its choice of nodes. What Slurm refuses at submission is
// explained, and the gate refuses what breaks a limit on any nodes.
void judge_as_written(Judgement& result, const Request& request, UserView& view) {
  const auto& invalid = result.resolution.invalid_name;
  const SubmitCheck submission =
      invalid
          ? SubmitCheck{.findings = {*invalid},
                        .refusal = Refusal{row_of(invalid->cause).code, slurm_line_for(*invalid)},
                        .time = {},
                        .het_usage = {}}
          : check_submission(request, result.resolution, view, {});
  if (submission.refusal) {
    merge_submit_check(result, submission);
    result.refused_for_one_list_entry = false;
    result.slurm_refuses = true;
  } else if (!is_refused_before_limits(request, submission, view)) {
    Judgement scheduled{.resolution = result.resolution};
    judge_routes(scheduled, request, view,
                 {.time = submission.time,
                  .time_from_limits = submission.time_from_limits,
                  .as_written = true});
    // Slurm has errors of its own for a --nodelist that comes to more nodes than the job names.
    scheduled.slurm_refuses |= !request.required_nodes.empty() &&
                               (request.contiguous || request.min_nodes.value_or(kLargestCount) <
                                                          result.resolution.listed_nodes);
    if (scheduled.verdict == Verdict::Never) result = std::move(scheduled);
  }
  put_worst_first(result);
}

// An unknown name explains a job better than what the model makes of it. Where Slurm would meet the
// cause before it queues the job, the refusal is left to Slurm.
void add_other_cause(Judgement& result, const Request& request, UserView& view) {
  const bool refused = is_refusal(result.verdict);
  if (result.refused_at_submission && !result.slurm_refuses) return;
  const auto cause = find_other_cause(request, result.resolution, view);
  if (!cause) return;
  // A name that is unknown only in the job's partition comes up in the test of the nodes.
  const bool is_name = cause->finding.kind() == CauseKind::Name &&
                       (result.slurm_refuses || cause->finding.partition.empty());
  // Under EnforcePartLimits, MaxTime comes up before that test and before any limit at scheduling.
  const bool replaces =
      is_name || (cause->finding.cause == Cause::PartitionMaxTime && !result.slurm_refuses);
  if (refused && !replaces) {
    result.slurm_refuses |= result.slurm_tests_nodes && !cause->slurm_queues &&
                            cause->finding.cause != Cause::PartitionGroups;
    return;
  }
  result.only_by_other_cause = !refused && !cause->slurm_queues;
  result.verdict = Verdict::Never;
  result.findings = {cause->finding};
  result.refusal = {row_of(cause->finding.cause).code, {}};
  if (cause->finding.cause == Cause::Deadline && request.time_min)
    result.refusal->code = ErrorCode::InvalidTimeMin;
  result.slurm_refuses = !cause->slurm_queues;
  result.refused_for_one_list_entry =
      cause->finding.kind() == CauseKind::PartitionLimit &&
      result.resolution.partitions.size() > 1 &&
      view.cluster().partition_enforcement == PartitionEnforcement::All;
}

// A job on which Slurm's search for nodes would crash is left to Slurm only if Slurm refuses it
// before that search: for a name, for a limit at submission, or because no node is of any use.
void keep_from_the_search(Judgement& result) {
  if (result.refused_at_submission ||
      (result.slurm_refuses &&
       (result.findings[0].kind() != CauseKind::Hardware || !result.refusal->slurm_line.empty())))
    return;
  if (result.slurm_refuses || !result.refusal) result.refusal = {ErrorCode::NodeConfiguration, {}};
  result.findings.insert(result.findings.begin(), never(Cause::SpreadJobWithGres, {}));
  result.verdict = Verdict::Never;
  result.slurm_refuses = result.only_by_other_cause = false;
}

}  // namespace

void add_component(const Judgement& component, HetUsage& usage, ComponentNodes& nodes) {
  usage.insert(usage.end(), component.het_usage.begin(), component.het_usage.end());
  nodes.add(component.own_nodes);
}

void add_rule_findings(Judgement& judgement, const Findings& findings) {
  if (findings.empty()) return;
  judgement.findings.insert(judgement.findings.begin(), findings.begin(), findings.end());
  judgement.verdict = worst(judgement.findings);
  judgement.slurm_refuses = false;
  const bool refused_before = judgement.refusal.has_value();
  put_worst_first(judgement);
  if (!refused_before)
    judgement.refusal = {ErrorCode::AccountingPolicy, judgement.findings[0].reason()};
}

Judgement judge(const Request& request, Resolution resolution, UserView& view,
                const JudgeOptions& options) {
  Judgement result;
  result.resolution = std::move(resolution);
  // A wrong model of a fix costs no job, so a fix is judged where a submission would not be.
  if (options.question == Question::SureToStart && result.resolution.only_nodes_are_unsure)
    result.resolution.left_to_slurm = false;
  if (const auto& invalid = result.resolution.invalid_name;
      invalid && !result.resolution.left_to_slurm) {
    result.verdict = Verdict::Never;
    result.findings = {*invalid};
    result.refusal = {row_of(invalid->cause).code, slurm_line_for(*invalid)};
    result.refused_at_submission = true;
  } else if (result.resolution.left_to_slurm || !view.steps.attempt(Work::Verdict, [&] {
               judge_resolved(result, request, view, options);
             })) {
    leave_to_slurm(result);
  }
  if (result.resolution.only_nodes_are_unsure && !options.queued &&
      options.question != Question::SureToStart && options.earlier == nullptr)
    view.steps.attempt(Work::Verdict, [&] { judge_as_written(result, request, view); });
  if (options.other_causes == OtherCauses::Sought && !options.queued &&
      (!result.resolution.invalid_name || result.resolution.invalid_value))
    add_other_cause(result, request, view);
  if (options.earlier != nullptr && view.cluster().behaviour.checks_components_alone)
    check_component_alone(result);
  if (crashes_the_search(request, result.resolution, view.cluster())) keep_from_the_search(result);
  if (options.trusts_model || !is_refusal(result.verdict)) return result;
  result.slurm_refuses |= result.refused_at_submission;
  if (result.slurm_refuses) return result;
  return {.resolution = std::move(result.resolution),
          .left_to_slurm = true,
          .prediction = result.findings[0]};
}

}  // namespace sgate
