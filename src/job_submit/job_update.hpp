// What Slurm makes of an `scontrol update` of a pending job.
#pragma once

#include <optional>

#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

// The bits of the Required options that the update gives.
std::size_t options_given(const job_desc_msg_t& update);

// The job as it will be after the update; empty if nothing changes that bears on a limit.
std::optional<job_desc_msg_t> updated(job_desc_msg_t job, const job_desc_msg_t& update);

// Whether Slurm would change the job's tasks although the update names neither tasks nor nodes.
// Some releases do so at any update, even a release: -N 2 -n 5 --ntasks-per-node=3 then has 6.
bool would_recount_tasks(const job_desc_msg_t& job, const job_desc_msg_t& update);

// Whether the update has a field that Slurm denies to all but operators, such as OverSubscribe.
// ntasks_per_tres counts as one, since the gate could not tell later what the job has got by it.
bool needs_an_operator(const job_desc_msg_t& update, const job_record_t& job);

}  // namespace sgate::controller
