// A queued job, put back into the form in which it was submitted.
#pragma once

#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

// The description borrows the record's strings. The job must have details.
job_desc_msg_t describe(const job_record_t& job);

// The job as it will be after the update; empty if nothing changes that bears on a limit.
std::optional<job_desc_msg_t> updated(job_desc_msg_t job, const job_desc_msg_t& update);

// How many jobs the record stands for.
std::uint32_t pending_tasks(const job_record_t& job);

// Whether an operator has exempted the job from some limit.
bool has_exemption(const job_record_t& job);

}  // namespace sgate::controller
