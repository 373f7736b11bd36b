#include "core/gate/held_refusal.hpp"

#include <utility>

#include "core/gate/gate.hpp"

namespace sgate {

HeldRefusal HeldRefusal::take_from(Answer& answer, const Refusal& refusal) {
  HeldRefusal held{refusal, std::move(answer.log), std::move(answer.action)};
  const std::size_t reason = refusal.slurm_line.empty() ? 0 : refusal.slurm_line.size() + 1;
  answer = {.message = answer.message.substr(reason)};
  return held;
}

void HeldRefusal::settle(Answer& answer, NodeTest test) const {
  answer.verdict = Verdict::Never;
  answer.log = log;
  answer.action = action;
  if (test == NodeTest::Fails) {
    answer.log += " by=slurm";
    answer.action.name = "explained";
    return;
  }
  answer.refusal = test == NodeTest::Unknown ? ErrorCode::NodeConfiguration : refusal.code;
  if (test == NodeTest::Passes && !refusal.slurm_line.empty())
    answer.message += (answer.message.empty() ? "" : "\n") + refusal.slurm_line;
}

}  // namespace sgate
