// A queued job, put back into the form in which it was submitted.
#pragma once

#include "core/model/request.hpp"
#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

// The description borrows the record's strings. The job must have details.
job_desc_msg_t describe(const job_record_t& job);

// The request of a description of that job, with what only its record knows.
Request queued_request(const job_desc_msg_t& description, const job_record_t& job);
// The bits of the Required options that the update gives.
std::size_t options_given(const job_desc_msg_t& update);

// The job as it will be after the update; empty if nothing changes that bears on a limit.
std::optional<job_desc_msg_t> updated(job_desc_msg_t job, const job_desc_msg_t& update);

// Equal for descriptions that come to the same request.
std::uint64_t digest_of(const job_desc_msg_t& job);

// One of the gate's marks in the job's SPANK environment.
std::optional<std::string_view> spank_variable(const job_record_t& job, std::string_view name);

// Whether Slurm, not the user, chose the job's time limit from a MaxWall.
bool has_time_from_limits(const job_record_t& job);

// How many jobs the record stands for.
std::uint32_t pending_tasks(const job_record_t& job);

// Whether an operator has exempted the job from some limit.
bool has_exemption(const job_record_t& job);

}  // namespace sgate::controller
