#include "system/conf_lines.hpp"

#include <filesystem>
#include <fstream>

#include "core/util/strings.hpp"
#include "system/policy_files.hpp"

namespace sgate::os {
namespace {

constexpr int kDeepestConfInclude = 8;

std::string_view before_comment(std::string_view line) {
  std::size_t hash = line.find('#');
  while (hash != std::string_view::npos && hash > 0 && line[hash - 1] == '\\')
    hash = line.find('#', hash + 1);
  line = line.substr(0, hash);
  return line.substr(0, line.find_last_not_of(kBlanks) + 1);
}

// Blanks may surround the = and, in quotes, be part of a value.
Assignments assignments_in(std::string_view text) {
  const auto skip = [&](std::size_t count) { text.remove_prefix(std::min(count, text.size())); };
  Assignments found;
  for (std::size_t equals = 0; (equals = text.find('=')) != std::string_view::npos;) {
    const auto before = split(text.substr(0, equals), kBlanks);
    skip(equals + 1);
    skip(text.find_first_not_of(kBlanks));
    const std::size_t quote = text.starts_with("\"") ? text.find('"', 1) : 0;
    const std::string_view value = text.substr(0, text.find_first_of(kBlanks, quote));
    if (!before.empty()) found.emplace_back(before.back(), value);
    skip(value.size());
  }
  return found;
}

}  // namespace

ConfLines::ConfLines(const std::string& path) : path_(path) { is_readable = read(path, 0); }

bool ConfLines::read(const std::string& path, int depth) {
  std::error_code error;
  if (depth > kDeepestConfInclude || !std::filesystem::is_regular_file(path, error)) return false;
  std::ifstream file(path);
  std::string joined;
  int first = 0;
  std::string raw;
  for (int number = 1; std::getline(file, raw); ++number) {
    if (joined.empty()) first = number;
    joined += before_comment(raw);
    if (!joined.empty() && joined.back() == '\\') {
      joined.pop_back();
    } else {
      take(std::exchange(joined, {}), path, {first, number}, depth);
    }
  }
  return file.is_open();
}

void ConfLines::take(const std::string& text, const std::string& file, std::pair<int, int> numbers,
                     int depth) {
  const auto words = split(text, kBlanks);
  if (words.size() != 2 || !iequals(words[0], "include")) {
    if (Assignments found = assignments_in(text); !found.empty())
      lines.push_back({file, numbers.first, numbers.second, std::move(found)});
    return;
  }
  std::string pattern(words[1]);
  if (const std::size_t at = pattern.find("%c"); at != std::string::npos)
    pattern.replace(at, 2, lower(value("ClusterName")));
  for (const std::string& included :
       files_matching(std::filesystem::path(path_).parent_path() / pattern))
    read(included, depth + 1);
}

std::vector<std::string> ConfLines::values(std::string_view key) const {
  std::vector<std::string> found;
  for (const ConfLine& line : lines) {
    for (const auto& [name, value] : line.assignments) {
      if (iequals(name, key)) found.emplace_back(unquoted(value));
    }
  }
  return found;
}

std::string ConfLines::value(std::string_view key) const {
  const std::vector<std::string> all = values(key);
  return all.empty() ? "" : all.back();
}

}  // namespace sgate::os
