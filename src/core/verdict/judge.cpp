#include "core/verdict/judge.hpp"

#include <tuple>

#include "core/model/constraint.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

// Of several refusals, Slurm reports the one from furthest along its checks.
int progress(ErrorCode code) {
  if (code == ErrorCode::NodeConfiguration) return 2;
  return code == ErrorCode::PartitionConfiguration ? 1 : 0;
}

// One route that can start is enough. If none can, each one's findings are kept.
void judge_routes(Judgement& result, const Request& request, Site& site, const Schedule& schedule) {
  const Resolution& resolution = result.resolution;
  Findings all;
  std::optional<Refusal> refusal;
  for (const Qos* qos : resolution.qos) {
    for (const Partition* partition : resolution.partitions) {
      if (result.prospect && result.prospect->findings.empty() &&
          schedule.depth != Depth::Certainty)
        break;
      const Route route =
          route_through(site, *partition, resolution.association, qos, resolution.account);
      Prospect prospect = check_schedule(request, resolution, route, site.cluster(), schedule);
      for (const Finding& finding : prospect.findings) add_finding(all, finding);
      const bool says_more = refusal && prospect.refusal.code == refusal->code &&
                             refusal->code == ErrorCode::NodeConfiguration &&
                             !prospect.refusal.token.empty();
      if (!refusal || says_more || progress(prospect.refusal.code) > progress(refusal->code))
        refusal = prospect.refusal;
      // A failure in one partition can leave figures behind that spoil the next, so advice wants
      // all.
      const Verdict so_far = result.prospect ? worst(result.prospect->findings) : Verdict::Ok;
      if (!result.prospect ||
          (schedule.depth == Depth::Certainty ? worst(prospect.findings) > so_far
                                              : worst(prospect.findings) < so_far))
        result.prospect = std::move(prospect);
    }
  }
  result.verdict = worst(result.prospect->findings);
  result.findings = result.verdict == Verdict::Never ? std::move(all) : result.prospect->findings;
  if (result.verdict == Verdict::Never) result.refusal = refusal;
  if (resolution.qos.size() * resolution.partitions.size() == 1)
    result.charges = result.prospect->charges;
}

// Newer releases start a job with more nodes than tasks on whatever CPUs and GRES they find.
bool outgrows_its_tasks(const Request& request, const Judgement& result, const Cluster& cluster) {
  return cluster.dialect.exact_task_counts && request.tasks && result.prospect &&
         result.prospect->shape && result.prospect->shape->nodes > *request.tasks;
}

// Slurm's own refusal decides the token and the code. The scheduler's figures are the truer ones.
void merge_submit_check(Judgement& result, const SubmitCheck& submission) {
  result.charges.insert(result.charges.end(), submission.charges.begin(), submission.charges.end());
  if (!submission.refusal) return;
  result.spoilt_by_list = result.verdict != Verdict::Never &&
                          worst(submission.findings) == Verdict::Never &&
                          result.resolution.partitions.size() * result.resolution.qos.size() > 1;
  for (const Finding& finding : submission.findings) add_finding(result.findings, finding);
  result.verdict = worst(result.findings);
  if (!submission.comes_last || !result.refusal || progress(result.refusal->code) == 0)
    result.refusal = submission.refusal;
}

void put_worst_first(Judgement& result) {
  // Among equals, the finding that Slurm's token names leads.
  const auto rank = [&](const Finding& finding) {
    const bool named = result.refusal && finding.reason() == result.refusal->token;
    const bool has_figures = !finding.resource.empty();
    return std::tuple(finding.verdict, named, !has_figures, finding.excess());
  };
  std::stable_sort(result.findings.begin(), result.findings.end(),
                   [&](const Finding& a, const Finding& b) { return rank(a) > rank(b); });
}

std::string slurm_token(const Finding& fault) {
  return fault.cause == Cause::UnknownPartition
             ? "invalid partition specified: " + printable(fault.subject)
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

Judgement judge(const Request& request, Resolution resolution, Site& site,
                const Occasion& occasion) {
  Judgement result;
  result.resolution = std::move(resolution);
  if (result.resolution.unsure) {
    result.left_to_slurm = true;
    return result;
  }
  if (const auto& fault = result.resolution.fault) {
    result.verdict = Verdict::Never;
    result.findings = {*fault};
    result.refusal = {row_of(fault->cause).code, slurm_token(*fault)};
    return result;
  }

  const Charges none;
  SubmitCheck submission;
  submission.time = request.time;
  if (!occasion.queued) {
    submission = check_submission(request, result.resolution, site,
                                  occasion.earlier != nullptr ? *occasion.earlier : none);
  }
  const Cluster& cluster = site.cluster();
  result.left_to_slurm =
      (request.time_min && submission.time && !submission.time->allows(*request.time_min)) ||
      (!cluster.dynamic_nodes && !names_known_features(request.constraint, cluster.feature_sets));
  if (!result.left_to_slurm) {
    judge_routes(result, request, site,
                 {submission.time, submission.time_from_limits, occasion.depth, occasion.earlier});
  }
  if (outgrows_its_tasks(request, result, cluster)) {
    result = {Verdict::Ok, {}, {}, std::move(result.resolution), {}, {}, true};
  }
  merge_submit_check(result, submission);
  put_worst_first(result);
  return result;
}

}  // namespace sgate
