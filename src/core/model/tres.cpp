#include "core/model/tres.hpp"

#include <fmt/core.h>

#include <array>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

struct Noun {
  std::string_view resource, one, many;
};

constexpr std::array<Noun, 11> kNouns{{
    {"cpu", "CPU", "CPUs"},
    {"mem", "of memory", "of memory"},
    {"node", "node", "nodes"},
    {"billing", "billing unit", "billing units"},
    {"gpu", "GPU", "GPUs"},
    {"tmp", "of temporary disk", "of temporary disk"},
    {"sockets", "socket", "sockets"},
    {"tasks", "task", "tasks"},
    {kJobs, "job", "jobs"},
    {kCores, "core", "cores"},
    {kTime, "", ""},
}};

}  // namespace

std::string format_minutes(Count minutes) {
  if (minutes >= kEndlessMinutes) return "UNLIMITED";
  const Count days = minutes / 1440;
  const Count hours = minutes / 60 % 24;
  if (days > 0) return fmt::format("{}-{:02}:{:02}:00", days, hours, minutes % 60);
  if (hours > 0) return fmt::format("{}:{:02}:00", hours, minutes % 60);
  return fmt::format("{}:00", minutes);
}

std::string format_memory(Count mib, Count beside) {
  constexpr std::string_view kUnits = "MGTP";
  std::size_t unit = 0;
  while (mib > 0 && mib % 1024 == 0 && beside % 1024 == 0 && unit + 1 < kUnits.size()) {
    mib /= 1024;
    beside /= 1024;
    ++unit;
  }
  return fmt::format("{}{}", mib, kUnits[unit]);
}

std::string format_amount(std::string_view resource, Count amount, Count beside) {
  if (resource == "mem" || resource == "tmp") return format_memory(amount, beside);
  if (resource == kTime) return format_minutes(amount);
  return std::to_string(amount);
}

std::string format_quantity(std::string_view resource, Count amount, Count beside) {
  const std::string figure = format_amount(resource, amount, beside);
  if (resource == kTime) {
    return amount >= kEndlessMinutes ? "unlimited time"
                                     : fmt::format("{} ({} min)", figure, amount);
  }
  if (resource.starts_with("gres/")) resource.remove_prefix(5);
  for (const Noun& noun : kNouns) {
    if (noun.resource == resource)
      return fmt::format("{} {}", figure, amount == 1 ? noun.one : noun.many);
  }
  const std::string_view plural = amount == 1 ? "" : "s";
  const auto after = [&](std::string_view prefix) {
    return printable(resource.substr(prefix.size()));
  };
  if (resource.starts_with("gpu:"))
    return fmt::format("{} {} GPU{}", figure, after("gpu:"), plural);
  if (resource.starts_with("license/"))
    return fmt::format("{} {} licence{}", figure, after("license/"), plural);
  return fmt::format("{} {}", figure, printable(resource));
}

}  // namespace sgate
