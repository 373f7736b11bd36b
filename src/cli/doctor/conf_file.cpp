#include "cli/doctor/conf_file.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "core/util/strings.hpp"
#include "system/policy_files.hpp"

namespace sgate::cli::doctor {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestInclude = 8;

std::string_view without_comment(std::string_view line) {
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

std::string rewritten(Assignments line, const Assignments& changes) {
  for (const Assignment& change : changes) {
    const auto old = std::find_if(line.rbegin(), line.rend(), [&](const Assignment& assignment) {
      return iequals(assignment.first, change.first);
    });
    (old != line.rend() ? *old : line.emplace_back()) = change;
  }
  Words words;
  for (const auto& [key, value] : line) {
    if (!value.empty()) words.push_back(shown(fmt::format("{}={}", key, value)));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace

ConfFile::ConfFile(const std::string& path, std::string name)
    : path_(path), name_(std::move(name)) {
  readable_ = read(path, 0);
  // Without a file of its own, a configless client holds the controller's copy in memory.
  if (readable_ && !path.starts_with("/proc/")) name_ = shown(path);
}

bool ConfFile::read(const std::string& path, int depth) {
  std::error_code error;
  if (depth > kDeepestInclude || !fs::is_regular_file(path, error)) return false;
  std::ifstream file(path);
  const std::string name = path.starts_with("/proc/") ? name_ : shown(path);
  std::string joined;
  int first = 0;
  std::string raw;
  for (int number = 1; std::getline(file, raw); ++number) {
    if (joined.empty()) first = number;
    joined += without_comment(raw);
    if (!joined.empty() && joined.back() == '\\') {
      joined.pop_back();
    } else {
      take(std::exchange(joined, {}), fmt::format("{}:{}", name, first), depth);
    }
  }
  return file.is_open();
}

void ConfFile::take(const std::string& text, const std::string& source, int depth) {
  const auto words = split(text, kBlanks);
  if (words.size() != 2 || !iequals(words[0], "include")) {
    if (Assignments found = assignments_in(text); !found.empty())
      lines_.push_back({source, std::move(found)});
    return;
  }
  std::string pattern(words[1]);
  if (const std::size_t at = pattern.find("%c"); at != std::string::npos)
    pattern.replace(at, 2, lower(value("ClusterName")));
  for (const std::string& file : os::files_matching(fs::path(path_).parent_path() / pattern))
    read(file, depth + 1);
}

Words ConfFile::values(std::string_view key) const {
  Words found;
  for (const Line& line : lines_) {
    for (const auto& [name, value] : line.assignments) {
      if (iequals(name, key)) found.emplace_back(unquoted(value));
    }
  }
  return found;
}

std::string ConfFile::value(std::string_view key) const {
  const Words all = values(key);
  return all.empty() ? "" : all.back();
}

const ConfFile::Line* ConfFile::last_with(std::string_view key) const {
  for (auto line = lines_.rbegin(); line != lines_.rend(); ++line) {
    for (const Assignment& assignment : line->assignments) {
      if (iequals(assignment.first, key)) return &*line;
    }
  }
  return nullptr;
}

Fix ConfFile::set(const Assignment& change, std::string_view then) const {
  if (const Line* const line = last_with(change.first))
    return {fmt::format("replace {} with this, then {}:", line->source, then),
            {rewritten(line->assignments, {change})}};
  return {fmt::format("add this to {}, then {}:", name_, then), {rewritten({}, {change})}};
}

Fix ConfFile::set_in_partition(const std::string& partition, const Assignments& changes) const {
  for (const Line& line : lines_) {
    const auto& [key, value] = line.assignments.front();
    if (iequals(key, "PartitionName") && unquoted(value) == partition)
      return {fmt::format("replace {} with this, then run scontrol reconfigure:", line.source),
              {rewritten(line.assignments, changes)}};
  }
  return {fmt::format("{} has no line for the partition, so run:", name_),
          {"scontrol update " + rewritten({{"PartitionName", partition}}, changes)}};
}

std::string appended(std::string_view list, std::string_view item) {
  return fmt::format("{}{}{}", list, list.empty() ? "" : ",", item);
}

}  // namespace sgate::cli::doctor
