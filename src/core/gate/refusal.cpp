#include "core/gate/refusal.hpp"

#include <fmt/core.h>

namespace sgate {

Answer refusal_in(Mode mode, Report report, std::string_view subject, const GateContext& context) {
  const Judgement& judgement = report.judgement;
  Answer answer{.verdict = judgement.verdict};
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

}  // namespace sgate
