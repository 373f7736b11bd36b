// Reads from sbatch's stderr what became of a submission.
#pragma once

#include <string>
#include <string_view>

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

// Drops sbatch's lines about its own retries, which would mislead once the job is accepted.
std::string without_retry_lines(std::string_view errors);

// The last line, without sbatch's prefixes.
std::string last_error_line(std::string_view errors);

}  // namespace sgate::cli
