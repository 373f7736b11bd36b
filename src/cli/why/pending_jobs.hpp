// Pending jobs, grouped by what keeps them waiting.
#pragma once

#include <functional>

#include "cli/commands.hpp"
#include "cli/rpc/remote_view.hpp"
#include "cli/why/dependencies.hpp"
#include "core/model/finding.hpp"

namespace sgate::cli {

struct WaitGroup {
  std::uint32_t uid = 0;
  Verdict verdict = Verdict::Ok;
  std::string reason;
  std::optional<Finding> finding;  // for the first job; empty if no limit is the cause
  QueuedJobs jobs{};
  Judgement judgement{};  // on the first job
};

// Sorted by user, and then worst verdict first. Memory grows in step with the number of jobs.
std::vector<WaitGroup> group_waiting_jobs(const job_info_msg_t& queue,
                                          const std::function<bool(const QueuedJob&)>& wanted,
                                          Snapshot& snapshot, Dependencies& dependencies);

// The partition names to use when PrivateData hides Slurm's list: those that the jobs name.
Words partitions_in(const job_info_msg_t& queue);

}  // namespace sgate::cli
