// The accounts, partitions and QOS to which a user may submit.
#pragma once

#include "core/limits/precedence.hpp"

namespace sgate {

struct RouteFilter {
  bool default_qos_only = false;
  std::size_t most = SIZE_MAX;
  // If not empty, only these partitions. Otherwise all that are not hidden.
  std::vector<std::string> partitions{};
};

std::vector<Route> usable_routes(UserView& view, const RouteFilter& filter);

// How many more jobs the submit limits let in by this route.
MaybeUnlimited queue_room(const Route& route, const Cluster& cluster);

}  // namespace sgate
