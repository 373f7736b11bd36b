// Slurm's configuration files on this host, read without asking slurmctld.
#pragma once

#include "cli/doctor/conf_file.hpp"

namespace sgate::cli::doctor {

struct Host {
  // Why libslurm cannot start here; empty if it can.
  std::string libslurm_fault;
  ConfFile slurm_conf, cgroup_conf;
  std::string plugstack;
  Words plugin_dirs;
  // Only a controller needs the job_submit plugin and the rules file, so elsewhere their absence is
  // not a finding.
  bool is_controller = false;
};

Host inspect_host();

}  // namespace sgate::cli::doctor
