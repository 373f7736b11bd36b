// Where a user may submit.
#pragma once

#include "core/limits/precedence.hpp"

namespace sgate {

// Each account and partition that the user can name, with the QOS that would apply by default, or
// with each permitted one. Stops at `most`. Hidden partitions are left out, unless `only` names
// them.
std::vector<Route> open_routes(Site& site, bool every_qos, std::size_t most,
                               const std::vector<std::string>& only = {});

// How many more jobs the submit caps let in by this route.
Cap queue_room(const Route& route, const Cluster& cluster);

// Whether PrivateData keeps the finding's limit from this user.
bool is_private(const Finding& finding, Site& site);

}  // namespace sgate
