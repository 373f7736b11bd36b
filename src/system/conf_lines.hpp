// Reads one of Slurm's configuration files, such as slurm.conf, as it is written.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace sgate::os {

using Assignment = std::pair<std::string, std::string>;  // key and value
using Assignments = std::vector<Assignment>;

struct ConfLine {
  std::string file;
  int number = 0, last_number = 0;  // they differ for a line that is continued with a backslash
  Assignments assignments;
};

struct ConfLines {
  // Follows Include lines.
  explicit ConfLines(const std::string& path = {});

  // Every value of a key, and the last, which is the one that Slurm uses of a cluster-wide key.
  [[nodiscard]] std::vector<std::string> values(std::string_view key) const;
  [[nodiscard]] std::string value(std::string_view key) const;

  std::vector<ConfLine> lines;
  bool is_readable = false;

 private:
  bool read(const std::string& path, int depth);
  void take(const std::string& text, const std::string& file, std::pair<int, int> numbers,
            int depth);

  std::string path_;
};

}  // namespace sgate::os
