// A fix for a job that is queued already, as the command that makes the change.
#pragma once

#include "cli/why/explanation.hpp"

namespace sgate::cli {

// The result is empty if `scontrol update` cannot change one of the fix's options.
std::optional<NextStep> as_update(const Fix& fix, const QueuedJob& job, const Request& request);

}  // namespace sgate::cli
