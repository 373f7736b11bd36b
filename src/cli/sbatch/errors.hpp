// Reads from sbatch's stderr what became of a submission.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/util/count.hpp"

namespace sgate::cli {

enum class SubmitResult {
  BadUsage,     // sbatch gave up before asking the controller
  Unreachable,  // the request was not sent
  Unknown,      // it was sent, and the answer was lost
  NoRoom,       // refused, but the same request can pass later
  Closed,       // refused, as its partition takes no jobs for now
  Refused,      // refused, and waiting does not help
};

// Classifies the stderr of an sbatch call that printed no job id.
SubmitResult submit_result_of(std::string_view errors);

// Whether the text of one of Slurm's errors is about the connection, and no answer of the
// controller's.
bool is_lost_connection(const std::string& cause);
// Whether sbatch has begun its two minutes of retries at MaxJobCount.
bool sleeps_for_room(std::string_view errors);
// Whether this was a call with --test-only.
bool is_a_test(std::string_view errors);
// The number that follows `lead`, if any does.
std::optional<Count> number_after(std::string_view text, std::string_view lead);

// Drops sbatch's lines about its own retries, which would mislead once the job is accepted.
std::string without_retry_lines(std::string_view errors);

// The last line, without sbatch's prefixes.
std::string last_error_line(std::string_view errors);
// The error lines above the last, without prefixes: Slurm's reason, and what plugins have said.
std::vector<std::string> earlier_error_lines(std::string_view errors);

}  // namespace sgate::cli
