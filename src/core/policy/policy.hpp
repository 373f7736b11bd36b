// A site's policy: sgate's arguments in plugstack.conf, and the rules file that they name.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/util/count.hpp"

namespace sgate {

enum class Key {
  MaxNodes,
  MaxCores,
  MaxSubmitNodes,
  MaxSubmitCores,
  Layout,
  Overcommit,
  CpuBind,
  MpiMapping,
  SubmitRate,
  Mode
};
constexpr std::size_t kKeyCount = 10;

// In the order of their words in the table of keys; the first is the default.
enum class Mode { Enforce, Warn, Log };
enum class Layout { Any, Socket, Balanced };
enum class Overcommit { Yes, No };
enum class CpuBind { Off, Cores, Sockets, Threads };
enum class MpiMapping { Off, Auto };

struct Setting {
  Cap cap;               // of a cap or a rate
  Count seconds = 0;     // of a rate
  std::size_t word = 0;  // of a choice
};

// Who asks, and for where.
struct Subject {
  std::uint32_t uid = 0;
  std::vector<std::uint32_t> gids;
  std::string_view account, partition, qos;
};

struct Rule {
  std::string place;  // file:line
  std::vector<std::string> users, groups, accounts, partitions, qos;
  std::array<std::optional<Setting>, kKeyCount> settings;

  // Filled in by Policy::resolve_names().
  std::vector<std::uint32_t> uids, gids;

  [[nodiscard]] bool selects(const Subject& subject) const;
};

// For each key, the last rule that matches and sets it.
class RulesInForce {
 public:
  [[nodiscard]] const Rule* rule(Key key) const { return rules_.at(static_cast<std::size_t>(key)); }
  [[nodiscard]] Setting setting(Key key) const;
  [[nodiscard]] Cap cap(Key key) const { return setting(key).cap; }

  template <class Choice>
  [[nodiscard]] Choice choice(Key key) const {
    return static_cast<Choice>(setting(key).word);
  }
  [[nodiscard]] Mode mode() const { return choice<Mode>(Key::Mode); }

  [[nodiscard]] bool sum_jobs() const;
  // Whether any of them has a say in a job's size or layout.
  [[nodiscard]] bool shape_jobs() const;

  void offer(const Rule& rule);
  // For a job that may run under either set of rules.
  void tighten(const RulesInForce& other);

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

class Policy {
 public:
  // It points into its own rules, so it can be moved but not copied.
  Policy() = default;
  Policy(Policy&&) = default;
  Policy& operator=(Policy&&) = default;

  Count edition = 0;  // counts the policies that one controller has had
  std::string help, rules_path;
  Setting step_rate;
  std::vector<Rule> rules;  // the first holds the plugstack.conf line's own keys

  // Readies the rules for in_force(), and returns a warning for each unknown name.
  std::vector<std::string> resolve_names(const Directory& directory);

  // The cost does not grow with the rules that are about other users, accounts or partitions.
  [[nodiscard]] RulesInForce in_force(const Subject& subject) const;
  // The groups named in rules that list the user as a member.
  [[nodiscard]] std::vector<std::uint32_t> groups_of(std::uint32_t uid) const;
  [[nodiscard]] bool names_groups() const { return names_groups_; }
  [[nodiscard]] bool depends_on_account() const { return depends_on_account_; }

 private:
  template <class Name>
  using Index = std::unordered_map<Name, std::vector<std::size_t>>;

  void index(std::size_t position);

  Index<std::uint32_t> by_uid_, by_gid_;
  Index<std::string> by_account_, by_qos_, by_partition_;
  RulesInForce for_everyone_;
  bool names_groups_ = false, depends_on_account_ = false;
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> memberships_;
};

}  // namespace sgate
