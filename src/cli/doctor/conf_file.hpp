// slurm.conf or cgroup.conf as written, so that a fix can name its line and keep the rest of it.
#pragma once

#include <utility>

#include "cli/doctor/diagnosis.hpp"

namespace sgate::cli::doctor {

using Assignment = std::pair<std::string, std::string>;  // key and value
using Assignments = std::vector<Assignment>;

class ConfFile {
 public:
  ConfFile() = default;
  // Reads `path` and follows its Include lines. If it cannot be read, fixes call the file `name`.
  ConfFile(const std::string& path, std::string name);

  [[nodiscard]] bool readable() const { return readable_; }

  // Every value of a cluster-wide key, and the last, which is the one that Slurm uses.
  [[nodiscard]] Words values(std::string_view key) const;
  [[nodiscard]] std::string value(std::string_view key) const;

  // `then` says how the change takes effect.
  [[nodiscard]] Fix set(const Assignment& change, std::string_view then) const;
  // An empty value takes the key off the line.
  [[nodiscard]] Fix set_in_partition(const std::string& partition,
                                     const Assignments& changes) const;

 private:
  struct Line {
    std::string source;
    Assignments assignments;
  };

  bool read(const std::string& path, int depth);
  void take(const std::string& text, const std::string& source, int depth);
  [[nodiscard]] const Line* last_with(std::string_view key) const;

  std::string path_, name_ = "slurm.conf";
  bool readable_ = false;
  std::vector<Line> lines_;
};

// "a,b" and "c" make "a,b,c".
std::string appended(std::string_view list, std::string_view item);

}  // namespace sgate::cli::doctor
