// Pending jobs, grouped by what keeps them waiting.
#pragma once

#include <functional>

#include "cli/commands.hpp"
#include "cli/rpc/remote_view.hpp"
#include "core/model/finding.hpp"

namespace sgate::cli {

using QueuedJob = slurm_job_info_t;

struct WaitGroup {
  std::uint32_t uid = 0;
  Verdict verdict = Verdict::Ok;
  std::string reason;
  std::optional<Finding> finding;  // for the first job; empty if no limit is the cause
  std::vector<std::string> notes;
  std::vector<const QueuedJob*> jobs;
  // The user's running jobs that count against the limit, earliest end first.
  std::vector<const QueuedJob*> blocking_jobs;
};

// Sorted by user, and then worst verdict first. Memory grows in step with the number of jobs.
std::vector<WaitGroup> group_waiting_jobs(const job_info_msg_t& queue,
                                          const std::function<bool(const QueuedJob&)>& wanted,
                                          Snapshot& snapshot);

// The partition names to use when PrivateData hides Slurm's list: those that the jobs name.
Words partitions_in(const job_info_msg_t& queue);

// As squeue shows it: 12, 12_3, 12_[4-9], 12+1.
std::string job_label(const QueuedJob& job);

}  // namespace sgate::cli
