// The second opinion of `sgate check`: what a plain `sbatch --test-only` says of a job that the
// gate would let in.
#pragma once

#include "cli/rpc/controller.hpp"
#include "cli/sbatch/process.hpp"
#include "core/util/json.hpp"

namespace sgate::cli {

// Changes the gate's answer where Slurm would refuse, and adds Slurm's estimate of the start.
void ask_slurm(Sbatch& sbatch, const Words& leading, Json& answer);

// Adds what the job's dependency waits for, and changes the verdict if that can never come.
void check_dependency(const User& user, Json& answer);

}  // namespace sgate::cli
