// One of a job's lists of NAME=value strings, which Slurm owns.
#pragma once

#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

class Variables {
 public:
  Variables(char**& items, std::uint32_t& count) : items_(items), count_(count) {}

  [[nodiscard]] bool has_one_like(std::string_view start) const {
    return std::any_of(items_, items_ + count_,
                       [&](const char* item) { return begins(item, start); });
  }

  // The result is empty if there is none, and lives until the list is changed.
  [[nodiscard]] std::string_view get(std::string_view name) const {
    const auto* const found = std::find_if(items_, items_ + count_, [&](const char* item) {
      return begins(item, name) && item[name.size()] == '=';
    });
    return found != items_ + count_ ? *found + name.size() + 1 : "";
  }

  // Removes all of that name, and returns the last value.
  std::optional<std::string> take(std::string_view name) {
    std::optional<std::string> value;
    for (std::uint32_t i = 0; i < count_;) {
      const char* const item = items_[i];
      if (!begins(item, name) || item[name.size()] != '=') {
        ++i;
        continue;
      }
      value = item + name.size() + 1;
      xfree(items_[i]);
      std::rotate(items_ + i, items_ + i + 1, items_ + count_--);
    }
    return value;
  }

  void add(const std::string& item) {
    xrecalloc(items_, count_ + 2, sizeof(char*));
    items_[count_++] = xstrdup(item.c_str());
  }

  // Replaces any of that name.
  void set(std::string_view name, std::string_view value) {
    take(name);
    add(fmt::format("{}={}", name, value));
  }

 private:
  // This does not measure the item, which may be megabytes long.
  static bool begins(const char* item, std::string_view start) {
    return item != nullptr && std::mismatch(start.begin(), start.end(), item).first == start.end();
  }

  char**& items_;
  std::uint32_t& count_;
};

}  // namespace sgate::controller
