// SPANK's header, and the work behind the entry points. These may throw; plugin.cpp catches.
#pragma once

#include <cstdint>

// spank.h declares the callbacks outside its own extern "C" block, so it needs this one.
extern "C" {
#include <slurm/spank.h>
}

#include "core/policy/step_rules.hpp"

namespace sgate::spank {

// Called in srun inside a job: sleeps until steprate allows another step.
void pace_step(const Setting& rate);

// MpiMapping for salloc's own environment, because its shell may run mpirun.
void set_mapping_in_salloc(const StepRules& rules);
// MpiMapping and Overcommit for a task, just before it starts.
void set_mapping(spank_t spank, const StepRules& rules);
void stop_if_overcommitted(spank_t spank, const StepRules& rules);

// Gives a task of a slice the SLURM_ARRAY_TASK_ figures of the whole array, as scripts shard by
// them.
void show_whole_array(spank_t spank);

std::uint32_t item(spank_t spank, spank_item_t which);

// False for the batch, extern and interactive steps.
bool is_job_step(spank_t spank);

// A variable of the job's environment; empty if unset. Works only in slurmstepd (remote context).
std::optional<std::string> job_variable(spank_t spank, const char* name);

}  // namespace sgate::spank
