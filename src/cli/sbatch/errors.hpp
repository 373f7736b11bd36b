// What sbatch's error text says about the fate of a submission.
#pragma once

#include <string>
#include <string_view>

namespace sgate::cli {

enum class SubmitResult {
  BadUsage,     // sbatch gave up before asking the controller
  Unreachable,  // the request was not sent
  Unknown,      // it was sent, and the answer was lost
  NoRoom,
  Refused,
};

// For a call that made no job that we know of.
SubmitResult submit_result_of(std::string_view errors);

// Without the lines that sbatch printed about its own retries, which are past.
std::string without_retry_chatter(std::string_view errors);

// The last line, without sbatch's prefixes.
std::string last_words(std::string_view errors);

}  // namespace sgate::cli
