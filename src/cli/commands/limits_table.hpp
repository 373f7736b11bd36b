// The text form of `sgate limits`.
#pragma once

#include "core/limits/precedence.hpp"

namespace sgate::cli {

struct SiteRule {
  std::string key, value;
  std::string source;         // file:line
  std::optional<Count> used;  // only for the MaxSubmit keys
  std::string until{};        // the last day of its line
  std::string when{};         // of an exception: "interactive", or "reservation NAME"
  bool over_account = false;
};

struct RouteLimits {
  Route route;
  Findings limits;
  std::vector<SiteRule> rules{};       // of a batch job outside reservations
  std::vector<SiteRule> exceptions{};  // what differs for other jobs
};

std::string_view qos_name(const Route& route);

// A table that is longer than a screen is printed in a shorter form, if there is one.
void print_limits_table(const std::vector<RouteLimits>& entries);

}  // namespace sgate::cli
