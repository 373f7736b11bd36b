// What a user's queued jobs add up to, for the rules that sum over jobs.
#pragma once

#include <functional>

#include "core/model/tres.hpp"
#include "core/policy/policy.hpp"

namespace sgate {

struct NodesAndCores {
  Count nodes = 0, cores = 0;

  // `resource` is that of a KeyRow.
  [[nodiscard]] Count of(std::string_view resource) const {
    return resource == kCores ? cores : nodes;
  }
  [[nodiscard]] NodesAndCores times(Count jobs) const {
    return {multiply(nodes, jobs), multiply(cores, jobs)};
  }
  NodesAndCores& operator+=(const NodesAndCores& other) {
    return *this = {add(nodes, other.nodes), add(cores, other.cores)};
  }
  bool operator==(const NodesAndCores&) const = default;
};

// What some of a user's jobs have been allocated, or may be at most.
struct QueuedUsage {
  std::string account, partitions, qos;  // the last two may be lists
  NodesAndCores size;
};

// What the rules need to know about the user, apart from the request.
struct RuleUser {
  std::uint32_t uid = 0;
  std::vector<std::uint32_t> gids{};
  // Called only where a rule sums over jobs, since it takes a lock and reads the queue.
  std::function<const std::vector<QueuedUsage>&()> queued{};
  NodesAndCores earlier_components{};  // of the same heterogeneous job
  bool is_component = false;
  bool may_rewrite_layout = true;  // `scontrol update` cannot change the fields that Layout sets
};

// The sum over those of the user's jobs that the rule selects. A job that lists partitions or QOS
// counts if the rule selects any of them.
NodesAndCores usage_under(const Rule& rule, const RuleUser& user);

}  // namespace sgate
