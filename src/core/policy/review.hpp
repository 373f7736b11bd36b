// Finds the lines of a valid policy that do not do what they seem to.
#pragma once

#include "core/model/cluster.hpp"
#include "core/policy/policy.hpp"

namespace sgate {

// Each entry reads "file:line: cause".
struct PolicyReview {
  std::vector<std::string> expired, shadowed, contradictory;
};

// With a cluster, it also finds minima that none of a partition's nodes can meet.
PolicyReview review_policy(const Policy& policy, const Cluster* cluster, std::time_t now);

// The lines whose users, accounts and parent accounts exist, but belong to no one association.
struct UserAssociation {
  std::uint32_t uid = 0;
  const Association* association = nullptr;
};
std::vector<std::string> lines_without_association(
    const Policy& policy, const std::vector<UserAssociation>& associations);

}  // namespace sgate
