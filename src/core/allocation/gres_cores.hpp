// The cores that Slurm gives a job on a node for the sake of its GRES, however few of its tasks are
// there. Only upper bounds use these.
//
// Mirrors min_cores_this_node in gres_filter_sock_core() of plugins/topology/common/gres_filter.c,
// which before 24.05 is in plugins/select/cons_common/gres_select_filter.c.
#pragma once

#include "core/allocation/node_fit.hpp"

namespace sgate {

// Whether each node may give the job the cores for as many tasks as it could hold. On 24.11,
// `-c 8 --gres=gpu:1 --gres-flags=enforce-binding` gets every core next to its GPU.
bool gets_cores_for_most_tasks(const PartitionRequest& job);

// Whether gres_cpus() can be above 0 on some node.
bool has_gres_cpus(const PartitionRequest& job);

// The most CPUs that the job's GRES bring on such a node, as one of `nodes`. They are whole cores.
Count gres_cpus(const PartitionRequest& job, const NodeFit& fit, Count nodes);

// Whether the first node may get more than its tasks need, although all nodes have the same tasks:
// -n2 -c2 -w n1,n2 gets 3 cores and 2.
bool first_node_takes_more(const PartitionRequest& job);

// The CPUs that Slurm holds back for each later node when it sizes the first.
Count cpus_held_back(const PartitionRequest& job);

}  // namespace sgate
