// Small questions about a job in the controller's reply.
#pragma once

#include <span>

#include "cli/commands.hpp"
#include "slurm/api.hpp"

namespace sgate::cli {

using QueuedJob = slurm_job_info_t;
using QueuedJobs = std::vector<const QueuedJob*>;

inline std::span<const QueuedJob> jobs_in(const job_info_msg_t& queue) {
  return {queue.job_array, queue.record_count};
}

inline bool is_in_state(const QueuedJob& job, std::uint32_t state) {
  return (job.job_state & JOB_STATE_BASE) == state;
}
inline bool holds_nodes(const QueuedJob& job) {
  return is_in_state(job, JOB_RUNNING) || is_in_state(job, JOB_SUSPENDED);
}

// The short name of its pending reason, such as ReqNodeNotAvail.
std::string slurm_reason(const QueuedJob& job);
// As squeue shows it: 12, 12_3, 12_[4-9], 12+1.
std::string job_label(const QueuedJob& job);
// For a command that only shows the job. The pending tasks of an array go by the array's id.
std::string job_argument(const QueuedJob& job);
// For a command that changes it, and must leave the running tasks of an array alone: '12_[4-9]'.
std::string pending_argument(const QueuedJob& job, const job_info_msg_t& queue);
// For NumNodes and ReqNodeList. scontrol takes them for no component, and for no part of an array.
std::optional<std::string> resizing_argument(const QueuedJob& job, const job_info_msg_t& queue);
// It leaves the running tasks of an array alone.
std::string cancel_command(const QueuedJobs& jobs);
// "job 12" or "jobs 12, 14", with the first few named.
std::string name_jobs(const QueuedJobs& jobs);
void sort_by_end(QueuedJobs& jobs);
// Of running jobs that are sorted by their end. The result is empty if none has a time limit.
std::optional<std::time_t> first_end(const QueuedJobs& jobs);

}  // namespace sgate::cli
