#include "cli/sbatch/probe.hpp"

#include "cli/rpc/controller.hpp"
#include "cli/sbatch/errors.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {

Output probe_for(std::string_view query) {
  return Sbatch({"--wrap=true"}).run({"--test-only", fmt::format("{}{}", kProbeOption, query)});
}

std::vector<Json> answers_in(const Output& output) {
  std::vector<Json> answers;
  for (const std::string_view line : split(output.err, "\n")) {
    const std::size_t start = line.find(kProbeAnswer);
    if (start == std::string_view::npos) continue;
    Json answer = Json::parse(line.substr(start + kProbeAnswer.size()), nullptr, false);
    if (answer.is_object()) answers.push_back(std::move(answer));
  }
  return answers;
}

void fail_without_answer(const Output& output) {
  const SubmitResult result = submit_result_of(output.err);
  if (result == SubmitResult::Unreachable || result == SubmitResult::Unknown)
    throw Failure(kExitUnavailable,
                  "cannot ask the Slurm controller: " + last_error_line(output.err));
  if (output.exit_code != 0 && result == SubmitResult::BadUsage) {
    fmt::print(stderr, "{}", output.err);
    throw Failure(kExitUsage, "sbatch does not take these arguments");
  }
  if (!Controller().runs_sgate()) {
    throw Failure(kExitUnavailable,
                  "the sgate plugin is not loaded in the controller, so jobs cannot be checked; "
                  "sgate limits and sgate audit work without it");
  }
  fmt::print(stderr, "{}", output.err);
  if (output.exit_code == 0)
    throw Failure(kExitUnavailable, "the gate gave no verdict; see the controller's log");
  throw Failure(kExitNever,
                "Slurm or another of its plugins refuses this job before sgate sees it");
}

}  // namespace sgate::cli
