// A `try:` line.
#pragma once

#include "core/model/request.hpp"

namespace sgate {

// Follows the effect of a fix that is not sure to start.
constexpr std::string_view kMayFindNoNodes = "; Slurm may still find it no nodes";

// A fix that must end by a certain time leaves the user these minutes to submit it.
constexpr Count kMinutesToResubmit = 5;

struct Fix {
  Options options;
  std::string effect{};  // what it changes, such as "cuts the time limit from 1 day to 30 minutes"
  // False if it meets the limits, but has options with which Slurm may find the job no nodes.
  bool is_sure = true;
};

}  // namespace sgate
