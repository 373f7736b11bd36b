// A partition's own limits and access lists.
//
// Mirrors _part_access_check() and job_limits_check() of slurmctld/job_mgr.c, and
// part_policy_valid_acct() and part_policy_valid_qos() of slurmctld/partition_mgr.c.
#pragma once

#include "core/limits/precedence.hpp"
#include "core/limits/resolve.hpp"

namespace sgate {

// The figures that Slurm compares with the partition's limits. At submission it has only those that
// the user gave, and an empty figure is not compared.
struct PartitionCheckInput {
  Count cpus = 0;
  std::optional<Count> min_nodes{}, max_nodes{}, minutes{};
};

bool admits_account(const Route& route, const Cluster& cluster);
bool admits_qos(const Partition& partition, const Qos* qos);

// Every limit that is broken, in the order of Slurm's check.
Findings check_partition(const Request& request, const Resolution& resolution, const Route& route,
                         const PartitionCheckInput& input, const Cluster& cluster);

// Set if the job cannot end by its --deadline even if it starts `now`. Its time is its --time-min,
// its --time or the DefaultTime of its first partition. With none of them, Slurm shortens it to
// fit.
std::optional<Finding> missed_deadline(const Request& request, const Resolution& resolution,
                                       const Cluster& cluster, std::time_t now);

// The max_nodes that Slurm holds against MaxNodes once the job is queued. It may be one that Slurm
// has derived from the task count.
std::optional<Count> top_of_node_range(const Request& request, const Partition& partition,
                                       const Cluster& cluster);

}  // namespace sgate
