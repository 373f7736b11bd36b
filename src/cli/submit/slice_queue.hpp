// The slices of one run, as the controller has them. Each function throws Failure if it gets no
// answer.
#pragma once

#include "cli/submit/journal.hpp"

namespace sgate::cli {

// Brings the slices up to date with one RPC. A slice whose id never reached the journal is added to
// it, or cancelled if it repeats another. `min_job_age` is Slurm's, in seconds.
void look_at_queue(Journal& journal, bool user_holds, Count min_job_age);

// Lets `share` of the slice's tasks run at once, or all for a share of 0. Returns false if Slurm
// has forgotten the job.
bool update_slice(std::uint32_t job, Count share, bool releases);

// The highest exit code of the slice's tasks, from slurmdbd. The result is empty without a record
// of each.
std::optional<int> recorded_exit_code(const Slice& slice);

}  // namespace sgate::cli
