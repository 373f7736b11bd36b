// The rules that the SPANK plugin applies to a job's steps, and its arithmetic on Slurm's
// variables.
#pragma once

#include "core/policy/policy.hpp"

namespace sgate {

struct StepRules {
  Mode mode = Mode::Enforce;
  Overcommit overcommit = Overcommit::Yes;
  MpiMapping mapping = MpiMapping::Off;
  Setting step_rate{};
};

// The plugstack.conf line, overridden by what the controller sent with a batch job. A faulty line
// means Mode=log, and its faults are added to `problems`.
StepRules step_rules(const std::vector<std::string>& arguments, std::string_view from_controller,
                     std::vector<std::string>& problems);

// Sums a list such as SLURM_JOB_CPUS_PER_NODE's "16(x2),8", or gives one of its items.
Count total_of(std::string_view counts);
Count item_of(std::string_view counts, Count index);

// The number of ids in "0-3,8".
Count size_of(std::string_view ranges);

// Open MPI's mapping policy for an allocation. `splits_evenly` says that it is known to have as
// many cores on each of its sockets.
std::string_view mapping_for(Count ranks, Count cores, bool splits_evenly);

}  // namespace sgate
