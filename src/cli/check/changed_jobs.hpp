// Asks Slurm about a job with one option changed, after `sbatch --test-only` has refused it.
// `leading` holds --test-only, and `cause` is Slurm's error for the job as it is.
#pragma once

#include "cli/sbatch/process.hpp"

namespace sgate::cli {

// The options of which any one, if left out, gets the job through `sbatch --test-only`. They may
// come from #SBATCH lines.
Words conflicting_options(Sbatch& sbatch, const Words& leading, const std::string& cause);

// Whether the job gets through in one partition of its list. The test can fail on a list although a
// real submission would go to that partition.
bool fits_one_partition(Sbatch& sbatch, const Words& leading, const std::string& cause);

}  // namespace sgate::cli
