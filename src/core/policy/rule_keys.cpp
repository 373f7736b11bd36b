#include "core/policy/rule_keys.hpp"

#include <fmt/core.h>

#include "core/util/table.hpp"

namespace sgate {
namespace {

template <class Enum>
constexpr Choice choice(std::string_view word, Enum value) {
  return {word, static_cast<std::size_t>(value)};
}

constexpr std::array kModes{choice("enforce", Mode::Enforce), choice("warn", Mode::Warn),
                            choice("log", Mode::Log)};
constexpr std::array kLayouts{choice("any", Layout::Any), choice("socket", Layout::Socket),
                              choice("balanced", Layout::Balanced)};
constexpr std::array kOvercommits{choice("yes", Overcommit::Yes), choice("no", Overcommit::No)};
constexpr std::array kCpuBinds{choice("off", CpuBind::Off), choice("cores", CpuBind::Cores),
                               choice("sockets", CpuBind::Sockets),
                               choice("threads", CpuBind::Threads)};
constexpr std::array kMpiMappings{choice("off", MpiMapping::Off), choice("auto", MpiMapping::Auto)};

// clang-format off
constexpr std::array<KeyRow, kKeyCount> kKeys{{
  {.id = Key::MaxNodes, .name = "MaxNodes", .syntax = Syntax::Cap,
   .stage = RuleStage::Allocation, .stricter = Stricter::Lower, .resource = "node"},
  {.id = Key::MaxCores, .name = "MaxCores", .syntax = Syntax::Cap,
   .stage = RuleStage::Allocation, .stricter = Stricter::Lower, .resource = "cores"},
  {.id = Key::MaxSubmitNodes, .name = "MaxSubmitNodes", .syntax = Syntax::Cap,
   .stage = RuleStage::Sum, .stricter = Stricter::Lower, .resource = "node"},
  {.id = Key::MaxSubmitCores, .name = "MaxSubmitCores", .syntax = Syntax::Cap,
   .stage = RuleStage::Sum, .stricter = Stricter::Lower, .resource = "cores"},
  {.id = Key::Layout, .name = "Layout", .syntax = Syntax::Choice, .choices = kLayouts,
   .stage = RuleStage::Allocation, .stricter = Stricter::NotDefault},
  {.id = Key::Overcommit, .name = "Overcommit", .syntax = Syntax::Choice, .choices = kOvercommits,
   .stage = RuleStage::Allocation, .stricter = Stricter::NotDefault, .read_on_nodes = true},
  {.id = Key::CpuBind, .name = "CpuBind", .syntax = Syntax::Choice, .choices = kCpuBinds,
   .stage = RuleStage::Step, .stricter = Stricter::NotDefault},
  {.id = Key::MpiMapping, .name = "MpiMapping", .syntax = Syntax::Choice, .choices = kMpiMappings,
   .stage = RuleStage::Step, .stricter = Stricter::NotDefault, .read_on_nodes = true},
  {.id = Key::SubmitRate, .name = "SubmitRate", .syntax = Syntax::Rate,
   .stage = RuleStage::Gate, .stricter = Stricter::Lower},
  {.id = Key::Mode, .name = "Mode", .syntax = Syntax::Choice, .choices = kModes,
   .stage = RuleStage::Gate, .stricter = Stricter::Earlier, .read_on_nodes = true},
}};
// clang-format on
static_assert(is_in_order_of_ids(kKeys));

}  // namespace

const std::array<KeyRow, kKeyCount>& key_table() { return kKeys; }

const KeyRow& row_of(Key key) { return kKeys.at(static_cast<std::size_t>(key)); }

bool is_stricter(Key key, const Setting& setting, const Setting& than) {
  switch (row_of(key).stricter) {
    case Stricter::Lower:
      if (setting.seconds == 0 || than.seconds == 0) return setting.cap.value() < than.cap.value();
      return setting.cap.value() * than.seconds < than.cap.value() * setting.seconds;
    case Stricter::NotDefault:
      return than.is_default() && !setting.is_default();
    case Stricter::Earlier:
      return setting.choice < than.choice;
  }
  return false;
}

std::string format_setting(Key key, const Setting& setting) {
  const KeyRow& row = row_of(key);
  for (const Choice& choice : row.choices) {
    if (choice.value == setting.choice) return std::string(choice.word);
  }
  if (!setting.cap.limited()) return "UNLIMITED";
  return row.syntax == Syntax::Cap ? std::to_string(setting.cap.value())
                                   : fmt::format("{}/{}", setting.cap.value(), setting.seconds);
}

}  // namespace sgate
