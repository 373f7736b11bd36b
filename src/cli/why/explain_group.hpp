// Finds out why a group of jobs waits, until when, and what its owner can do.
#pragma once

#include "cli/why/pending_jobs.hpp"

namespace sgate::cli {

struct GroupExplanation : Explanation {
  // The running jobs that count against the group's limit, earliest end first: the user's own, and
  // where those do not fill it, other users'.
  QueuedJobs holders{}, other_holders{};
};

// `queue` must hold the running jobs of the group's user.
GroupExplanation explain_group(const WaitGroup& group, const job_info_msg_t& queue,
                               Snapshot& snapshot, const Dependencies& dependencies);

}  // namespace sgate::cli
