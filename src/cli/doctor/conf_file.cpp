#include "cli/doctor/conf_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/strings.hpp"

namespace sgate::cli::doctor {
namespace {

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

// Without a file of its own, a configless client holds the controller's copy in memory.
ConfFile::ConfFile(const std::string& path, std::string name)
    : ConfLines(path),
      name_(is_readable && !path.starts_with("/proc/") ? shown(path) : std::move(name)) {}

std::string ConfFile::source_of(const os::ConfLine& line) const {
  return fmt::format("{}:{}{}", line.file.starts_with("/proc/") ? name_ : shown(line.file),
                     line.number,
                     line.last_number > line.number ? fmt::format("-{}", line.last_number) : "");
}

const os::ConfLine* ConfFile::last_with(std::string_view key) const {
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    for (const Assignment& assignment : line->assignments) {
      if (iequals(assignment.first, key)) return &*line;
    }
  }
  return nullptr;
}

Fix ConfFile::set(const Assignment& change, std::string_view then) const {
  if (const os::ConfLine* const line = last_with(change.first))
    return {fmt::format("replace {} with this, then {}:", source_of(*line), then),
            {rewritten(line->assignments, {change})}};
  return {fmt::format("add this to {}, then {}:", name_, then), {rewritten({}, {change})}};
}

Fix ConfFile::set_in_partition(const std::string& partition, const Assignments& changes) const {
  for (const os::ConfLine& line : lines) {
    const auto& [key, value] = line.assignments.front();
    if (iequals(key, "PartitionName") && unquoted(value) == partition)
      return {fmt::format("replace {} with this, then run scontrol reconfigure:", source_of(line)),
              {rewritten(line.assignments, changes)}};
  }
  return {fmt::format("{} has no line for the partition, so run:", name_),
          {"scontrol update " + rewritten({{"PartitionName", partition}}, changes)}};
}

std::string appended(std::string_view list, std::string_view item) {
  return fmt::format("{}{}{}", list, list.empty() ? "" : ",", item);
}

}  // namespace sgate::cli::doctor
