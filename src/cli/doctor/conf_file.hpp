// slurm.conf or cgroup.conf as written, so that a fix can name its line and keep the rest of it.
#pragma once

#include "cli/doctor/diagnosis.hpp"
#include "system/conf_lines.hpp"

namespace sgate::cli::doctor {

using os::Assignment;
using os::Assignments;

class ConfFile : public os::ConfLines {
 public:
  ConfFile() = default;
  // Reads `path` and follows its Include lines. If it cannot be read, fixes call the file `name`.
  ConfFile(const std::string& path, std::string name);

  [[nodiscard]] bool readable() const { return is_readable; }

  // `then` says how the change takes effect.
  [[nodiscard]] Fix set(const Assignment& change, std::string_view then) const;
  // An empty value takes the key off the line.
  [[nodiscard]] Fix set_in_partition(const std::string& partition,
                                     const Assignments& changes) const;

 private:
  [[nodiscard]] std::string source_of(const os::ConfLine& line) const;
  [[nodiscard]] const os::ConfLine* last_with(std::string_view key) const;

  std::string name_ = "slurm.conf";
};

// "a,b" and "c" make "a,b,c".
std::string appended(std::string_view list, std::string_view item);

}  // namespace sgate::cli::doctor
