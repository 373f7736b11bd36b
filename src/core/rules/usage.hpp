// What the queued jobs of a user or an account add up to, for the rules that sum over jobs.
#pragma once

#include <functional>
#include <tuple>

#include "core/model/tres.hpp"
#include "core/model/user_view.hpp"
#include "core/policy/policy.hpp"
#include "core/rules/size_counts.hpp"
#include "core/util/step_budget.hpp"

namespace sgate {

// What some jobs have been allocated, or may be at most.
struct QueuedUsage {
  std::string account, partitions, qos;  // the last two may be lists
  SizeCounts size;
  // Under Mode=warn or log, what the jobs would count if the rules were enforced: nothing for one
  // that they would have refused. So a trial gives the verdicts that Mode=enforce would.
  SizeCounts if_enforced = size;
  bool from_crontab = false;
  std::string reservations{};
  bool interactive = false;
  bool anywhere = false;  // it stands for jobs in too many places to list, so every rule counts it

  // Jobs of one place are selected by the same rules.
  [[nodiscard]] auto place() const {
    return std::tie(account, partitions, qos, reservations, interactive, from_crontab);
  }
};

// What the rules need to know about the user, apart from the request.
struct RuleUser {
  std::uint32_t uid = 0;
  std::vector<std::uint32_t> gids{};
  const ClientNames* names = nullptr;
  // Called only where a rule sums over jobs, since it takes a lock and reads the queue.
  std::function<const std::vector<QueuedUsage>&()> queued{};
  std::function<const std::vector<QueuedUsage>&(std::string_view account)> queued_in_account{};
  SizeCounts earlier_components{};  // of the same heterogeneous job
  Count later_components = 0;
  bool is_component = false;
  bool may_rewrite_layout = true;  // `scontrol update` cannot change the fields that Layout sets
};

// The sum over those jobs that the rule selects: the user's, or under SumOver=account all that are
// in `account`. A job that lists partitions or QOS counts if the rule selects any of them. If the
// steps run out, all those jobs count.
SizeCounts usage_under(const Rule& rule, const RuleUser& user, std::string_view account, Mode mode,
                       UserView& view);

}  // namespace sgate
