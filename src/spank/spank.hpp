// SPANK's header, and the work behind the entry points. These may throw; plugin.cpp catches.
#pragma once

#include <cstdint>

// The callbacks' prototypes stand outside the header's own C block.
extern "C" {
#include <slurm/spank.h>
}

#include "core/policy/step_rules.hpp"

namespace sgate::spank {

// In srun inside a job: sleeps until this step's turn.
void pace_step(const Setting& rate);

// In salloc, whose shell may run mpirun; in a task, just before it starts.
void set_mapping_here(const StepRules& rules);
void set_mapping(spank_t spank, const StepRules& rules);
void stop_if_overcommitted(spank_t spank, const StepRules& rules);

// Of the job, in a remote context; empty if unset.
std::optional<std::string> job_variable(spank_t spank, const char* name);

}  // namespace sgate::spank
