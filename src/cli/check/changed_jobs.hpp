// Asks Slurm about a job with one option changed, after `sbatch --test-only` has refused it.
#pragma once

#include <optional>

#include "cli/sbatch/process.hpp"

namespace sgate::cli {

class ChangedJobs {
 public:
  // `leading` holds --test-only, and `cause` is Slurm's error for the job as it is.
  ChangedJobs(Sbatch& sbatch, Words leading, std::string cause);

  // The options of which any one, if left out, gets the job through `sbatch --test-only`. They may
  // come from #SBATCH lines.
  Words conflicting_options();

  // Whether the job gets through in one partition of its list. The test can fail on a list although
  // a real submission would go to that partition.
  bool fits_one_partition();

 private:
  // The job's options as sbatch shows them.
  const Words& options();
  // Whether Slurm refuses those options by themselves as it does the job.
  bool options_make_the_job();
  Output test(Words options);

  Sbatch& sbatch_;
  Words leading_;
  std::string cause_;
  std::optional<Words> options_;
  std::optional<bool> options_make_the_job_;
};

}  // namespace sgate::cli
