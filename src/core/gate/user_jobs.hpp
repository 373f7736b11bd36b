// One user's jobs, queued and in flight, for the length of one decision.
#pragma once

#include "core/gate/in_flight.hpp"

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
                     const std::vector<QueuedUsage>* crontab = nullptr) {
    return {.uid = uid_,
            .gids = gids,
            .names = &names,
            .queued = [this, crontab]() -> const std::vector<QueuedUsage>& {
              if (usage_) return *usage_;
              usage_ = locked().usage(uid_);
              if (crontab != nullptr) {
                std::erase_if(*usage_, [](const QueuedUsage& usage) { return usage.from_crontab; });
                usage_->insert(usage_->end(), crontab->begin(), crontab->end());
              }
              return *usage_;
            }};
  }

 private:
  InFlightJobs& in_flight_;
  Queue& queue_;
  std::uint32_t uid_;
  std::optional<RpcId> only_rpc_;
  std::optional<InFlightJobs::Locked> locked_;
  std::optional<std::vector<QueuedUsage>> usage_;
};

}  // namespace sgate
