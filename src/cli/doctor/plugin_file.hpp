// The Slurm release that a plugin was built for, read from the file without loading it.
#pragma once

#include <cstdint>

#include "cli/commands.hpp"

namespace sgate::cli::doctor {

struct PluginFile {
  enum class State { Absent, Forbidden, NoPlugin, Read };

  std::string path;
  State state = State::Absent;
  std::uint32_t version = 0;  // as SLURM_VERSION_NUMBER
};

// An absolute `name` is that file. Any other is looked for in each folder, in order. Files that
// are absent are left out.
std::vector<PluginFile> find_plugins(const Words& folders, const std::string& name);

}  // namespace sgate::cli::doctor
