// The options with which sbatch runs. sbatch itself is asked, so that #SBATCH lines, variables,
// abbreviations and a site's wrapper count.
#pragma once

#include "cli/sbatch/process.hpp"

namespace sgate::cli {

struct SbatchFlags {
  bool parsable = false, quiet = false, waits = false, holds = false;
  bool has_export_file = false;
  std::string clusters, array, begin, deadline, dependency;
  // Every option that is set, by its long name. A flag has the value "set".
  std::vector<std::pair<std::string, std::string>> all;

  [[nodiscard]] bool has_several_clusters() const {
    return clusters.find(',') != std::string::npos || clusters == "all";
  }
};

SbatchFlags read_sbatch_flags(Sbatch& sbatch);

// The word with `letter` in the place of the flags -Q and -W that are among `letters`, as in -QW or
// --quiet. Any other word is returned as it is.
std::string with_flags_replaced(const std::string& word, std::string_view letters, char letter);

// The line that sbatch would have printed for the job.
std::string announcement(const SbatchFlags& flags, std::uint32_t job);
// The job in such a line. A wrapper's other lines are passed over.
std::optional<std::uint32_t> announced_job(std::string_view out);

}  // namespace sgate::cli
