// A site's policy: sgate's arguments in plugstack.conf, and the rules file that they name.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/policy/rule_keys.hpp"

namespace sgate {

// The names that come with a job under AuthInfo=use_client_ids, where the controller need not know
// any user or group.
struct ClientNames {
  std::string_view user{};
  std::vector<std::string_view> groups{};
};

// What the selectors of a rule are matched against: who submits, and to where.
struct RuleTarget {
  std::uint32_t uid = 0;
  std::vector<std::uint32_t> gids{};
  std::string_view account{}, partition{}, qos{};
  const ClientNames* names = nullptr;
};

struct Rule {
  std::string source;  // file:line
  std::vector<std::string> users, groups, accounts, partitions, qos;
  std::array<std::optional<Setting>, kKeyCount> settings;

  // The ids of `users` and `groups`, filled in when a Policy is made.
  std::vector<std::uint32_t> uids, gids;

  [[nodiscard]] bool selects(const RuleTarget& target) const;
  [[nodiscard]] bool sets(Key key) const {
    return settings.at(static_cast<std::size_t>(key)).has_value();
  }
  // The key's default if the line does not set it.
  [[nodiscard]] Setting setting(Key key) const {
    return settings.at(static_cast<std::size_t>(key)).value_or(Setting());
  }
};

// For each key, the last rule that matches and sets it.
class RulesInForce {
 public:
  [[nodiscard]] const Rule* rule(Key key) const { return rules_.at(static_cast<std::size_t>(key)); }
  [[nodiscard]] Setting setting(Key key) const;
  [[nodiscard]] MaybeUnlimited cap(Key key) const { return setting(key).cap; }

  template <class Enum>
  [[nodiscard]] Enum choice(Key key) const {
    return static_cast<Enum>(setting(key).choice);
  }
  [[nodiscard]] Mode mode() const { return choice<Mode>(Key::Mode); }

  // Whether a key of that stage is switched on.
  [[nodiscard]] bool act_at(RuleStage stage) const;
  [[nodiscard]] bool limit_size_or_layout() const {
    return act_at(RuleStage::Allocation) || act_at(RuleStage::Sum);
  }

  // Takes the keys that the rule sets, unless a later line has set them.
  void offer(const Rule& rule);
  // Takes the stricter value of each key, for a job that may run under either set of rules.
  void tighten(const RulesInForce& other);

  // Any order, so that sets of rules can be the keys of a map.
  bool operator<(const RulesInForce& other) const {
    return std::ranges::lexicographical_compare(rules_, other.rules_);
  }

 private:
  std::array<const Rule*, kKeyCount> rules_{};
};

// The name service, asked only while a policy is loaded.
struct Directory {
  struct Group {
    std::uint32_t gid = 0;
    std::vector<std::uint32_t> members;
  };
  std::function<std::optional<std::uint32_t>(const std::string&)> user;
  std::function<std::optional<Group>(const std::string&)> group;
};

// A policy as it was written, before its names are looked up.
struct ParsedPolicy {
  std::string help, rules_path;
  Setting step_rate;
  std::vector<Rule> rules;  // the first holds the keys of the plugstack.conf line itself
};

// A policy that is ready to be asked which rules hold for a job.
class Policy : public ParsedPolicy {
 public:
  Policy() = default;
  // Each unknown user or group adds a line to `warnings`.
  Policy(ParsedPolicy parsed, const Directory& directory, std::vector<std::string>& warnings);
  // A policy points into its own rules, so it can be moved but not copied.
  Policy(Policy&&) = default;
  Policy& operator=(Policy&&) = default;

  // The cost does not grow with the rules that are about other users, accounts or partitions.
  [[nodiscard]] RulesInForce in_force(const RuleTarget& target) const;
  // The groups named in rules that list the user as a member.
  [[nodiscard]] std::vector<std::uint32_t> groups_of(std::uint32_t uid) const;
  [[nodiscard]] bool names_groups() const { return names_groups_; }
  [[nodiscard]] bool depends_on_account() const { return depends_on_account_; }

 private:
  template <class Name>
  using Index = std::unordered_map<Name, std::vector<std::size_t>>;

  void index(std::size_t position);

  Index<std::uint32_t> by_uid_, by_gid_;
  Index<std::string> by_user_, by_group_, by_account_, by_qos_, by_partition_;
  RulesInForce for_everyone_;
  bool names_groups_ = false, depends_on_account_ = false;
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> memberships_;
};

}  // namespace sgate
