// Which node kinds can serve a job, how much of the job one node holds, and what Slurm counts for
// that.
//
// Mirrors _build_node_list() of slurmctld/node_scheduler.c, and _allocate_sc() and
// _can_job_run_on_node() of plugins/select/cons_tres/job_test.c. In 22.05, _allocate_sc() is in
// plugins/select/cons_common/cons_common.c.
#pragma once

#include "core/allocation/job_size.hpp"

namespace sgate {

// A request in one of its partitions.
struct PartitionRequest {
  const Request& request;
  const Partition& partition;
  const Cluster& cluster;
  JobSize size;
  // Set for site rules, which go by today's nodes even where dynamic nodes may join later.
  bool current_nodes_only = false;

  // The fewest CPUs that the job puts on any of its nodes.
  [[nodiscard]] Count min_cpus_per_node() const;
};

struct NodeFit {
  const NodeKind* kind = nullptr;
  Count available = 0;
  Count required = 0;  // how many of the available nodes the job must use
  Count threads = 1;   // how many threads of each core the job uses
  Count capacity = 0;  // how many of the job's CPUs one idle node holds
};

// Whether each task leaves threads idle on its last core, as with --ntasks-per-core=1 -c 3 on cores
// of two threads.
bool wastes_threads(const PartitionRequest& job, const NodeFit& fit);

// For `cpus` of the job's CPUs, packed as tightly as this kind of node allows: the cores that they
// take, the CPUs that count against limits, and the CPUs by which --mem-per-cpu is multiplied.
Count cores_taken(const PartitionRequest& job, const NodeFit& fit, Count cpus);
Count cpus_counted(const PartitionRequest& job, const NodeFit& fit, Count cpus);
Count cpus_given_memory(const PartitionRequest& job, const NodeFit& fit, Count cpus);

Count gres_on_node(const NodeKind& kind, std::string_view name, std::string_view type);
// How much of the GRES the job can use on one node.
Count gres_capacity(const PartitionRequest& job, const NodeFit& fit, const GresRequest& gres);

struct NodeChoice {
  std::vector<NodeFit> fits;
  std::optional<Finding> obstacle;  // why `fits` is empty
  std::string_view slurm_line;      // what Slurm prints for the obstacle, if anything
  bool hardware_known = true;       // if false, `fits` holds one imaginary kind that fits any job
};

NodeChoice choose_nodes(const PartitionRequest& job, const Resolution& resolution);

}  // namespace sgate
