#include "core/policy/rule_keys.hpp"

#include <fmt/ranges.h>

#include <fmt/core.h>

#include "core/model/required_options.hpp"
#include "core/model/tres.hpp"
#include "core/util/strings.hpp"
#include "core/util/table.hpp"
#include "core/util/units.hpp"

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

constexpr std::array kWholeNodes{choice("any", WholeNodes::Any), choice("never", WholeNodes::Never),
                                 choice("multinode", WholeNodes::Multinode),
                                 choice("always", WholeNodes::Always)};
constexpr std::array kRequired{choice("none", 0),
                               choice("time", Required::Time),
                               choice("partition", Required::Partition),
                               choice("account", Required::Account),
                               choice("mem", Required::Memory),
                               choice("nodes", Required::Nodes)};
constexpr std::array kSumsOver{choice("user", SumOver::User), choice("account", SumOver::Account)};
constexpr std::array kExemptions{choice("no", Exempt::No), choice("yes", Exempt::Yes)};

constexpr Count kLargestValue = 1'000'000'000;

// clang-format off
constexpr std::array<KeyRow, kKeyCount> kKeys{{
  {.id = Key::MaxNodes, .name = "MaxNodes", .syntax = Syntax::Number,
   .stage = RuleStage::Allocation, .stricter = Stricter::Lower, .resource = "node"},
  {.id = Key::MaxCores, .name = "MaxCores", .syntax = Syntax::Number,
   .stage = RuleStage::Allocation, .stricter = Stricter::Lower, .resource = "cores"},
  {.id = Key::MaxGpus, .name = "MaxGPUs", .syntax = Syntax::Number,
   .stage = RuleStage::Allocation, .stricter = Stricter::Lower, .resource = kGpus},
  {.id = Key::MaxSubmitNodes, .name = "MaxSubmitNodes", .syntax = Syntax::Number,
   .stage = RuleStage::Sum, .stricter = Stricter::Lower, .resource = "node"},
  {.id = Key::MaxSubmitCores, .name = "MaxSubmitCores", .syntax = Syntax::Number,
   .stage = RuleStage::Sum, .stricter = Stricter::Lower, .resource = "cores"},
  {.id = Key::MaxSubmitGpus, .name = "MaxSubmitGPUs", .syntax = Syntax::Number,
   .stage = RuleStage::Sum, .stricter = Stricter::Lower, .resource = kGpus},
  {.id = Key::MinNodes, .name = "MinNodes", .syntax = Syntax::Number,
   .stage = RuleStage::Shape, .stricter = Stricter::Higher, .resource = "node"},
  {.id = Key::MinCores, .name = "MinCores", .syntax = Syntax::Number,
   .stage = RuleStage::Shape, .stricter = Stricter::Higher, .resource = "cores"},
  {.id = Key::MinGpus, .name = "MinGPUs", .syntax = Syntax::Number,
   .stage = RuleStage::Shape, .stricter = Stricter::Higher, .resource = kGpus},
  {.id = Key::MaxSockets, .name = "MaxSockets", .syntax = Syntax::Number,
   .stage = RuleStage::Shape, .stricter = Stricter::Lower, .resource = "sockets"},
  {.id = Key::MinMemPerNode, .name = "MinMemPerNode", .syntax = Syntax::Memory,
   .stage = RuleStage::Shape, .stricter = Stricter::Higher, .resource = "mem"},
  {.id = Key::MaxMemPerNode, .name = "MaxMemPerNode", .syntax = Syntax::Memory,
   .stage = RuleStage::Shape, .stricter = Stricter::Lower, .resource = "mem"},
  {.id = Key::MaxCoresPerGpu, .name = "MaxCoresPerGPU", .syntax = Syntax::Number,
   .stage = RuleStage::Shape, .stricter = Stricter::Lower, .resource = "cores"},
  {.id = Key::MaxMemPerGpu, .name = "MaxMemPerGPU", .syntax = Syntax::Memory,
   .stage = RuleStage::Shape, .stricter = Stricter::Lower, .resource = "mem"},
  {.id = Key::WholeNodes, .name = "WholeNodes", .syntax = Syntax::Choice, .choices = kWholeNodes,
   .stage = RuleStage::Shape, .stricter = Stricter::NotDefault},
  {.id = Key::MaxTime, .name = "MaxTime", .syntax = Syntax::Time,
   .stage = RuleStage::Options, .stricter = Stricter::Lower, .resource = kTime},
  {.id = Key::Require, .name = "Require", .syntax = Syntax::List, .choices = kRequired,
   .stage = RuleStage::Options, .stricter = Stricter::NotDefault},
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
  {.id = Key::SumOver, .name = "SumOver", .syntax = Syntax::Choice, .choices = kSumsOver,
   .stage = RuleStage::Line, .stricter = Stricter::NotDefault},
  {.id = Key::Message, .name = "Message", .syntax = Syntax::Text,
   .stage = RuleStage::Line, .stricter = Stricter::NotDefault},
  {.id = Key::Exempt, .name = "Exempt", .syntax = Syntax::Choice, .choices = kExemptions,
   .stage = RuleStage::Gate, .stricter = Stricter::Earlier},
  {.id = Key::Mode, .name = "Mode", .syntax = Syntax::Choice, .choices = kModes,
   .stage = RuleStage::Gate, .stricter = Stricter::Earlier, .read_on_nodes = true},
}};
// clang-format on
static_assert(is_in_order_of_ids(kKeys));

std::optional<Count> within_range(std::optional<Count> value) {
  return value <= kLargestValue ? value : std::nullopt;
}

std::optional<Setting> parse_choices(const KeyRow& row, std::string_view text) {
  const auto words = row.syntax == Syntax::List ? split(text) : std::vector{text};
  Setting setting;
  for (const std::string_view word : words) {
    const auto known = std::ranges::find_if(
        row.choices, [&](const Choice& one) { return iequals(one.word, word); });
    if (known == row.choices.end()) return std::nullopt;
    setting.choice |= known->value;
  }
  return words.empty() ? std::nullopt : std::optional(setting);
}

std::optional<Setting> parse_rate(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const Count count = within_range(parse_count(text.substr(0, slash))).value_or(0);
  const Count seconds = within_range(parse_count(text.substr(slash + 1))).value_or(0);
  if (count == 0 || seconds == 0) return std::nullopt;
  return Setting{.cap = MaybeUnlimited(count), .seconds = seconds};
}

// To Slurm, a time or an amount of memory of 0 means all there is, which a reader may not expect.
bool takes_zero(const KeyRow& row) { return row.is_minimum() || row.is_size_cap(); }

}  // namespace

const std::array<KeyRow, kKeyCount>& key_table() { return kKeys; }

const KeyRow& row_of(Key key) { return kKeys.at(static_cast<std::size_t>(key)); }

bool is_stricter(Key key, const Setting& setting, const Setting& than) {
  switch (row_of(key).stricter) {
    case Stricter::Lower:
      if (setting.seconds == 0 || than.seconds == 0) return setting.cap.value() < than.cap.value();
      return setting.cap.value() * than.seconds < than.cap.value() * setting.seconds;
    case Stricter::Higher:
      return setting.cap.limited() &&
             (!than.cap.limited() || setting.cap.value() > than.cap.value());
    case Stricter::NotDefault:
      return than.is_default() && !setting.is_default();
    case Stricter::Earlier:
      return setting.choice < than.choice;
  }
  return false;
}

std::string format_setting(Key key, const Setting& setting) {
  const KeyRow& row = row_of(key);
  std::vector<std::string_view> words;
  for (const Choice& choice : row.choices) {
    if (choice.value == setting.choice ||
        (row.syntax == Syntax::List && (choice.value & setting.choice) != 0))
      words.push_back(choice.word);
  }
  if (!words.empty()) return fmt::format("{}", fmt::join(words, ","));
  if (!setting.cap.limited()) return row.is_minimum() ? "0" : "UNLIMITED";
  if (row.syntax == Syntax::Rate) return fmt::format("{}/{}", setting.cap.value(), setting.seconds);
  if (row.syntax == Syntax::Time) return format_minutes(setting.cap.value());
  return row.syntax == Syntax::Memory ? format_memory(setting.cap.value())
                                      : std::to_string(setting.cap.value());
}

std::optional<Setting> parse_setting(const KeyRow& row, std::string_view text) {
  if (row.syntax == Syntax::Text) return Setting{.choice = 1};
  if (!row.choices.empty()) return parse_choices(row, text);
  if (iequals(text, "UNLIMITED") || iequals(text, "INFINITE"))
    return row.is_minimum() ? std::nullopt : std::optional(Setting());
  if (row.syntax == Syntax::Rate) return parse_rate(text);
  const auto value = within_range(row.syntax == Syntax::Time     ? parse_minutes(text)
                                  : row.syntax == Syntax::Memory ? parse_mib(text)
                                                                 : parse_count(text));
  if (!value || (*value == 0 && !takes_zero(row))) return std::nullopt;
  return *value == 0 && row.is_minimum() ? Setting() : Setting{.cap = MaybeUnlimited(*value)};
}

std::string expected_value(const KeyRow& row, std::string_view given) {
  const std::string_view off = row.is_minimum() ? "0 for no minimum" : "UNLIMITED";
  if (row.syntax == Syntax::Number)
    return fmt::format("a whole number {}up to {}, or {}", takes_zero(row) ? "" : "from 1 ",
                       kLargestValue, off);
  if (row.syntax == Syntax::Memory)
    return fmt::format("a whole amount of memory, such as 4000M or 64G, or {}", off);
  if (row.syntax == Syntax::Time) return "a time, such as 30, 4:00:00 or 2-0, or UNLIMITED";
  if (row.syntax == Syntax::Rate) return "N/SECONDS, such as 30/60, or UNLIMITED";
  std::vector<std::string_view> words;
  for (const Choice& choice : row.choices) words.push_back(choice.word);
  if (row.syntax == Syntax::List)
    return fmt::format("{}, or any of {}", words[0], fmt::join(std::span(words).subspan(1), ","));
  return fmt::format("{}; did you mean {}?", fmt::join(words, "|"), nearest(given, words));
}

}  // namespace sgate
