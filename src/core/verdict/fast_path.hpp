// A quick test that lets most jobs in without the full verdict. The CPU's caches are cold in every
// hook, so the cost of a verdict follows the amount of code that it touches.
#pragma once

#include "core/limits/resolve.hpp"

namespace sgate {

// True only if judge() would accept the job: rounded up generously, the job fits one node kind
// and every limit that is set, whichever takes precedence. After false, judge() must decide.
bool fast_path_accepts(const Request& request, const Resolution& resolution, UserView& view);

}  // namespace sgate
