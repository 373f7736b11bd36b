#include "core/gate/refusal.hpp"

#include <fmt/core.h>

namespace sgate {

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

std::string prediction_in_log(const Request& request, const Finding& prediction,
                              std::string_view subject, const GateContext& context) {
  const Judgement judgement{.verdict = prediction.verdict, .findings = {prediction}};
  return refusal_in(Mode::Log, false, {request, judgement}, subject, context).log;
}

}  // namespace sgate
