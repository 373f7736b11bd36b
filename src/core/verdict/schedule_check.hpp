// Whether the scheduler would ever start a job by one route.
//
// Mirrors acct_policy_job_runnable_pre_select(), acct_policy_job_runnable_post_select() and
// acct_policy_get_max_nodes() of slurmctld/acct_policy.c, and job_limits_check() of
// slurmctld/job_mgr.c.
#pragma once

#include "core/limits/het_usage.hpp"
#include "core/verdict/node_test.hpp"

namespace sgate {

enum class Question {
  CanEverStart,  // at zero usage, on the best nodes; the gate asks only this
  CanStartNow,   // also whether a limit is full now; `sgate check` and `sgate why` ask this
  SureToStart,   // on whichever nodes Slurm picks on an idle cluster; a fix must pass this
};

struct ScheduleCheckOptions {
  Question question = Question::CanEverStart;
  std::optional<MaybeUnlimited> time{};
  bool time_from_limits = false;  // Slurm chose the time, and lowers it again to fit MaxWall
  const HetUsage* earlier = nullptr;
  bool as_written = false;  // only what holds on any nodes counts; see allocation_as_written()
};

struct RouteResult {
  Route route;
  JobSize size;
  MaybeUnlimited time;  // the limit that the job would have
  Findings findings;
  std::optional<AllocationBounds> allocation;  // the one that comes closest to starting
  bool has_other_node_sets = false;
  Count fewest_nodes = 0;      // on any node set; only for a component
  Refusal refusal;             // meaningful only if a finding says never
  bool slurm_refuses = false;  // Slurm is expected to refuse the job by this route, not to queue it
  bool tests_nodes = false;    // at submission Slurm tests whether any nodes can hold the job
  bool tries_nodes = false;    // and is sure to find some here
  // For the partition's limits, Slurm does not look at its nodes. Another listed partition decides.
  bool is_passed_over = false;
  HetUsage het_usage;

  // The rest is not filled in for Question::CanEverStart.
  TresCounts least, most;  // the least that Slurm could ever count, and the most on an idle cluster
  Count minutes = 0;
  bool dependable = false;  // see AllocationEstimator::dependable()
  // Only for Question::SureToStart, for a list of partitions, and for a component.
  NodeTest node_test = NodeTest::Fails;
};

RouteResult check_schedule(const Request& request, const Resolution& resolution, const Route& route,
                           UserView& view, const ScheduleCheckOptions& options);

}  // namespace sgate
