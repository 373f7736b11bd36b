#include "core/rules/usage.hpp"

#include "core/util/strings.hpp"

namespace sgate {
namespace {

// Whether a selector names any entry of a job's list.
bool names_any(const std::vector<std::string>& selector, std::string_view list, StepBudget& steps) {
  if (selector.empty()) return true;
  const auto entries = split(list);
  steps.spend(1 + entries.size() * (1 + selector.size()) / 8);
  return std::ranges::find_first_of(entries, selector, iequals) != entries.end();
}

}  // namespace

NodesAndCores usage_under(const Rule& rule, const RuleUser& user, Mode mode, StepBudget& steps) {
  const std::vector<QueuedUsage>& queued = user.queued();
  const auto sum_of = [&](auto selects) {
    NodesAndCores sum;
    for (const QueuedUsage& usage : queued) {
      if (usage.anywhere || selects(usage))
        sum += mode == Mode::Enforce ? usage.size : usage.if_enforced;
    }
    return sum;
  };
  const auto is_selected = [&](const QueuedUsage& usage) {
    return names_any(rule.accounts, usage.account, steps) &&
           names_any(rule.partitions, usage.partitions, steps) &&
           names_any(rule.qos, usage.qos, steps);
  };
  NodesAndCores selected;
  if (steps.attempt(Work::Rules, [&] { selected = sum_of(is_selected); })) return selected;
  return sum_of([](const QueuedUsage&) { return true; });
}

}  // namespace sgate
