// A quick look that lets most jobs in. slurmctld's caches are cold for every hook, so the cost of
// a verdict is mostly the amount of code that it touches.
#pragma once

#include "core/limits/resolve.hpp"

namespace sgate {

// True only if judge() would accept the job: rounded up generously, it fits one kind of node and
// every limit that is set, whichever takes precedence. False says nothing.
bool plainly_fits(const Request& request, const Resolution& resolution, Site& site);

}  // namespace sgate
