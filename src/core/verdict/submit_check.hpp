// What Slurm itself refuses at submission, going by its estimate of the job before it picks nodes.
//
// Mirrors acct_policy_validate(), _qos_policy_validate(), _set_time_limit() and
// acct_policy_validate_het_job() of slurmctld/acct_policy.c, and _valid_job_part() and
// job_get_tres_mem() of slurmctld/job_mgr.c.
#pragma once

#include "core/limits/het_usage.hpp"
#include "core/limits/resolve.hpp"

namespace sgate {

struct SubmitCheck {
  Findings findings;  // the first is the one that Slurm reports
  std::optional<Refusal> refusal;
  bool after_node_test = false;  // Slurm tests whether nodes fit before it gets to this refusal
  std::optional<MaybeUnlimited> time;  // the time limit that the job will have
  bool time_from_limits = false;  // the job named no time, and got that of a limit such as MaxWall
  HetUsage het_usage;
};

SubmitCheck check_submission(const Request& request, const Resolution& resolution, UserView& view,
                             const HetUsage& earlier);

}  // namespace sgate
