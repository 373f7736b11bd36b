#include "core/gate/refusal.hpp"

#include <fmt/core.h>

#include "core/output/trial_mark.hpp"

namespace sgate {
namespace {

// Only a prediction about the request as it was made can turn out wrong.
TrialMark trial_mark_for(const Judgement& judgement, bool by_rules_alone) {
  for (const Finding& finding : judgement.findings) {
    if (!by_rules_alone && finding.verdict == Verdict::Never && !finding.is_of_a_rule())
      return TrialMark::of(TrialMark::Kind::Never, finding);
  }
  return TrialMark::of(TrialMark::Kind::Refused, judgement.findings.at(0));
}

}  // namespace

Answer refusal_in(Mode mode, bool by_rules_alone, Report report, std::string_view subject,
                  const GateContext& context) {
  const Judgement& judgement = report.judgement;
  Answer answer{.verdict = judgement.verdict};
  if (mode != Mode::Enforce)
    report.enforcement = by_rules_alone ? Enforcement::LetIn : Enforcement::RulesOnTrial;
  report.help = context.policy.help;
  report.user = context.view.user_name();
  if (mode == Mode::Enforce && !judgement.slurm_refuses) {
    answer.refusal = judgement.refusal->code;
    if (!judgement.refusal->slurm_line.empty())
      answer.message = judgement.refusal->slurm_line + '\n';
  }
  answer.action = {.name = judgement.slurm_refuses ? "explained"
                           : mode == Mode::Enforce ? "refused"
                                                   : "would_refuse",
                   .reason = judgement.findings.at(0).reason()};
  for (const Finding& finding : judgement.findings) {
    if (finding.is_of_a_rule())
      answer.action.rules.emplace_back(finding.rule_key, finding.rule_source);
  }
  if (mode != Mode::Enforce && !judgement.slurm_refuses)
    answer.trial_mark = trial_mark_for(judgement, by_rules_alone).text();
  if (mode != Mode::Log) answer.message += message_of(report, context.view);
  // A flood of submissions must not become a flood of log lines, so SubmitRates sums these up.
  if (judgement.findings.at(0).cause != Cause::SubmitRate) {
    answer.log = log_line(
        report, fmt::format("{}{}", mode == Mode::Enforce ? "refused" : "would refuse", subject));
    if (judgement.slurm_refuses) answer.log += " by=slurm";
  }
  return answer;
}

bool trusts_model(const RulesInForce& rules, const Cluster& cluster) {
  return !cluster.behaviour.is_untested || rules.rule(Key::Mode) != nullptr;
}

Answer prediction_in(Report report, std::string_view subject, const GateContext& context) {
  const Finding& prediction = *report.judgement.prediction;
  const Judgement judgement{.verdict = prediction.verdict,
                            .findings = {prediction},
                            .resolution = report.judgement.resolution};
  return refusal_in(Mode::Log, false,
                    {.request = report.request, .judgement = judgement, .is_test = report.is_test},
                    subject, context);
}

}  // namespace sgate
