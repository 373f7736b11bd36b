// What the earlier components of a heterogeneous job add to the limits that a later one shares.
//
// Mirrors acct_policy_validate_het_job() of slurmctld/acct_policy.c at submission, and
// _het_job_limit_check() of plugins/sched/backfill/backfill.c when scheduling.
#pragma once

#include "core/limits/precedence.hpp"

namespace sgate {

struct HetComponentUsage {
  std::uint32_t association = 0, qos = 0;  // the id of the limit's owner; the other is 0
  LimitId limit;
  TresIndex resource = 0;
  // At submission Slurm sums what the components ask for, and when scheduling what they get.
  Stage stage = Stage::Scheduling;
  Count amount = 0;
};

using HetUsage = std::vector<HetComponentUsage>;

HetComponentUsage usage_of(const LimitInForce& limit, Stage stage, Count amount);
Count earlier_usage(const LimitInForce& limit, Stage stage, const HetUsage& earlier);

}  // namespace sgate
