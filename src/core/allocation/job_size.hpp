// A request with one partition's defaults filled in, as Slurm's scheduler sees it.
#pragma once

#include "core/limits/resolve.hpp"

namespace sgate {

struct JobSize {
  Count min_nodes = 1;
  Cap max_nodes;
  std::optional<Count> tasks;
  Count cpus_per_task = 1;
  Count cpus = 1;           // in all
  Count cpus_per_node = 1;  // what a node must have free
  Cap tasks_per_core;
  bool whole_nodes = false;

  Memory memory;
  Count memory_per_gpu = 0;  // takes the place of `memory`
  Count cpus_per_gpu = 0;

  bool memory_added_cpus = false;  // through MaxMemPerCPU
  std::optional<Finding> over_max_memory;
};

// The job's lowest node count, raised by its node list and by MinNodes.
Count lowest_node_count(const Request& request, const Resolution& resolution,
                        const Cluster& cluster);

JobSize size_job(const Request& request, const Resolution& resolution, const Partition& partition,
                 const Cluster& cluster);

// How many of a GRES the job takes on that many nodes.
Count gres_total(const GresRequest& gres, const Request& request, Count nodes);
Count gpu_total(const Request& request, Count nodes);

// The first fills in licences and GRES, and the second billing from all of `amounts`.
void count_extras(Amounts& amounts, const Request& request, Count nodes, const Cluster& cluster);
void count_billing(Amounts& amounts, const Partition& partition, const Cluster& cluster);

}  // namespace sgate
