// Standing in for sbatch when it did not hear the answer itself.
#pragma once

#include "cli/sbatch/process.hpp"

namespace sgate::cli {

// The options that decide what sbatch does after a submission.
struct SbatchFlags {
  bool parsable = false, quiet = false, waits = false;
  std::string clusters;
  bool drops_environment = false;  // so that the gate cannot have seen the attempt's name
};

// Asks sbatch itself, so that #SBATCH lines, variables and abbreviations count.
SbatchFlags read_sbatch_flags(Sbatch& sbatch);

// The line that sbatch would have printed for the job.
std::string announcement(const SbatchFlags& flags, std::uint32_t job);

// As --wait does: returns the job's exit code.
int wait_for_job(std::uint32_t job);

// The caller's jobs that carry the attempt's stamp, lowest id first.
std::vector<std::uint32_t> jobs_of_attempt(const std::string& attempt);
void cancel_job(std::uint32_t job);

}  // namespace sgate::cli
