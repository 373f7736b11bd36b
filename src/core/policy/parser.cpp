#include "core/policy/parser.hpp"

#include <fmt/core.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostProblems = 20;
constexpr Count kLargestValue = 1'000'000'000;

enum class Syntax { Cap, Rate, Choice };

struct KeyRow {
  std::string_view name;
  Syntax syntax;
  std::string_view words{};
};

constexpr std::array<KeyRow, kKeyCount> kKeys{{
    {"MaxNodes", Syntax::Cap},
    {"MaxCores", Syntax::Cap},
    {"MaxSubmitNodes", Syntax::Cap},
    {"MaxSubmitCores", Syntax::Cap},
    {"Layout", Syntax::Choice, "any|socket|balanced"},
    {"Overcommit", Syntax::Choice, "yes|no"},
    {"CpuBind", Syntax::Choice, "off|cores|sockets|threads"},
    {"MpiMapping", Syntax::Choice, "off|auto"},
    {"SubmitRate", Syntax::Rate},
    {"Mode", Syntax::Choice, "enforce|warn|log"},
}};

struct SelectorRow {
  std::string_view name;
  std::vector<std::string> Rule::*list;
};

constexpr std::array<SelectorRow, 5> kSelectors{{
    {"User", &Rule::users},
    {"Group", &Rule::groups},
    {"Account", &Rule::accounts},
    {"Partition", &Rule::partitions},
    {"QOS", &Rule::qos},
}};

std::optional<Count> parse_value(std::string_view text) {
  const auto value = parse_count(text);
  return value <= kLargestValue ? value : std::nullopt;
}

std::optional<Setting> parse_setting(const KeyRow& row, std::string_view text) {
  if (row.syntax == Syntax::Choice) {
    const auto words = split(row.words, "|");
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (same_word(words[i], text)) return Setting{Cap(), 0, i};
    }
    return std::nullopt;
  }
  if (same_word(text, "UNLIMITED") || same_word(text, "INFINITE")) return Setting();
  const std::size_t slash = row.syntax == Syntax::Rate ? text.find('/') : std::string_view::npos;
  const auto count = parse_value(text.substr(0, slash));
  if (!count) return std::nullopt;
  if (row.syntax == Syntax::Cap) return Setting{Cap(*count)};
  const auto seconds =
      slash == std::string_view::npos ? std::nullopt : parse_value(text.substr(slash + 1));
  if (*count == 0 || seconds.value_or(0) == 0) return std::nullopt;
  return Setting{Cap(*count), *seconds};
}

std::string expectation(const KeyRow& row, std::string_view given) {
  if (row.syntax == Syntax::Cap)
    return fmt::format("a whole number up to {}, or UNLIMITED", kLargestValue);
  if (row.syntax == Syntax::Rate) return "N/SECONDS, such as 30/60, or UNLIMITED";
  return fmt::format("{}; did you mean {}?", row.words, nearest(given, split(row.words, "|")));
}

class LineReader {
 public:
  LineReader(const std::string& place, Problems& problems) : problems_(problems) {
    rule.place = place;
  }

  Rule rule;

  void complain(const std::string& cause) {
    if (problems_.size() < kMostProblems)
      problems_.push_back(fmt::format("{}: {}", rule.place, cause));
  }

  std::optional<Setting> setting(const KeyRow& row, std::string_view value) {
    auto result = parse_setting(row, value);
    if (!result)
      complain(fmt::format("'{}' is no value for {}: expected {}", printable(value), row.name,
                           expectation(row, value)));
    return result;
  }

  // Handles rule keys, and passes the keys in `others` to `take`.
  template <class Take>
  void read(std::string_view word, std::vector<std::string_view> others, Take take) {
    const std::size_t equals = word.find('=');
    const std::string_view key = word.substr(0, equals);
    const std::string_view value =
        equals == std::string_view::npos ? "" : unquoted(word.substr(equals + 1));

    const std::size_t other_count = others.size();
    for (const KeyRow& row : kKeys) others.push_back(row.name);
    const auto known =
        std::find_if(others.begin(), others.end(), [&](auto name) { return same_word(name, key); });
    if (known == others.end()) {
      if (problems_.size() >= kMostProblems) return;
      return complain(
          fmt::format("unknown key '{}'; did you mean {}?", printable(key), nearest(key, others)));
    }
    if (value.empty())
      return complain(fmt::format("{} has no value: expected {}=VALUE", *known, *known));
    const auto position = static_cast<std::size_t>(known - others.begin());
    if (position < other_count) return take(position, value);
    rule.settings.at(position - other_count) = setting(kKeys.at(position - other_count), value);
  }

 private:
  Problems& problems_;
};

// As slurm.conf does, this allows blanks around = and in lists.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view piece : split(line, kBlanks)) {
    const bool starts_key = contains(piece.substr(1), "=") && piece[0] != ',';
    const bool joins = !words.empty() && !starts_key &&
                       (words.back().back() == '=' || words.back().back() == ',' ||
                        piece[0] == '=' || piece[0] == ',');
    if (!joins) words.emplace_back();
    words.back() += piece;
  }
  return words;
}

void parse_rule(Policy& policy, std::string_view line, std::size_t number, Problems& problems) {
  const std::vector<std::string> words = words_of(line);
  if (words.empty()) return;
  const std::size_t known_problems = problems.size();
  LineReader reader(fmt::format("{}:{}", printable(policy.rules_path, 256), number), problems);
  std::vector<std::string_view> selectors;
  for (const SelectorRow& row : kSelectors) selectors.push_back(row.name);
  for (const std::string& word : words) {
    reader.read(word, selectors, [&](std::size_t position, std::string_view value) {
      auto& list = reader.rule.*kSelectors.at(position).list;
      for (const std::string_view name : split(value)) list.emplace_back(name);
      if (list.empty()) reader.complain(fmt::format("{} names nobody", selectors[position]));
      if (contains(value, "="))
        reader.complain(fmt::format("'{}' is no list of names", printable(value)));
    });
  }
  const auto& settings = reader.rule.settings;
  if (problems.size() == known_problems &&
      std::none_of(settings.begin(), settings.end(),
                   [](const auto& setting) { return setting.has_value(); })) {
    reader.complain("the line selects jobs but sets no rule key");
  }
  policy.rules.push_back(std::move(reader.rule));
}

}  // namespace

Policy parse_arguments(const std::vector<std::string>& arguments, const std::string& place,
                       Problems& problems) {
  Policy policy;
  LineReader reader(place, problems);
  for (const std::string& argument : arguments) {
    for (const std::string_view word : split(argument, kBlanks)) {
      reader.read(word, {"rules", "help", "steprate"},
                  [&](std::size_t position, std::string_view value) {
                    if (position == 0) policy.rules_path = value;
                    if (position == 1) policy.help = printable(value, 256);
                    if (position == 2)
                      policy.step_rate =
                          reader.setting({"steprate", Syntax::Rate}, value).value_or(Setting());
                  });
    }
  }
  policy.rules.push_back(std::move(reader.rule));
  return policy;
}

void parse_rules(Policy& policy, std::string_view text, Problems& problems) {
  if (text.find('\0') != std::string_view::npos) {
    problems.push_back(fmt::format("{}:1: the file is not plain text; save it as UTF-8",
                                   printable(policy.rules_path, 256)));
    return;
  }
  text = without_byte_order_mark(text);
  std::string joined;
  std::size_t first = 1;
  for (std::size_t number = 1; !text.empty() && problems.size() < kMostProblems; ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(
        std::min(text.size(), line.size() + (text.substr(line.size(), 2) == "\r\n" ? 2 : 1)));
    line = line.substr(0, line.find('#'));
    line = line.substr(0, line.find_last_not_of(kBlanks) + 1);
    const bool continues = !line.empty() && line.back() == '\\';
    if (joined.empty()) first = number;
    joined.append(line.substr(0, line.size() - (continues ? 1 : 0))).append(" ");
    if (continues && !text.empty()) continue;
    parse_rule(policy, joined, first, problems);
    joined.clear();
  }
}

std::string_view name_of(Key key) { return kKeys.at(static_cast<std::size_t>(key)).name; }

std::string format_setting(Key key, const Setting& setting) {
  const KeyRow& row = kKeys.at(static_cast<std::size_t>(key));
  if (row.syntax == Syntax::Choice) return std::string(split(row.words, "|").at(setting.word));
  if (!setting.cap.limited()) return "UNLIMITED";
  return row.syntax == Syntax::Cap ? std::to_string(setting.cap.value())
                                   : fmt::format("{}/{}", setting.cap.value(), setting.seconds);
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(starts_with(text, kMark) ? kMark.size() : 0);
}

}  // namespace sgate
