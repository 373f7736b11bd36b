// What `sgate why` says about a job.
#pragma once

#include "cli/why/queued_job.hpp"
#include "core/output/delay_text.hpp"

namespace sgate::cli {

struct NextStep {
  std::string command;
  std::string effect{};
};

struct Explanation {
  Words lines{};
  std::optional<std::time_t> until{};  // when the cause should end
  std::vector<NextStep> steps{};
};

// "2026-01-31T08:00:00 (in 2:30:00)"
inline std::string coming(std::time_t time) { return format_coming(time, std::time(nullptr)); }

// Adds when the first of these running jobs ends. They must be sorted by their end.
inline void add_first_end(Explanation& explanation, const QueuedJobs& running) {
  explanation.until = first_end(running);
  if (explanation.until)
    explanation.lines.push_back(fmt::format("{} is due to end first, at {}", job_label(*running[0]),
                                            coming(*explanation.until)));
}

}  // namespace sgate::cli
