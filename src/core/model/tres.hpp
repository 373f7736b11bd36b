// Slurm's trackable resources (TRES), and how amounts of them are written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/util/count.hpp"

namespace sgate {

// A position in the cluster's TRES table. Slurm fixes the first few (TRES_ARRAY_CPU and so on).
using TresIndex = std::size_t;
constexpr TresIndex kCpu = 0;
constexpr TresIndex kMemory = 1;
constexpr TresIndex kNode = 3;
constexpr TresIndex kBilling = 4;

using TresCounts = std::vector<Count>;  // by TresIndex

// A resource is a TRES, or one of these other things that a limit can count.
constexpr std::string_view kJobs = "jobs";
constexpr std::string_view kTime = "time";
constexpr std::string_view kCores = "cores";
constexpr std::string_view kGpus = "gres/gpu";

// The minutes that Slurm counts against TRES-minute limits for a job without a time limit.
constexpr Count kEndlessMinutes = 0xfffffffe;

// Slurm's time format: 30:00, 12:00:00, 7-00:00:00.
std::string format_minutes(Count minutes);

// Memory in the largest unit that divides both it and `beside`, so that the two compare at a
// glance.
std::string format_memory(Count mib, Count beside = 0);

// An amount alone ("480G", "12"), and with its noun ("480G of memory", "12 CPUs").
// Resources are named as in Slurm: cpu, mem, node, gres/gpu, license/matlab.
std::string format_amount(std::string_view resource, Count amount, Count beside = 0);
std::string format_quantity(std::string_view resource, Count amount, Count beside = 0);

}  // namespace sgate
