// The keys that a site rule can set. All that sgate knows about a key is its row in rule_keys.cpp.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/util/token_bucket.hpp"

namespace sgate {

enum class Key {
  MaxNodes,
  MaxCores,
  MaxGpus,
  MaxSubmitNodes,
  MaxSubmitCores,
  MaxSubmitGpus,
  MinNodes,
  MinCores,
  MinGpus,
  MaxSockets,
  MinMemPerNode,
  MaxMemPerNode,
  MaxCoresPerGpu,
  MaxMemPerGpu,
  WholeNodes,
  MaxTime,
  Require,
  Layout,
  Overcommit,
  CpuBind,
  MpiMapping,
  SubmitRate,
  SumOver,
  Message,
  Exempt,
  Mode,  // stays last, for kKeyCount
};
constexpr std::size_t kKeyCount = static_cast<std::size_t>(Key::Mode) + 1;

// The first value of each is the default.
enum class Mode { Enforce, Warn, Log };
enum class Layout { Any, Socket, Balanced };
enum class Overcommit { Yes, No };
enum class CpuBind { Off, Cores, Sockets, Threads };
enum class MpiMapping { Off, Auto };
enum class WholeNodes { Any, Never, Multinode, Always };
enum class SumOver { User, Account };
enum class Exempt { No, Yes };

// The value of one key. A default-constructed one is the key's default.
struct Setting {
  MaybeUnlimited cap{};    // of a cap or a minimum, or the N of a rate
  Count seconds = 0;       // of a rate
  std::size_t choice = 0;  // the value of one of the enums above, or the bits of a list

  [[nodiscard]] bool is_default() const { return !cap.limited() && choice == 0; }
  [[nodiscard]] Rate rate() const { return {.events = cap.value(), .seconds = seconds}; }
};

enum class Syntax {
  Number,  // N or UNLIMITED
  Memory,  // the same, with Slurm's units
  Time,    // one of Slurm's time formats, or UNLIMITED
  Rate,    // N/SECONDS or UNLIMITED
  Choice,  // one of the row's words
  List,    // any of the row's words
  Text,    // kept in Rule::message
};

enum class RuleStage {
  Gate,        // acts on the submission, whatever the job's size
  Options,     // acts on what the user typed, whichever nodes the job gets
  Allocation,  // acts on what one job may be allocated
  Shape,       // acts on what the job gets at least, on each node, or for each GPU
  Sum,         // acts on what the user's jobs add up to
  Step,        // acts on the job's steps
  Line,        // says something about the other keys of its own line
};

constexpr bool limits_allocation(RuleStage stage) {
  return stage == RuleStage::Allocation || stage == RuleStage::Shape || stage == RuleStage::Sum;
}

// Which of two values holds for a job that lists partitions or QOS with different rules.
enum class Stricter {
  Lower,       // the lower cap, or the slower rate
  Higher,      // the higher minimum
  NotDefault,  // the first value that switches the rule on
  Earlier,     // the choice that stands earlier in its enum
};

struct Choice {
  std::string_view word;
  std::size_t value;
};

struct KeyRow {
  Key id;
  std::string_view name;
  Syntax syntax;
  std::span<const Choice> choices{};
  RuleStage stage = RuleStage::Gate;
  Stricter stricter = Stricter::Lower;
  std::string_view resource{};  // what a cap counts
  bool read_on_nodes = false;   // the SPANK plugin needs the value

  // Whether it caps the nodes, cores or GPUs of one job, or of several together.
  [[nodiscard]] bool is_size_cap() const {
    return syntax == Syntax::Number && (stage == RuleStage::Allocation || stage == RuleStage::Sum);
  }
  [[nodiscard]] bool is_minimum() const { return stricter == Stricter::Higher; }
};

const std::array<KeyRow, kKeyCount>& key_table();
const KeyRow& row_of(Key key);

bool is_stricter(Key key, const Setting& setting, const Setting& than);

// The value as a rules file spells it.
std::string format_setting(Key key, const Setting& setting);
std::optional<Setting> parse_setting(const KeyRow& row, std::string_view text);
// What parse_setting() would have taken in place of `given`.
std::string expected_value(const KeyRow& row, std::string_view given);

}  // namespace sgate
