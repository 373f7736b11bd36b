#include "system/policy_files.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/policy/words.hpp"
#include "core/util/strings.hpp"
#include "system/name_service.hpp"

namespace sgate::os {
namespace {

namespace fs = std::filesystem;

constexpr int kSavedFormat = 1;
using SavedIncludes = std::map<std::string, std::vector<std::pair<std::string, std::string>>>;
constexpr std::size_t kMostFiles = 1000;

// Whether a line looks as if it were meant to load sgate, as "optional spank_sgate mode=log" does.
bool is_near_miss(const std::vector<std::string_view>& words) {
  const auto names_sgate = [](std::string_view word) {
    return contains(lower(fs::path(word).filename().string()), "sgate");
  };
  return !words.empty() && !iequals(words[0], "include") &&
         (names_sgate(words[0]) || (words.size() > 1 && names_sgate(words[1]) &&
                                    fs::path(words[1]).filename() != "spank_sgate.so"));
}

bool has_wildcards(const std::string& pattern) {
  return pattern.find_first_of("*?[") != std::string::npos;
}

fs::path folder_of(const std::string& pattern) {
  return fs::path(pattern.substr(0, pattern.find_first_of("*?["))).parent_path();
}

// A folder that cannot be read, as on a lost mount, must not pass for an empty one.
std::optional<std::string> unreadable_folder(const fs::path& folder, const std::string& source) {
  std::error_code error;
  if (folder.empty() || fs::directory_iterator(folder, error) != fs::directory_iterator() || !error)
    return std::nullopt;
  return fmt::format("{}: cannot read {}: {}", source, printable(folder.string(), 256),
                     error.message());
}

// Slurm ends a line at any #, so `help=https://wiki/hpc#limits mode=log` would enforce.
void check_cut_link(std::string_view line, const std::string& source, LoadedPolicy& loaded) {
  const std::size_t cut = line.find('#');
  if (cut == std::string_view::npos || has(kBlanks, line[cut - 1]) ||
      !lower(split(line.substr(0, cut), kBlanks).back()).starts_with("help="))
    return;
  const std::string_view after_link =
      line.substr(std::min(line.find_first_of(kBlanks, cut), line.size()));
  const std::string hidden = lower(after_link.substr(0, after_link.find('#')));
  const bool hides_a_trial = contains(hidden, "mode=") && !contains(hidden, "mode=enforce");
  (hides_a_trial ? loaded.problems : loaded.warnings)
      .push_back(source +
                 ": the # in help= starts a comment, which hides the rest of the line; use a link "
                 "without #");
}

// `doubt` is set to the first sign that sgate's line may have been missed.
void read_stack(const std::string& path, std::vector<fs::path>& seen, LoadedPolicy& loaded,
                std::string& doubt) {
  std::error_code error;
  const fs::path identity = fs::weakly_canonical(path, error);
  if (fs::status(path, error).type() == fs::file_type::not_found || has(seen, identity) ||
      seen.size() >= kMostFiles)
    return;
  seen.push_back(identity);
  const std::string name = printable(path, 256);
  const std::string text = read_text_file(path, name, loaded.problems).value_or("");

  std::istringstream lines{std::string(without_byte_order_mark(text))};
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    const auto words = split(std::string_view(line).substr(0, line.find('#')), kBlanks);
    const std::string source = fmt::format("{}:{}", name, number);
    if (is_near_miss(words) && doubt.empty())
      doubt = source + ": expected a line like 'optional spank_sgate.so mode=log'";
    if (words.size() < 2) continue;
    if (iequals(words[0], "include")) {
      const std::string pattern = fs::path(path).parent_path() / words[1];
      // Debian's plugstack.conf includes a folder that need not exist.
      if (doubt.empty() && has_wildcards(pattern) &&
          fs::status(folder_of(pattern), error).type() != fs::file_type::not_found)
        doubt = unreadable_folder(folder_of(pattern), source).value_or("");
      for (const std::string& file : files_matching(pattern)) read_stack(file, seen, loaded, doubt);
    } else if (fs::path(words[1]).filename() != "spank_sgate.so") {
      continue;
    } else if (!iequals(words[0], "optional") && !iequals(words[0], "required")) {
      loaded.problems.push_back(
          fmt::format("{}: '{}' should be optional or required", source, printable(words[0])));
    } else if (!loaded.text.source.empty()) {
      loaded.warnings.push_back(
          fmt::format("{}: ignored, since {} already loads sgate", source, loaded.text.source));
    } else {
      check_cut_link(line, source, loaded);
      loaded.text = {.source = source,
                     .plugin_path = std::string(words[1]),
                     .required = iequals(words[0], "required"),
                     .arguments = {words.begin() + 2, words.end()}};
      // A relative path starts at this file's directory, not at slurmctld's working directory.
      for (std::string& argument : loaded.text.arguments) {
        constexpr std::string_view kRules = "rules=";
        if (!lower(argument).starts_with(kRules) ||
            argument.find_first_not_of('"', kRules.size()) == std::string::npos)
          continue;
        argument = std::string(kRules) +
                   (fs::path(path).parent_path() /
                    split(std::string_view(argument).substr(kRules.size()), "\"").at(0))
                       .string();
      }
    }
  }
}

enum class RulesFrom { File, SavedText };

// A pattern may match no file, as in an empty rules.d, but a plain path must exist.
IncludeReader include_reader(LoadedPolicy& loaded, RulesFrom rules_from) {
  return [&loaded, rules_from](const std::string& pattern, const std::string& source) {
    const auto [entry, is_new] = loaded.text.included.try_emplace(pattern);
    if (!is_new || rules_from == RulesFrom::SavedText) return entry->second;
    if (auto problem =
            has_wildcards(pattern) ? unreadable_folder(folder_of(pattern), source) : std::nullopt) {
      loaded.problems.push_back(std::move(*problem));
      return entry->second;
    }
    std::size_t bytes = 0;
    for (const std::string& path :
         has_wildcards(pattern) ? files_matching(pattern) : std::vector{pattern}) {
      if (bytes > kLargestPolicyFile) break;  // the parser refuses that much
      entry->second.push_back({path, read_text_file(path, source, loaded.problems).value_or("")});
      bytes += entry->second.back().text.size();
    }
    return entry->second;
  };
}

void look_up_names(ParsedPolicy parsed, const Directory& directory, LoadedPolicy& loaded) {
  loaded.policy = Policy(std::move(parsed), directory);
  std::ranges::copy(loaded.policy.warnings, std::back_inserter(loaded.warnings));
}

void parse(LoadedPolicy& loaded, RulesFrom rules_from, Listing listing) {
  ParsedPolicy parsed = parse_arguments(loaded.text.arguments, loaded.text.source, loaded.problems);
  if (rules_from == RulesFrom::File && !parsed.rules_path.empty()) {
    loaded.text.rules =
        read_text_file(parsed.rules_path, loaded.text.source, loaded.problems).value_or("");
  }
  parse_rules(parsed, loaded.text.rules, loaded.problems, include_reader(loaded, rules_from));
  look_up_names(std::move(parsed), system_directory(listing), loaded);
}

}  // namespace

std::vector<std::string> files_matching(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern.c_str(), 0, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::optional<std::string> read_text_file(const std::string& path, const std::string& source,
                                          Problems& problems) {
  const auto fail = [&](const std::string& cause) {
    problems.push_back(fmt::format("{}: cannot read {}: {}", source, printable(path, 256), cause));
    return std::nullopt;
  };
  std::error_code error;
  const bool regular = fs::is_regular_file(path, error);
  if (!regular) return fail(error ? error.message() : "it is not a regular file");
  if (fs::file_size(path, error) > kLargestPolicyFile)
    return fail(fmt::format("it is over the limit of {} MiB", kLargestPolicyFile >> 20U));
  std::ifstream file(path, std::ios::binary);
  if (!file) return fail(std::generic_category().message(errno));
  return std::string(std::istreambuf_iterator<char>(file), {});
}

LoadedPolicy load_policy(const std::string& plugstack_path, Listing listing) {
  LoadedPolicy loaded;
  std::vector<fs::path> seen;
  std::string doubt;
  read_stack(plugstack_path, seen, loaded, doubt);
  if (loaded.text.source.empty() && !doubt.empty()) loaded.problems.push_back(doubt);
  parse(loaded, RulesFrom::File, listing);
  return loaded;
}

LoadedPolicy load_rules(const std::string& path) {
  LoadedPolicy loaded;
  loaded.text.source = printable(path, 256);
  ParsedPolicy parsed;
  parsed.rules_path = path;
  parse_rules(parsed, read_text_file(path, loaded.text.source, loaded.problems).value_or(""),
              loaded.problems, include_reader(loaded, RulesFrom::File));
  look_up_names(std::move(parsed), system_directory(), loaded);
  return loaded;
}

LoadedPolicy load_policy_for_a_fault() {
  LoadedPolicy loaded;
  loaded.policy = Policy(policy_for_a_fault(), system_directory());
  return loaded;
}

bool file_is_gone(const std::string& source) {
  std::error_code error;
  return !source.empty() && !fs::exists(source.substr(0, source.rfind(':')), error);
}

void save_policy(const PolicyText& text, const std::string& path) {
  nlohmann::json saved{{"format", kSavedFormat},
                       {"place", text.source},
                       {"arguments", text.arguments},
                       {"rules", text.rules}};
  for (const auto& [pattern, files] : text.included) {
    for (const RulesFile& file : files)
      saved["included"][pattern].push_back(nlohmann::json::array({file.path, file.text}));
  }
  const std::string draft = path + ".new";
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(draft);
  file << saved.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
  file.close();
  fs::rename(draft, path);
}

std::optional<LoadedPolicy> restore_policy(const std::string& path) {
  const auto saved = nlohmann::json::parse(std::ifstream(path), nullptr, false);
  if (!saved.is_object() || saved.value("format", 0) != kSavedFormat) return std::nullopt;
  LoadedPolicy loaded;
  saved.at("place").get_to(loaded.text.source);
  saved.at("arguments").get_to(loaded.text.arguments);
  saved.at("rules").get_to(loaded.text.rules);
  for (const auto& [pattern, files] : saved.value("included", SavedIncludes())) {
    for (const auto& [file, text] : files) loaded.text.included[pattern].push_back({file, text});
  }
  parse(loaded, RulesFrom::SavedText, Listing::LocalFiles);
  if (!loaded.problems.empty()) return std::nullopt;
  return loaded;
}

}  // namespace sgate::os
