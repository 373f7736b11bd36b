#include "core/policy/parser.hpp"

#include <fmt/format.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostProblems = 20;
constexpr Count kLargestValue = 1'000'000'000;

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
    for (const Choice& choice : row.choices) {
      if (iequals(choice.word, text)) return Setting{.choice = choice.value};
    }
    return std::nullopt;
  }
  if (iequals(text, "UNLIMITED") || iequals(text, "INFINITE")) return Setting();
  const std::size_t slash = row.syntax == Syntax::Rate ? text.find('/') : std::string_view::npos;
  const auto count = parse_value(text.substr(0, slash));
  if (!count) return std::nullopt;
  if (row.syntax == Syntax::Cap) return Setting{.cap = MaybeUnlimited(*count)};
  const auto seconds =
      slash == std::string_view::npos ? std::nullopt : parse_value(text.substr(slash + 1));
  if (*count == 0 || seconds.value_or(0) == 0) return std::nullopt;
  return Setting{.cap = MaybeUnlimited(*count), .seconds = *seconds};
}

std::string expectation(const KeyRow& row, std::string_view given) {
  if (row.syntax == Syntax::Cap)
    return fmt::format("a whole number up to {}, or UNLIMITED", kLargestValue);
  if (row.syntax == Syntax::Rate) return "N/SECONDS, such as 30/60, or UNLIMITED";
  std::vector<std::string_view> words;
  for (const Choice& choice : row.choices) words.push_back(choice.word);
  return fmt::format("{}; did you mean {}?", fmt::join(words, "|"), nearest(given, words));
}

class LineReader {
 public:
  LineReader(const std::string& source, Problems& problems) : problems_(problems) {
    rule.source = source;
  }

  Rule rule;

  void complain(const std::string& cause) {
    if (problems_.size() < kMostProblems)
      problems_.push_back(fmt::format("{}: {}", rule.source, cause));
  }

  std::optional<Setting> setting(const KeyRow& row, std::string_view value) {
    auto result = parse_setting(row, value);
    if (!result)
      complain(fmt::format("'{}' is no value for {}: expected {}", printable(value), row.name,
                           expectation(row, value)));
    return result;
  }

  // Reads one Key=value word. For a key in `others` it calls `take` with that position and the
  // value.
  template <class Take>
  void read(std::string_view word, std::vector<std::string_view> others, Take take) {
    const std::size_t equals = word.find('=');
    const std::string_view key = word.substr(0, equals);
    const std::string_view value =
        equals == std::string_view::npos ? "" : unquoted(word.substr(equals + 1));

    const std::size_t other_count = others.size();
    for (const KeyRow& row : key_table()) others.push_back(row.name);
    const auto known = std::ranges::find_if(others, [&](auto name) { return iequals(name, key); });
    if (known == others.end()) {
      if (problems_.size() >= kMostProblems) return;
      return complain(
          fmt::format("unknown key '{}'; did you mean {}?", printable(key), nearest(key, others)));
    }
    if (value.empty())
      return complain(fmt::format("{} has no value: expected {}=VALUE", *known, *known));
    const auto position = static_cast<std::size_t>(known - others.begin());
    if (position < other_count) return take(position, value);
    rule.settings.at(position - other_count) =
        setting(key_table().at(position - other_count), value);
  }

 private:
  Problems& problems_;
};

// Cuts a line into Key=value words. As in slurm.conf, blanks may stand around = and in lists.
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

void parse_rule(ParsedPolicy& policy, std::string_view line, std::size_t number,
                Problems& problems) {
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
      std::ranges::none_of(settings, [](const auto& setting) { return setting.has_value(); })) {
    reader.complain("the line selects jobs but sets no rule key");
  }
  policy.rules.push_back(std::move(reader.rule));
}

}  // namespace

ParsedPolicy parse_arguments(const std::vector<std::string>& arguments, const std::string& source,
                             Problems& problems) {
  ParsedPolicy policy;
  LineReader reader(source, problems);
  for (const std::string& argument : arguments) {
    for (const std::string_view word : split(argument, kBlanks)) {
      reader.read(
          word, {"rules", "help", "steprate"}, [&](std::size_t position, std::string_view value) {
            if (position == 0) policy.rules_path = value;
            if (position == 1) policy.help = printable(value, 256);
            if (position == 2)
              policy.step_rate =
                  reader
                      .setting({.id = Key::SubmitRate, .name = "steprate", .syntax = Syntax::Rate},
                               value)
                      .value_or(Setting());
          });
    }
  }
  policy.rules.push_back(std::move(reader.rule));
  return policy;
}

void parse_rules(ParsedPolicy& policy, std::string_view text, Problems& problems) {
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

ParsedPolicy policy_for_a_fault() {
  // The second rule stands where a rules file would, so that the controller sends it to the nodes.
  ParsedPolicy policy;
  policy.rules.resize(2);
  policy.rules[1].source = "a faulty policy";
  policy.rules[1].settings.at(static_cast<std::size_t>(Key::Mode)) =
      Setting{.choice = static_cast<std::size_t>(Mode::Log)};
  return policy;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

}  // namespace sgate
