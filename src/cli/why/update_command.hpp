// A fix for a job that is queued already, as the command that makes the change.
#pragma once

#include "cli/why/explanation.hpp"

namespace sgate::cli {

// The result is empty if the job's owner cannot change, with `scontrol update`, one of the fix's
// options.
std::optional<NextStep> as_update(const Fix& fix, const QueuedJob& job, const Request& request,
                                  const job_info_msg_t& queue);

// The result is empty if the job has no --nodelist, or one that scontrol cannot change.
std::optional<NextStep> without_nodelist(const QueuedJob& job, const job_info_msg_t& queue);

}  // namespace sgate::cli
