// The accounts, partitions and QOS to which a user may submit.
#pragma once

#include <functional>

#include "core/limits/precedence.hpp"

namespace sgate {

enum class WhichQos {
  All,
  Default,
  AnyOne,  // one route for each account and partition that has any
};

struct RouteFilter {
  WhichQos qos = WhichQos::All;
  std::size_t most = SIZE_MAX;
  // If not empty, only these partitions. Otherwise all that are not hidden.
  std::vector<std::string> partitions{};
  std::optional<std::string_view> account{};
};

std::vector<Route> usable_routes(UserView& view, const RouteFilter& filter);
// The same, for a caller that keeps what it has when the steps run out.
void for_each_usable_route(UserView& view, const RouteFilter& filter,
                           const std::function<void(const Route&)>& visit);

// How many more jobs the submit limits let in by this route.
MaybeUnlimited queue_room(const Route& route, const Cluster& cluster);

}  // namespace sgate
