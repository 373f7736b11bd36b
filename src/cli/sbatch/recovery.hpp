// Does what sbatch would have done after a submission, for a job whose id sbatch never received.
#pragma once

#include "cli/sbatch/process.hpp"

namespace sgate::cli {

// The options that decide what sbatch does after a submission.
struct SbatchFlags {
  bool parsable = false, quiet = false, waits = false;
  std::string clusters;
  bool drops_environment = false;  // --export-file, which keeps the attempt id from the gate
};

// Asks sbatch itself, so that #SBATCH lines, variables and abbreviations count.
SbatchFlags read_sbatch_flags(Sbatch& sbatch);

// The line that sbatch would have printed for the job.
std::string announcement(const SbatchFlags& flags, std::uint32_t job);

// As --wait does: returns the job's exit code.
int wait_for_job(std::uint32_t job);

// The caller's jobs whose AdminComment holds the hash of this attempt id, lowest job id first.
std::vector<std::uint32_t> jobs_of_attempt(const std::string& attempt);
void cancel_job(std::uint32_t job);

}  // namespace sgate::cli
