// One user's jobs, queued and in flight, for the length of one decision.
#pragma once

#include <map>

#include "core/gate/gate.hpp"
#include "core/gate/in_flight.hpp"
#include "core/util/strings.hpp"

namespace sgate {

// The lock on the in-flight records is taken when a decision first needs them, which most never do,
// and is kept until the decision is over.
class UserJobs {
 public:
  // With `only_rpc`, every other RPC is known to be over.
  UserJobs(InFlightJobs& in_flight, Queue& queue, std::uint32_t uid,
           std::optional<RpcId> only_rpc = std::nullopt)
      : in_flight_(in_flight), queue_(queue), uid_(uid), only_rpc_(only_rpc) {}

  InFlightJobs::Locked& locked() {
    if (locked_) return *locked_;
    locked_.emplace(in_flight_.lock(queue_));
    if (only_rpc_) locked_->end_all_but(*only_rpc_);
    return *locked_;
  }

  // With `crontab`, its entries count in place of the jobs of the user's present crontab.
  RuleUser rule_user(const std::vector<std::uint32_t>& gids, const ClientNames& names,
                     const GateContext& context,
                     const std::vector<QueuedUsage>* crontab = nullptr) {
    crontab_ = crontab;
    names_ = names;
    if (names_.user.empty() && context.policy.matches_names())
      names_.user = context.view.user_name();
    return {
        .uid = uid_,
        .gids = gids,
        .names = &names_,
        .queued = [this]() -> const std::vector<QueuedUsage>& { return own_usage(); },
        .queued_in_account = [this](std::string_view account) -> const std::vector<QueuedUsage>& {
          return usage_in(account);
        }};
  }

 private:
  const std::vector<QueuedUsage>& own_usage() {
    if (usage_) return *usage_;
    usage_ = locked().usage(uid_);
    if (crontab_ != nullptr) {
      std::erase_if(*usage_, [](const QueuedUsage& usage) { return usage.from_crontab; });
      usage_->insert(usage_->end(), crontab_->begin(), crontab_->end());
    }
    return *usage_;
  }

  const std::vector<QueuedUsage>& usage_in(std::string_view account) {
    const auto [entry, is_new] = accounts_.try_emplace(lower(account));
    std::vector<QueuedUsage>& all = entry->second;
    if (is_new) all = locked().usage_in(entry->first);
    if (!is_new || crontab_ == nullptr) return all;
    for (const QueuedUsage& own : locked().usage(uid_)) {
      const auto same = std::ranges::find(all, own.place(), &QueuedUsage::place);
      if (!own.from_crontab || same == all.end()) continue;
      same->size = same->size.less(own.size);
      same->if_enforced = same->if_enforced.less(own.if_enforced);
    }
    std::ranges::copy_if(*crontab_, std::back_inserter(all),
                         [&](const QueuedUsage& usage) { return iequals(usage.account, account); });
    return all;
  }

  InFlightJobs& in_flight_;
  Queue& queue_;
  std::uint32_t uid_;
  std::optional<RpcId> only_rpc_;
  std::optional<InFlightJobs::Locked> locked_;
  ClientNames names_;
  const std::vector<QueuedUsage>* crontab_ = nullptr;
  std::optional<std::vector<QueuedUsage>> usage_;
  std::map<std::string, std::vector<QueuedUsage>> accounts_;
};

}  // namespace sgate
