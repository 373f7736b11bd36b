// What Slurm counts (its TRES), and how amounts of it are written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/util/count.hpp"

namespace sgate {

// A position in the cluster's TRES table. Slurm fixes the first few.
using ResourceId = std::size_t;
constexpr ResourceId kCpu = 0;
constexpr ResourceId kMemory = 1;
constexpr ResourceId kNode = 3;
constexpr ResourceId kBilling = 4;

using Amounts = std::vector<Count>;  // by ResourceId

// The names of things that are limited but are no TRES.
constexpr std::string_view kJobs = "jobs";
constexpr std::string_view kTime = "time";
constexpr std::string_view kCores = "cores";

// What Slurm multiplies by when a job has no time limit.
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
