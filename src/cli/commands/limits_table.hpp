// The text form of `sgate limits`.
#pragma once

#include "core/limits/precedence.hpp"

namespace sgate::cli {

struct SiteRule {
  std::string key, value;
  std::string source;         // file:line
  std::optional<Count> used;  // only for MaxSubmitNodes and MaxSubmitCores
};

struct RouteLimits {
  Route route;
  Findings limits;
  std::vector<SiteRule> rules{};
};

std::string_view qos_name(const Route& route);

// A table that is longer than a screen is printed in a shorter form, if there is one.
void print_limits_table(const std::vector<RouteLimits>& entries);

}  // namespace sgate::cli
