// A site's policy: sgate's arguments in plugstack.conf, and the rules file that they name.
#pragma once

#include <array>
#include <bitset>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/policy/rule.hpp"

namespace sgate {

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
  [[nodiscard]] bool limit_the_allocation() const;
  [[nodiscard]] bool exempt() const { return choice<Exempt>(Key::Exempt) == Exempt::Yes; }

  // Takes the keys that the rule sets, unless a later line has set them.
  void offer(const Rule& rule);
  // Takes the stricter value of each key, for a job that may run under either set of rules.
  void tighten(const RulesInForce& other);
  void take(Key key, const RulesInForce& other) {
    rules_.at(static_cast<std::size_t>(key)) = other.rule(key);
  }
  // Drops every key that Exempt lifts.
  void lift();

  bool operator==(const RulesInForce&) const = default;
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
  // The names that a pattern is held against.
  std::function<std::vector<std::string>()> user_names{}, group_names{};
  bool lists_all = true;  // otherwise a pattern that matches none of them may still match someone
};

// A policy as it was written, before its names are looked up.
struct ParsedPolicy {
  std::string help, rules_path;
  Setting step_rate;
  std::vector<Rule> rules;            // the first holds the keys of the plugstack.conf line itself
  std::vector<std::string> warnings;  // of lines that may not mean what their author meant
};

// A policy that is ready to be asked which rules hold for a job.
class Policy : public ParsedPolicy {
 public:
  Policy() = default;
  // Each unknown user or group adds a warning.
  Policy(ParsedPolicy parsed, const Directory& directory);
  // A policy points into its own rules, so it can be moved but not copied.
  Policy(Policy&&) = default;
  Policy& operator=(Policy&&) = default;

  // The cost does not grow with the rules that are about other users, accounts or partitions.
  [[nodiscard]] RulesInForce in_force(const RuleTarget& target) const;
  // The groups named in rules that list the user as a member.
  [[nodiscard]] std::vector<std::uint32_t> groups_of(std::uint32_t uid) const;
  // Of a name that a rule lists.
  [[nodiscard]] std::optional<std::uint32_t> uid_of(const std::string& user) const;
  [[nodiscard]] std::optional<std::uint32_t> gid_of(const std::string& group) const;
  [[nodiscard]] bool names_groups() const { return names_groups_; }
  [[nodiscard]] bool depends_on_account() const { return depends_on_account_; }
  // Whether a User or Group selector holds `*`, or a name that the name service did not know. Then
  // in_force() needs the user's names.
  [[nodiscard]] bool matches_names() const { return matches_names_; }
  [[nodiscard]] bool selects_job_types() const { return selects_job_types_; }
  [[nodiscard]] bool selects_reservations() const { return selects_reservations_; }
  [[nodiscard]] bool may_select_reservation(std::string_view name) const;
  // Whether any line switches the key on.
  [[nodiscard]] bool uses(Key key) const { return used_.test(static_cast<std::size_t>(key)); }
  // Whether a rule on size or shape could apply to some job.
  [[nodiscard]] bool limits_any_allocation() const;
  // How many of the days that Until names were over at that time.
  [[nodiscard]] std::size_t days_over_at(std::time_t time) const;

 private:
  using Positions = std::vector<std::size_t>;  // in `rules`

  // A pattern is filed under its text up to the first `*`.
  class NameIndex {
   public:
    void add(const Selector& selector, std::size_t position);
    template <class Visit>
    void for_each_candidate(std::string_view name, Visit visit) const;

   private:
    std::unordered_map<std::string, Positions> by_name_, by_start_;
    std::set<std::size_t> start_lengths_;
  };

  void index(std::size_t position);

  std::unordered_map<std::uint32_t, Positions> by_uid_, by_gid_;
  NameIndex by_user_, by_group_, by_account_, by_parent_, by_reservation_, by_qos_, by_partition_;
  NameIndex naming_reservations_;  // also the rules that are filed under another selector
  Positions by_type_or_day_;
  std::unordered_map<std::string, std::uint32_t> uids_, gids_;
  std::bitset<kKeyCount> used_;
  std::vector<std::time_t> expiries_;  // sorted
  bool matches_names_ = false, selects_job_types_ = false, selects_reservations_ = false;
  RulesInForce for_everyone_;
  bool names_groups_ = false, depends_on_account_ = false;
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> memberships_;
};

}  // namespace sgate
