#include "core/gate/held_refusal.hpp"

#include <utility>

#include "core/gate/gate.hpp"
#include "core/util/strings.hpp"

namespace sgate {

Count count_components(const Request& first) {
  // The colons of a command, as in --wrap 'srun a : b', separate no components of the job.
  const auto words = split(first.command_line.substr(0, first.command_line.find(" --wrap")), " ");
  Count directives = 0;
  for (const std::string_view line : split(first.script, "\r\n")) {
    const auto fields = split(line, " \t");
    if (!fields.empty() && !fields[0].starts_with('#')) break;
    if (fields.size() > 1 && fields[0] == "#SBATCH" &&
        (iequals(fields[1], "hetjob") || iequals(fields[1], "packjob")))
      ++directives;
  }
  return 1 + std::max(directives, static_cast<Count>(std::ranges::count(words, ":")));
}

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
