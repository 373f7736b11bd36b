// Finds the options behind a refusal that the gate cannot explain, by asking Slurm.
#pragma once

#include "cli/sbatch/process.hpp"

namespace sgate::cli {

// The options of which any one, if left out, gets the job through `sbatch --test-only`. They may
// come from #SBATCH lines. `leading` holds --test-only, and `cause` is Slurm's error for the job.
Words conflicting_options(Sbatch& sbatch, const Words& leading, const std::string& cause);

}  // namespace sgate::cli
