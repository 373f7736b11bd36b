#include "core/rules/usage.hpp"

#include "core/util/strings.hpp"

namespace sgate {
namespace {

// Whether a selector names any entry of a job's list.
bool names_any(const Selector& selector, std::string_view list, StepBudget& steps) {
  if (selector.empty()) return true;
  const auto entries = split(list);
  steps.spend(1 + entries.size() * (1 + selector.size()) / 8);
  return std::ranges::any_of(entries,
                             [&](std::string_view name) { return selects_name(selector, name); });
}

}  // namespace

SizeCounts usage_under(const Rule& rule, const RuleUser& user, std::string_view account, Mode mode,
                       UserView& view) {
  StepBudget& steps = view.steps;
  const bool over_account = rule.sums_over_account();
  const std::vector<QueuedUsage>& queued =
      over_account ? user.queued_in_account(account) : user.queued();
  const auto is_below_parent = [&](const QueuedUsage& usage) {
    if (rule.parent_accounts.empty() || over_account) return true;
    steps.spend(8 + rule.parent_accounts.size());
    const std::string_view partition =
        std::string_view(usage.partitions).substr(0, usage.partitions.find(','));
    return rule.selects_account(usage.account, view.has_accounting()
                                                   ? view.association(usage.account, partition)
                                                   : nullptr);
  };
  const auto sum_of = [&](auto selects) {
    SizeCounts sum;
    for (const QueuedUsage& usage : queued) {
      if (usage.anywhere || selects(usage))
        sum += mode == Mode::Enforce ? usage.size : usage.if_enforced;
    }
    return sum;
  };
  const auto is_selected = [&](const QueuedUsage& usage) {
    return names_any(rule.accounts, usage.account, steps) &&
           names_any(rule.partitions, usage.partitions, steps) &&
           names_any(rule.qos, usage.qos, steps) &&
           names_any(rule.reservations, usage.reservations, steps) &&
           selects_name(rule.job_types, job_type_name(usage.interactive)) && is_below_parent(usage);
  };
  SizeCounts selected;
  if (steps.attempt(Work::Rules, [&] { selected = sum_of(is_selected); })) return selected;
  return sum_of([](const QueuedUsage&) { return true; });
}

}  // namespace sgate
