// Slurm's test at submission of whether any nodes can hold a job: whether Slurm gets to it, and
// whether the model can foresee its outcome. This decides who refuses a job, and in which words.
//
// Mirrors the early returns of select_nodes() and _pick_best_nodes() in slurmctld/node_scheduler.c.
#pragma once

#include "core/allocation/estimator.hpp"
#include "core/limits/precedence.hpp"

namespace sgate {

// Whether a limit on running jobs or on wall time holds the job now. Slurm then queues it without a
// look at the nodes. `minutes` is its time limit.
bool waits_before_node_test(const std::vector<LimitInForce>& limits, std::optional<Count> minutes,
                            const Cluster& cluster);

// Whether the job is held to one node, no node has its --gpus, and Slurm may yet queue it. See
// SlurmBehaviour::adds_up_gpus_of_other_nodes.
bool stalls_for_gpus_of_one_node(const PartitionRequest& job, StepBudget& steps);

// Whether Slurm would refuse the job if no nodes fit it, rather than queue it.
bool refuses_without_nodes(const AllocationEstimator& estimator, const Resolution& resolution,
                           UserView& view);

// From the best outcome to the worst.
enum class NodeTest {
  Passes,
  // The job has options that may rule out the nodes on which the model puts it. Slurm either queues
  // it, or refuses it with ErrorCode::NodeConfiguration and no further line.
  Unknown,
  Fails,  // as when its reservation is too small, or no nodes have what it prefers
};

// For a job that fits the partition's nodes, as in `allocation`.
NodeTest foresee_node_test(const AllocationEstimator& estimator, const AllocationBounds& allocation,
                           const Resolution& resolution, UserView& view);

// Whether Slurm queues the job without a test of the nodes, since it fits MaxTime only with its
// --time-min.
bool is_too_long_to_test(std::optional<MaybeUnlimited> time, const Resolution& resolution,
                         const Partition& partition, const Cluster& cluster);

// Whether Slurm tests the job's --prefer at submission, in place of the constraint.
bool tests_prefer(const Request& request, const Resolution& resolution, const Partition& partition,
                  const Cluster& cluster);

// The job as Slurm then tests it.
Request with_prefer_as_constraint(Request request);

// Under a constraint such as [a|b], all of a job's nodes need the same feature. The result says
// that the nodes of no one feature are enough.
std::optional<Finding> without_matching_nodes(const Request& request, const Resolution& resolution,
                                              const Partition& partition, const Cluster& cluster);

// The resolution with every node of the partition excluded that is not among the sorted `nodes`.
Resolution confined_to(const std::vector<std::size_t>& nodes, const Partition& partition,
                       Resolution resolution);

// Whether none of its reservation's nodes is of use to the job, or a required node is outside it.
// Slurm refuses that before it holds the node count against the limits.
bool finds_no_reserved_node(const PartitionRequest& job, const Resolution& resolution,
                            UserView& view);

// The nodes that are enough for a job in a reservation of cores, whichever of them it gets. The
// result is empty unless that is certain.
std::optional<Count> nodes_for_reserved_cores(PartitionRequest job, const Resolution& resolution,
                                              UserView& view);

// The resolution with these nodes excluded as well.
Resolution with_excluded(const std::vector<std::size_t>& nodes, Resolution resolution);

// Whether the partition's other nodes can hold the job.
bool fits_without(const std::vector<std::size_t>& nodes, const PartitionRequest& job,
                  Resolution resolution);

}  // namespace sgate
