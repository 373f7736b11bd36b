// One line of a policy, and which jobs it selects.
#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <vector>

#include "core/model/accounting.hpp"
#include "core/policy/rule_keys.hpp"

namespace sgate {

// The names of a user and of that user's groups. They serve patterns, and AuthInfo=use_client_ids,
// where the controller need not know any user or group.
struct ClientNames {
  std::string_view user{};
  std::vector<std::string_view> groups{};
};

// What the selectors of a rule are matched against: who submits what, to where, and when.
struct RuleTarget {
  std::uint32_t uid = 0;
  std::vector<std::uint32_t> gids{};
  std::string_view account{}, partition{}, qos{};
  const ClientNames* names = nullptr;
  const Association* association = nullptr;  // it leads to the accounts above `account`
  std::string_view reservation{};
  bool interactive = false;
  std::time_t submitted = 0;  // 0 for now
};

// The names of one selector, which may hold `*`. An empty one selects every job.
using Selector = std::vector<std::string>;

bool is_pattern(std::string_view name);
// Letter case is ignored.
bool matches(std::string_view pattern, std::string_view name);
bool selects_name(const Selector& selector, std::string_view name);

constexpr std::string_view job_type_name(bool interactive) {
  return interactive ? "interactive" : "batch";
}

struct Rule {
  std::string source;  // file:line
  Selector users, groups, accounts, parent_accounts, partitions, qos, reservations, job_types;
  std::string last_day;     // of Until, as it was written
  std::time_t expires = 0;  // the first second after that day; 0 without Until
  std::vector<std::pair<Key, Setting>> settings;
  std::string message;
  // The sorted ids of `users` and `groups`, filled in when a Policy is made.
  std::vector<std::uint32_t> uids, gids;

  [[nodiscard]] bool selects(const RuleTarget& target) const;
  // By Account and ParentAccount.
  [[nodiscard]] bool selects_account(std::string_view account,
                                     const Association* association) const;
  [[nodiscard]] bool selects_reservation(std::string_view name) const;
  [[nodiscard]] bool has_expired(std::time_t time) const;

  [[nodiscard]] bool sets(Key key) const;
  // The key's default if the line does not set it.
  [[nodiscard]] Setting setting(Key key) const;
  void set(Key key, const Setting& setting);
  [[nodiscard]] bool sums_over_account() const {
    return static_cast<SumOver>(setting(Key::SumOver).choice) == SumOver::Account;
  }
};

}  // namespace sgate
