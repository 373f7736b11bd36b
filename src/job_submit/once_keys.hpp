// Reading the keys by which a repeat of a submission is recognised.
#pragma once

#include "job_submit/slurmctld_api.hpp"

#include <string>
#include <vector>

namespace sgate::controller {

// The hash for --once without a key.
std::string default_once_hash(const job_desc_msg_t& job);
// For the first component of a heterogeneous job: whether it or a later one may have --once.
bool may_need_default_once_hash(const job_desc_msg_t& job);

// The --once hashes that the job is to carry. The keys are taken out, so that a job that calls
// sbatch does not pass them on, as are variables that only the gate may set.
std::vector<std::string> take_once_hashes(job_desc_msg_t& job,
                                          const std::string& first_components_hash);

}  // namespace sgate::controller
