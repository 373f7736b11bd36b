// The groups of the users who submit, learnt outside the hooks. It finds what a group's own member
// list leaves out: primary groups, and directories that do not list members.
#pragma once

#include <chrono>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "core/policy/policy.hpp"

namespace sgate::controller {

class GroupCache {
 public:
  // What is known now. A new user is looked up by the next call of learn().
  std::vector<std::uint32_t> groups_of(std::uint32_t uid, std::uint32_t job_gid,
                                       const Policy& policy);

  // Likewise the names of the user and the groups, for patterns. `from_client` is kept if it has
  // any.
  ClientNames names_of(std::uint32_t uid, ClientNames from_client, const Policy& policy);
  // Likewise for a group that a partition names. The result is empty until it was looked up.
  std::optional<std::uint32_t> id_of(const std::string& group);

  // From the loader's thread.
  void learn();
  void refresh();

 private:
  void ask_again();

  std::mutex mutex_;
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> known_;
  std::vector<std::uint32_t> wanted_;
  std::unordered_set<std::uint32_t> unanswered_;
  std::chrono::steady_clock::time_point next_retry_;
  bool learns_names_ = false;
  std::unordered_map<std::uint32_t, ClientNames> names_;
  std::unordered_set<std::string> texts_;  // that names_ points into, so none is ever erased
  std::unordered_map<std::string, std::optional<std::uint32_t>> ids_;
  std::vector<std::string> wanted_groups_;
};

}  // namespace sgate::controller
