// The keys that a site rule can set. All that sgate knows about a key is its row in rule_keys.cpp.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "core/util/token_bucket.hpp"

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
  Mode,  // stays last, for kKeyCount
};
constexpr std::size_t kKeyCount = static_cast<std::size_t>(Key::Mode) + 1;

// The first value of each is the default.
enum class Mode { Enforce, Warn, Log };
enum class Layout { Any, Socket, Balanced };
enum class Overcommit { Yes, No };
enum class CpuBind { Off, Cores, Sockets, Threads };
enum class MpiMapping { Off, Auto };

// The value of one key. A default-constructed one is the key's default.
struct Setting {
  MaybeUnlimited cap{};    // of a cap, or the N of a rate
  Count seconds = 0;       // of a rate
  std::size_t choice = 0;  // the value of one of the enums above

  [[nodiscard]] bool is_default() const { return !cap.limited() && choice == 0; }
  [[nodiscard]] Rate rate() const { return {.events = cap.value(), .seconds = seconds}; }
};

enum class Syntax {
  Cap,     // N or UNLIMITED
  Rate,    // N/SECONDS or UNLIMITED
  Choice,  // one of the row's words
};

enum class RuleStage {
  Gate,        // acts on the submission, whatever the job's size
  Allocation,  // acts on what one job may be allocated
  Sum,         // acts on what the user's jobs add up to
  Step,        // acts on the job's steps
};

// Which of two values holds for a job that lists partitions or QOS with different rules.
enum class Stricter {
  Lower,       // the lower cap, or the slower rate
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
};

const std::array<KeyRow, kKeyCount>& key_table();
const KeyRow& row_of(Key key);

bool is_stricter(Key key, const Setting& setting, const Setting& than);

// The value as a rules file spells it.
std::string format_setting(Key key, const Setting& setting);

}  // namespace sgate
