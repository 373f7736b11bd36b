// Associations and QOS, reduced to the limits that they set. Names point into the Site's records.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/model/limit_table.hpp"
#include "core/model/tres.hpp"

namespace sgate {

// One limit that is set, with what counts against it now.
struct Bound {
  Limit limit;
  ResourceId resource = 0;  // for limits that measure a TRES
  Count value = 0;
  Count used = 0;
  Count pledged = 0;    // of a budget: what running jobs may still take
  Count used_cpus = 0;  // of a node cap: how much of those nodes is taken
};

struct Association {
  std::uint32_t id = 0;
  std::string_view account, user, partition;  // no user: the account itself
  std::vector<Bound> bounds;
  const Association* parent = nullptr;
};

// Per-user and per-account usage is that of the user and account it was looked up for.
struct Qos {
  std::uint32_t id = 0;
  std::string_view name;
  std::vector<Bound> bounds;
  Count priority = 0;
  std::optional<double> limit_factor;
  double usage_factor = 1;
  bool usage_factor_safe = false;
  bool deny_on_limit = false;
  bool over_partition_qos = false;
  bool lifts_max_time = false;
  bool lifts_max_nodes = false;
  bool lifts_min_nodes = false;
  bool needs_reservation = false;
  bool no_reserve = false;
};

}  // namespace sgate
