// The sbatch command line of an array, taken apart so that each slice can have its own.
#pragma once

#include "cli/sbatch/flags.hpp"

namespace sgate::cli {

struct ArrayCommand {
  Words options;                    // without --wrap, --quiet and --wait
  std::string script_name, script;  // Slurm names the job after the first, unless it is told a name
  Words script_arguments;
  bool has_file = false;  // the script can be edited, unlike one from a pipe or from --wrap
};

// `sbatch` must have run before, so that it has read a script that comes through standard input.
ArrayCommand take_apart(Sbatch& sbatch);

// Whether the SPANK plugin is loaded on this host.
bool has_spank_plugin(const Sbatch& sbatch);

}  // namespace sgate::cli
