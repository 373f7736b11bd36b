// Whether one node kind can serve a job, how much of the job a node holds, and what Slurm counts
// for that.
//
// Mirrors _build_node_list() of slurmctld/node_scheduler.c, and _allocate_sc() and
// _can_job_run_on_node() of plugins/select/cons_tres/job_test.c. In 22.05, _allocate_sc() is in
// plugins/select/cons_common/cons_common.c.
#pragma once

#include "core/allocation/partition_request.hpp"

namespace sgate {

// Nodes that are all alike to the job. They may be of several kinds with the same shape.
struct NodeFit {
  const NodeKind* kind = nullptr;  // of several, the one with most memory
  Count available = 0;
  Count required = 0;  // how many of the available nodes the job must use
  Count threads = 1;   // how many threads of each core the job uses
  Count capacity = 0;  // how many of the job's CPUs one idle node holds
  Count least_memory = 0;
  std::size_t kind_index = 0;    // in Cluster::kinds
  bool short_of_memory = false;  // it is the memory per CPU that bounds `capacity`
  bool short_of_gpus = false;    // it is the CPUs per GPU; see most_tasks_beside()
};

// Why a node cannot serve the job.
struct Shortfall {
  std::string_view resource;
  Count has = 0, needs = 0;
  std::string_view slurm_line{};
  bool passes_at_submission = false;  // Slurm finds it only when it tries to start the job
};

// Fills in the rest of `fit` from its kind.
std::optional<Shortfall> fit_node(const PartitionRequest& job, NodeFit& fit);
// Plenty of imaginary nodes that fit any job.
NodeFit any_node_fit();

// Whether each task leaves threads idle on its last core, as with --ntasks-per-core=1 -c 3 on cores
// of two threads.
bool wastes_threads(const PartitionRequest& job, const NodeFit& fit);
// Whether Slurm is then sure to give those threads to no other task of the job.
bool tasks_own_cores(const PartitionRequest& job, const NodeFit& fit);

// Whether --ntasks-per-socket is the job's only count of tasks on a node, and one socket holds
// them.
bool tasks_of_a_socket_fit(const PartitionRequest& job, const NodeFit& fit);

// For `cpus` of the job's CPUs, packed as tightly as this kind of node allows: the cores that they
// take, the CPUs that count against limits, and the CPUs by which --mem-per-cpu is multiplied.
Count cores_taken(const PartitionRequest& job, const NodeFit& fit, Count cpus);
Count cpus_counted(const PartitionRequest& job, const NodeFit& fit, Count cpus);
Count cpus_given_memory(const PartitionRequest& job, const NodeFit& fit, Count cpus);

// The cores that the job takes on so many nodes of this kind, packed as tightly as they allow.
Count cores_on_like_nodes(const PartitionRequest& job, const NodeFit& fit, Count nodes);

Count gres_on_node(const NodeKind& kind, std::string_view name, std::string_view type);
// The most cores that gres.conf puts next to the GPUs of a job with one GPU entry.
Count cores_next_to_gpus(const PartitionRequest& job, const NodeKind& kind);
// The GPUs that a job gets by taking the node whole.
Count gpus_with_node(const PartitionRequest& job, const NodeFit& fit);
// An exclusive job gets all of a node's GPUs, and Slurm may ask for the --cpus-per-gpu of each.
Count cpus_for_all_gpus(const PartitionRequest& job, const NodeKind& kind);
// How much of the GRES the job can use on one node.
Count gres_capacity(const PartitionRequest& job, const NodeFit& fit, const GresRequest& gres);

}  // namespace sgate
