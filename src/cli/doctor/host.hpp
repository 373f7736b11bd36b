// Slurm's configuration as it lies on this host, which needs no controller.
#pragma once

#include "cli/doctor/conf_file.hpp"

namespace sgate::cli::doctor {

struct Host {
  // Why libslurm cannot start here; empty if it can.
  std::string libslurm_fault;
  ConfFile slurm_conf, cgroup_conf;
  std::string plugstack;
  Words plugin_dirs;
  // The job_submit plugin and the rules file need to be nowhere else.
  bool is_controller = false;
};

Host inspect_host();

}  // namespace sgate::cli::doctor
