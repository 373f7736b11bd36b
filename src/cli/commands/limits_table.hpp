// The text form of `sgate limits`.
#pragma once

#include "core/limits/precedence.hpp"

namespace sgate::cli {

struct SiteRule {
  std::string key, value, place;
  std::optional<Count> used;  // of a cap that sums over jobs
};

struct RouteLimits {
  Route route;
  Findings limits;
  std::vector<SiteRule> rules{};
};

std::string_view qos_name(const Route& route);

// Places whose rows read the same are printed once.
void print_limits_table(const std::vector<RouteLimits>& entries);

}  // namespace sgate::cli
