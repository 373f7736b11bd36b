// Explains each of Slurm's pending reasons that is neither a limit nor a dependency.
#pragma once

#include "cli/rpc/remote_view.hpp"
#include "cli/why/explanation.hpp"

namespace sgate::cli {

// The jobs wait for the same reason, and the first is explained.
Explanation explain_reason(const QueuedJobs& jobs, Snapshot& snapshot);

}  // namespace sgate::cli
