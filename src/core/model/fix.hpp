// A `try:` line.
#pragma once

#include "core/model/request.hpp"

namespace sgate {

// Follows the effect of a fix that is not sure to start.
constexpr std::string_view kMayFindNoNodes = "; Slurm may still find it no nodes";

// A fix that must end by a certain time leaves the user these minutes to submit it.
constexpr Count kMinutesToResubmit = 5;

// The options that give the job this time limit. Slurm refuses one below --time-min.
inline Options options_for_time(const Request& request, Count minutes) {
  Options options{"--time=" + format_minutes(minutes)};
  if (request.time_min > minutes) options.push_back("--time-min=" + format_minutes(minutes));
  return options;
}

struct Fix {
  Options options;
  std::string effect{};  // what it changes, such as "cuts the time limit from 1 day to 30 minutes"
  // False if it meets the limits, but has options with which Slurm may find the job no nodes.
  bool is_sure = true;
};

}  // namespace sgate
