// What a user's queued jobs add up to, for the rules that sum over jobs.
#pragma once

#include <functional>

#include "core/model/tres.hpp"
#include "core/policy/policy.hpp"
#include "core/util/step_budget.hpp"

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
  [[nodiscard]] NodesAndCores less(const NodesAndCores& other) const {
    return {subtract(nodes, other.nodes), subtract(cores, other.cores)};
  }
  [[nodiscard]] NodesAndCores at_most(const NodesAndCores& other) const {
    return {std::min(nodes, other.nodes), std::min(cores, other.cores)};
  }
  [[nodiscard]] NodesAndCores at_least(const NodesAndCores& other) const {
    return {std::max(nodes, other.nodes), std::max(cores, other.cores)};
  }
  bool operator==(const NodesAndCores&) const = default;
};

// What some of a user's jobs have been allocated, or may be at most.
struct QueuedUsage {
  std::string account, partitions, qos;  // the last two may be lists
  NodesAndCores size;
  // Under Mode=warn or log, what the jobs would count if the rules were enforced: nothing for one
  // that they would have refused. So a trial gives the verdicts that Mode=enforce would.
  NodesAndCores if_enforced = size;
  bool from_crontab = false;
  bool anywhere = false;  // it stands for jobs in too many places to list, so every rule counts it
};

// What the rules need to know about the user, apart from the request.
struct RuleUser {
  std::uint32_t uid = 0;
  std::vector<std::uint32_t> gids{};
  const ClientNames* names = nullptr;
  // Called only where a rule sums over jobs, since it takes a lock and reads the queue.
  std::function<const std::vector<QueuedUsage>&()> queued{};
  NodesAndCores earlier_components{};  // of the same heterogeneous job
  bool is_component = false;
  bool may_rewrite_layout = true;  // `scontrol update` cannot change the fields that Layout sets
};

// The sum over those of the user's jobs that the rule selects. A job that lists partitions or QOS
// counts if the rule selects any of them. If the steps run out, all the user's jobs count.
NodesAndCores usage_under(const Rule& rule, const RuleUser& user, Mode mode, StepBudget& steps);

}  // namespace sgate
