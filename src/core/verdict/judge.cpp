#include "core/verdict/judge.hpp"

#include <tuple>

#include "core/model/constraint.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/submit_check.hpp"

namespace sgate {
namespace {

// When all partitions of a list fail, Slurm reports the one that got furthest in its checks.
int progress(ErrorCode code) {
  if (code == ErrorCode::NodeConfiguration) return 2;
  return code == ErrorCode::PartitionConfiguration ? 1 : 0;
}

// One route that can start is enough. If none can, each one's findings are kept.
void judge_routes(Judgement& result, const Request& request, UserView& view,
                  const ScheduleCheckOptions& options) {
  const Resolution& resolution = result.resolution;
  Findings all;
  std::optional<Refusal> refusal;
  for (const Qos* qos : resolution.qos) {
    for (const Partition* partition : resolution.partitions) {
      if (result.route_result && result.route_result->findings.empty() &&
          options.question != Question::SureToStart)
        break;
      const Route route =
          route_through(view, *partition, resolution.association, qos, resolution.account);
      RouteResult route_result =
          check_schedule(request, resolution, route, view.cluster(), options);
      for (const Finding& finding : route_result.findings) add_finding(all, finding);
      const bool says_more = refusal && route_result.refusal.code == refusal->code &&
                             refusal->code == ErrorCode::NodeConfiguration &&
                             !route_result.refusal.slurm_line.empty();
      if (!refusal || says_more || progress(route_result.refusal.code) > progress(refusal->code))
        refusal = route_result.refusal;
      // A failed try in one partition can leave figures in the job's record that stop it in the
      // next.
      // So a fix must pass in every route, and keeps the worst result where a verdict keeps the
      // best.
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
  if (resolution.qos.size() * resolution.partitions.size() == 1)
    result.het_usage = result.route_result->het_usage;
}

// A job on more nodes than it has tasks gets whatever CPUs and GRES Slurm finds there, which the
// estimator does not cover.
bool outgrows_its_tasks(const Request& request, const Judgement& result, const Cluster& cluster) {
  return cluster.behaviour.more_nodes_than_tasks && request.tasks && result.route_result &&
         result.route_result->allocation && result.route_result->allocation->nodes > *request.tasks;
}

// Slurm's refusal at submission decides the reason and the error code. For a limit that both checks
// find, the scheduler's figures are kept, since they count whole cores and nodes.
void merge_submit_check(Judgement& result, const SubmitCheck& submission) {
  result.het_usage.insert(result.het_usage.end(), submission.het_usage.begin(),
                          submission.het_usage.end());
  if (!submission.refusal) return;
  result.refused_for_one_list_entry =
      result.verdict != Verdict::Never && worst(submission.findings) == Verdict::Never &&
      result.resolution.partitions.size() * result.resolution.qos.size() > 1;
  for (const Finding& finding : submission.findings) add_finding(result.findings, finding);
  result.verdict = worst(result.findings);
  if (!submission.after_node_test || !result.refusal || progress(result.refusal->code) == 0)
    result.refusal = submission.refusal;
}

void put_worst_first(Judgement& result) {
  // Among equals, the finding that Slurm's reason names comes first.
  const auto rank = [&](const Finding& finding) {
    const bool named = result.refusal && finding.reason() == result.refusal->slurm_line;
    const bool has_figures = !finding.resource.empty();
    return std::tuple(finding.verdict, named, !has_figures, finding.excess());
  };
  std::ranges::stable_sort(result.findings,
                           [&](const Finding& a, const Finding& b) { return rank(a) > rank(b); });
}

std::string slurm_line_for(const Finding& invalid) {
  return invalid.cause == Cause::UnknownPartition
             ? "invalid partition specified: " + printable(invalid.name)
             : "";
}

}  // namespace

void add_rule_findings(Judgement& judgement, const Findings& findings) {
  if (findings.empty()) return;
  judgement.findings.insert(judgement.findings.begin(), findings.begin(), findings.end());
  judgement.verdict = worst(judgement.findings);
  const bool refused_before = judgement.refusal.has_value();
  put_worst_first(judgement);
  if (!refused_before)
    judgement.refusal = {ErrorCode::AccountingPolicy, judgement.findings[0].reason()};
}

Judgement judge(const Request& request, Resolution resolution, UserView& view,
                const JudgeOptions& options) {
  Judgement result;
  result.resolution = std::move(resolution);
  if (result.resolution.left_to_slurm) {
    result.left_to_slurm = true;
    return result;
  }
  if (const auto& invalid = result.resolution.invalid_name) {
    result.verdict = Verdict::Never;
    result.findings = {*invalid};
    result.refusal = {row_of(invalid->cause).code, slurm_line_for(*invalid)};
    return result;
  }

  const HetUsage none;
  SubmitCheck submission;
  submission.time = request.time;
  if (!options.queued) {
    submission = check_submission(request, result.resolution, view,
                                  options.earlier != nullptr ? *options.earlier : none);
  }
  const Cluster& cluster = view.cluster();
  result.left_to_slurm =
      (request.time_min && submission.time && !submission.time->allows(*request.time_min)) ||
      (!cluster.dynamic_nodes && !names_known_features(request.constraint, cluster.feature_sets));
  if (!result.left_to_slurm) {
    judge_routes(result, request, view,
                 {.question = options.question,
                  .time = submission.time,
                  .time_from_limits = submission.time_from_limits,
                  .earlier = options.earlier});
  }
  if (outgrows_its_tasks(request, result, cluster)) {
    result = {.resolution = std::move(result.resolution), .left_to_slurm = true};
  }
  merge_submit_check(result, submission);
  put_worst_first(result);
  return result;
}

}  // namespace sgate
