// Does what sbatch would have done after a submission, for a job whose id sbatch never received.
#pragma once

#include "cli/sbatch/process.hpp"

namespace sgate::cli {

// As --wait does: returns the job's exit code.
int wait_for_job(std::uint32_t job);

// The caller's jobs whose AdminComment holds the hash of this attempt id, lowest job id first.
std::vector<std::uint32_t> jobs_of_attempt(const std::string& attempt);
void cancel_job(std::uint32_t job);

}  // namespace sgate::cli
