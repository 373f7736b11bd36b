// Limits apart from any one job: what `sgate limits` shows, and which jobs use up a full one.
#pragma once

#include "core/limits/precedence.hpp"

namespace sgate {

// Every limit in force by this route, as findings with nothing requested.
Findings limits_of(const Route& route, const Cluster& cluster);

// Whether other jobs count against the limit, so that it has usage and room to show.
bool has_usage(const Finding& limit);

// Whether a job that runs by `route` counts against the limit, which was found for `account`.
bool counts_against(const Finding& limit, std::string_view account, const Route& route);

}  // namespace sgate
