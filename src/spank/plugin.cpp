// The symbols that SPANK looks up. No fault here may fail a job or drain a node.
#include <cstdint>

extern "C" {
#include <slurm/spank.h>

// SPANK_PLUGIN's constants would be private to this file without these.
extern const char plugin_name[];
extern const char plugin_type[];
extern const unsigned int plugin_version;
extern const unsigned int spank_plugin_version;
SPANK_PLUGIN(sgate, 1)
}

#include "core/policy_syntax.hpp"

extern "C" int slurm_spank_init(spank_t /*spank*/, int count, char** arguments) {
  try {
    sgate::Problems problems;
    sgate::parse_arguments({arguments, arguments + count}, "plugstack.conf", problems);
    // Clients parse what sbatch prints, so only the daemon speaks of a faulty line.
    if (spank_context() != S_CTX_SLURMD) return ESPANK_SUCCESS;
    for (const std::string& problem : problems) slurm_error("sgate: %s", problem.c_str());
  } catch (...) {
    slurm_debug("sgate: internal fault while starting");
  }
  return ESPANK_SUCCESS;
}
