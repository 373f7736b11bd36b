// Which node kinds can serve a job, how much of it each node holds, and what that is counted as.
#pragma once

#include "core/allocation/job_size.hpp"

namespace sgate {

// A job in one partition.
struct Job {
  const Request& request;
  const Partition& partition;
  const Cluster& cluster;
  JobSize size;
  // Site rules go by the nodes that there are now, even where more may come.
  bool trusts_hardware = false;

  // The fewest CPUs that the job puts on any of its nodes.
  [[nodiscard]] Count share_per_node() const;
};

struct NodeFit {
  const NodeKind* kind = nullptr;
  Count available = 0;
  Count required = 0;  // of the available ones
  Count threads = 1;   // that the job uses of each core
  Count capacity = 0;  // of the job's CPUs, on one idle node
};

// With one task to a core, what a task leaves of its last core is not given to the next.
bool wastes_threads(const Job& job, const NodeFit& fit);

// What `cpus` of the job's CPUs take on nodes of this kind, at the tightest packing.
Count cores_taken(const Job& job, const NodeFit& fit, Count cpus);
Count cpus_counted(const Job& job, const NodeFit& fit, Count cpus);
Count cpus_given_memory(const Job& job, const NodeFit& fit, Count cpus);

Count gres_on_node(const NodeKind& kind, std::string_view name, std::string_view type);
// How much of the GRES the job can use on one node.
Count gres_capacity(const Job& job, const NodeFit& fit, const GresRequest& gres);

struct NodeChoice {
  std::vector<NodeFit> fits;
  std::optional<Finding> obstacle;  // why there are none
  std::string_view slurm_says;      // Slurm's own first line for the obstacle
  bool hardware_known = true;       // else `fits` holds one node kind without bounds
};

NodeChoice choose_nodes(const Job& job, const Resolution& resolution);

}  // namespace sgate
