#include "core/policy/parser.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "core/policy/words.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostProblems = 20;
constexpr std::size_t kLongestMessage = 400;
constexpr std::size_t kMostIncludedFiles = 1000;

struct SelectorRow {
  std::string_view name;
  Selector Rule::*list;  // null for Until
};

// The last four are slurm.conf's spellings.
constexpr auto kSelectors = std::to_array<SelectorRow>({
    {"User", &Rule::users},
    {"Group", &Rule::groups},
    {"Account", &Rule::accounts},
    {"ParentAccount", &Rule::parent_accounts},
    {"Partition", &Rule::partitions},
    {"QOS", &Rule::qos},
    {"Reservation", &Rule::reservations},
    {"JobType", &Rule::job_types},
    {"Until", nullptr},
    {"PartitionName", &Rule::partitions},
    {"Users", &Rule::users},
    {"Groups", &Rule::groups},
    {"Accounts", &Rule::accounts},
});

// The first second after that day, in local time.
std::optional<std::time_t> end_of_day(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto number = [&](std::size_t at, std::size_t digits) {
    return static_cast<int>(parse_count(text.substr(at, digits)).value_or(0));
  };
  std::tm next{};
  next.tm_year = number(0, 4) - 1900;
  next.tm_mon = number(5, 2) - 1;
  next.tm_mday = number(8, 2) + 1;
  next.tm_isdst = -1;
  if (next.tm_year < 70 || !(std::chrono::year(number(0, 4)) / number(5, 2) / number(8, 2)).ok())
    return std::nullopt;
  return std::mktime(&next);
}

// A message may be in any language, but must stay one line of text.
std::string one_line(std::string_view message) {
  std::string text;
  for (const char c : fmt::format("{}", fmt::join(split(message, kBlanks), " ")))
    text += static_cast<unsigned char>(c) >= 0x80 ? std::string(1, c) : printable({&c, 1});
  return text;
}

class LineReader {
 public:
  LineReader(const std::string& source, Problems& problems)
      : problems_(problems), known_problems_(problems.size()) {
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
                           expected_value(row, value)));
    return result;
  }

  // Reads one Key=value word. For a key in `others` it calls `take` with that position and the
  // value.
  template <class Take>
  void read(std::string_view word, std::vector<std::string_view> others, Take take) {
    const std::size_t equals = word.find('=');
    const std::string_view key = word.substr(0, equals);
    const std::string_view typed = equals == std::string_view::npos ? "" : word.substr(equals + 1);
    const std::string_view value = unquoted(typed);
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
    const KeyRow& row = key_table().at(position - other_count);
    if (const auto result = setting(row, value)) rule.set(row.id, *result);
    if (row.id == Key::Message) read_message(typed);
  }

  void read_selector(const SelectorRow& row, std::string_view value) {
    if (row.list == nullptr) return read_day(value);
    Selector& list = rule.*row.list;
    for (const std::string_view name : split(value)) {
      list.emplace_back(row.name == "PartitionName" && iequals(name, "DEFAULT") ? "*" : name);
      if (row.list == &Rule::job_types && !matches(name, job_type_name(false)) &&
          !matches(name, job_type_name(true)))
        complain(fmt::format("'{}' is no value for JobType: expected batch|interactive",
                             printable(name)));
    }
    if (list.empty()) complain(fmt::format("{} names nobody", row.name));
    if (contains(value, "=")) complain(fmt::format("'{}' is no list of names", printable(value)));
  }

  // For when all the words are read.
  void check_line(bool needs_a_key) {
    const auto sets_one = [&](auto is_wanted) {
      return std::ranges::any_of(
          rule.settings, [&](const auto& entry) { return is_wanted(row_of(entry.first).stage); });
    };
    if (problems_.size() > known_problems_) return;
    if (rule.sets(Key::SumOver) &&
        !sets_one([](RuleStage stage) { return stage == RuleStage::Sum; })) {
      complain("SumOver needs a MaxSubmit key on its own line");
    } else if (!sets_one([](RuleStage stage) { return stage != RuleStage::Line; })) {
      if (rule.sets(Key::Message)) return complain("Message needs a rule key on its own line");
      if (needs_a_key) complain("the line selects jobs but sets no rule key");
    }
  }

 private:
  void read_day(std::string_view text) {
    rule.last_day = text;
    rule.expires = end_of_day(text).value_or(0);
    if (rule.expires == 0)
      complain(fmt::format("'{}' is no value for Until: expected a day, as YYYY-MM-DD",
                           printable(text)));
  }

  void read_message(std::string_view typed) {
    if (typed.starts_with('"') && (typed.size() < 2 || typed.find('"', 1) != typed.size() - 1))
      return complain("the Message must end with its second quote");
    if (typed.size() > kLongestMessage + 2)
      return complain(fmt::format("the Message is over the limit of {} bytes", kLongestMessage));
    rule.message = one_line(unquoted(typed));
  }

  Problems& problems_;
  std::size_t known_problems_;
};

// Reads a rules file, and in the place of each Include line the files that it names.
class FileReader {
 public:
  FileReader(ParsedPolicy& policy, Problems& problems, const IncludeReader& read)
      : policy_(policy), problems_(problems), read_(read) {}

  void read_file(const std::string& path, std::string_view text) {
    const std::string name = printable(path, 256);
    if (text.find('\0') != std::string_view::npos)
      return problems_.push_back(
          fmt::format("{}:1: the file is not plain text; save it as UTF-8", name));
    open_files_.push_back(std::filesystem::path(path).lexically_normal());
    for_each_line(text, [&](const PolicyLine& line) {
      if (const std::vector<std::string> words = words_of(line.text); !words.empty()) {
        const std::string source = fmt::format("{}:{}", name, line.number);
        if (line.ends_at_commented_row)
          warn(source, "the rule ends at its commented row, so the rows after that are a new rule");
        read_line(words, source);
      }
      return problems_.size() < kMostProblems && !is_too_large();
    });
    open_files_.pop_back();
  }

 private:
  void warn(const std::string& source, std::string_view cause) {
    if (policy_.warnings.size() < kMostProblems)
      policy_.warnings.push_back(fmt::format("{}: {}", source, cause));
  }

  void read_line(const std::vector<std::string>& words, const std::string& source) {
    LineReader reader(source, problems_);
    constexpr std::string_view kWithEquals = "include=";
    if (iequals(words[0], "Include") || lower(words[0]).starts_with(kWithEquals)) {
      const bool has_equals = contains(words[0], "=");
      const std::string_view path =
          unquoted(std::string_view(words.back())
                       .substr(has_equals && words.size() == 1 ? kWithEquals.size() : 0));
      if (words.size() != (has_equals ? 1 : 2) || path.empty())
        return reader.complain("expected Include PATH, on a line of its own");
      return include(path, reader);
    }
    std::vector<std::string_view> selectors;
    for (const SelectorRow& row : kSelectors) selectors.push_back(row.name);
    for (const std::string& word : words) {
      reader.read(word, selectors, [&](std::size_t position, std::string_view value) {
        const SelectorRow& row = kSelectors.at(position);
        if (row.list != nullptr && !(reader.rule.*row.list).empty())
          warn(source,
               fmt::format("{} is given twice, and a job need match only one of them", row.name));
        reader.read_selector(row, value);
      });
    }
    reader.check_line(true);
    // A lone * selects every job, except that a job without a reservation names none.
    for (const SelectorRow& row : kSelectors) {
      if (row.list != nullptr && row.list != &Rule::reservations && has(reader.rule.*row.list, "*"))
        (reader.rule.*row.list).clear();
    }
    policy_.rules.push_back(std::move(reader.rule));
  }

  void include(std::string_view path, LineReader& line) {
    if (!read_) return line.complain("no file can be included here");
    const std::string pattern = (open_files_.back().parent_path() / path).lexically_normal();
    for (const RulesFile& file : read_(pattern, line.rule.source)) {
      if (has(open_files_, file.path))
        return line.complain(fmt::format("{} includes itself", printable(file.path, 256)));
      ++included_files_;
      included_bytes_ += file.text.size();
      if (is_too_large())
        return line.complain(
            fmt::format("the included files are over the limit of {} files or {} MiB in all",
                        kMostIncludedFiles, kLargestPolicyFile >> 20U));
      read_file(file.path, file.text);
      if (is_too_large()) return;
    }
  }

  [[nodiscard]] bool is_too_large() const {
    return included_files_ > kMostIncludedFiles || included_bytes_ > kLargestPolicyFile;
  }

  ParsedPolicy& policy_;
  Problems& problems_;
  const IncludeReader& read_;
  std::vector<std::filesystem::path> open_files_;
  std::size_t included_files_ = 0, included_bytes_ = 0;
};

}  // namespace

ParsedPolicy parse_arguments(const std::vector<std::string>& arguments, const std::string& source,
                             Problems& problems) {
  ParsedPolicy policy;
  LineReader reader(source, problems);
  const std::string line = fmt::format("{}", fmt::join(arguments, " "));
  for (const std::string_view word : pieces_of(line)) {
    reader.read(word, {"rules", "help", "steprate"},
                [&](std::size_t position, std::string_view value) {
                  constexpr KeyRow kStepRate{
                      .id = Key::SubmitRate, .name = "steprate", .syntax = Syntax::Rate};
                  if (position == 0) policy.rules_path = value;
                  if (position == 1) policy.help = printable(value, 256);
                  if (position == 2)
                    policy.step_rate = reader.setting(kStepRate, value).value_or(Setting());
                });
  }
  reader.check_line(false);
  policy.rules.push_back(std::move(reader.rule));
  return policy;
}

void parse_rules(ParsedPolicy& policy, std::string_view text, Problems& problems,
                 const IncludeReader& read) {
  FileReader(policy, problems, read).read_file(policy.rules_path, text);
}

ParsedPolicy policy_for_a_fault() {
  // The second rule stands where a rules file would, so that the controller sends it to the nodes.
  ParsedPolicy policy;
  policy.rules.resize(2);
  policy.rules[1].source = "a faulty policy";
  policy.rules[1].set(Key::Mode, {.choice = static_cast<std::size_t>(Mode::Log)});
  return policy;
}

}  // namespace sgate
