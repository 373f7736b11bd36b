// Explains each of Slurm's pending reasons that is neither a limit nor a dependency.
#pragma once

#include "cli/rpc/remote_view.hpp"
#include "cli/why/explanation.hpp"

namespace sgate::cli {

// The jobs wait for the same reason, and the first is explained. `judged` says that sgate could
// hold it against the limits.
Explanation explain_reason(const QueuedJobs& jobs, bool judged, Snapshot& snapshot);

}  // namespace sgate::cli
