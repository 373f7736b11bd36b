// The work behind the plugin's entry points. These may throw; plugin.cpp catches.
#pragma once

#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

void start();
void stop();
int on_submit(job_desc_msg_t& job, char** message);
// `message` is null where Slurm cannot pass one on.
int on_modify(job_desc_msg_t& update, job_record_t& job, std::uint32_t caller, char** message);

}  // namespace sgate::controller
