// Lower and upper bounds on the TRES that Slurm will count for a job once it has picked nodes.
//
// Mirrors what these allow, though not how they choose: _eval_nodes() of
// plugins/select/cons_tres/job_test.c (from 24.05, eval_nodes() of plugins/topology/common/
// eval_nodes.c), and get_node_cnts() and select_nodes() of slurmctld/node_scheduler.c.
//
// The idea. Which nodes Slurm picks depends on what is busy when the job starts, so no one
// allocation can be predicted. But every allocation is some number of nodes, drawn from some of the
// node kinds that fit the job. The estimator therefore lists NodeSets: each kind by itself, and the
// mixtures of kinds. For a NodeSet and a node count it gives AllocationBounds: the least and the
// most of each TRES that any such allocation is counted as.
//
// Why the bounds are sound. Every allocation belongs to a NodeSet: up to four kinds, each subset is
// one, and above that a single NodeSet stands for all mixtures. `least` lets the job do better than
// Slurm can: its CPUs go to the kinds on which they count least, even in fractions of a core, and
// each TRES is minimised by itself. So if `least` breaks a limit in every NodeSet, every real
// allocation breaks it. `most` assumes the opposite: the largest nodes, and a partly used core or
// socket on each. A refusal rests on `least` alone, and fixes and caps rest on `most`. A bound that
// is too loose thus costs a refusal or a fix, but never a job that could have run.
#pragma once

#include "core/allocation/cost_bounds.hpp"
#include "core/allocation/node_choice.hpp"

namespace sgate {

// Node kinds that may be used together, each at least `required` times.
struct NodeSet {
  std::vector<NodeFit> fits;
  Count min_nodes = 0, max_nodes = 0;  // the node counts that could hold the job
  // The most nodes that Slurm takes on an idle cluster, or 0 if it would not use this set there.
  Count max_nodes_when_idle = 0;
};

// Bounds on every allocation of `nodes` nodes from one NodeSet.
struct AllocationBounds {
  Count nodes = 0;
  TresCounts least, most;
  Count least_cores = 0, most_cores = 0;
  NodeFit fit;         // the set's first kind
  bool mixed = false;  // the set has several kinds
};

class AllocationEstimator {
 public:
  AllocationEstimator(const PartitionRequest& job, const Resolution& resolution);

  [[nodiscard]] const PartitionRequest& job() const { return job_; }
  [[nodiscard]] const NodeChoice& choice() const { return choice_; }

  // Sets of one kind come first. The result is empty for a set that cannot hold the job.
  [[nodiscard]] std::size_t node_set_count() const;
  [[nodiscard]] std::optional<NodeSet> node_set(std::size_t index) const;
  // On mixed hardware more nodes can cost less, so `least` holds for all counts up to `reach`.
  [[nodiscard]] AllocationBounds allocation(const NodeSet& node_set, Count nodes,
                                            MaybeUnlimited reach = {}) const;

  // The `most_cores` of allocation(), which is all that a search for a safe node count needs.
  [[nodiscard]] Count most_cores(const NodeSet& node_set, Count nodes) const;

  // Of every type, whether or not Slurm accounts for GPUs.
  [[nodiscard]] Count least_gpus(const NodeSet& node_set, Count nodes) const;
  [[nodiscard]] Count most_gpus(const NodeSet& node_set, Count nodes) const;
  // The fewest CPUs that the job may get, which can be fewer than it asked for.
  [[nodiscard]] Count cpus_granted(const NodeSet& node_set, Count nodes) const;
  // The most of the job's CPUs that so many nodes could hold.
  [[nodiscard]] static Count most_room(const NodeSet& node_set, Count nodes);
  // Why no set holds the job.
  [[nodiscard]] Finding obstacle() const;
  // Whether the job has options whose effect is not modelled, so that `most` is whole nodes.
  [[nodiscard]] bool approximate() const;
  // Whether Slurm is known to start such a job when nodes that fit it are idle. A constraint such
  // as [a|b] is taken for a|b; see without_matching_nodes().
  [[nodiscard]] bool dependable() const;
  // A finding if Slurm is known to leave such a job pending for ever, although nodes fit it.
  [[nodiscard]] std::optional<Finding> sure_stall() const;
  // Whether any idle nodes will do that add up to the job, so that max_nodes_when_idle is enough.
  [[nodiscard]] bool fits_any_idle_nodes() const;

  [[nodiscard]] std::vector<NodeSet> node_sets() const;
  [[nodiscard]] bool has_node_set() const;
  [[nodiscard]] std::optional<Count> fewest_nodes() const;  // on any NodeSet

 private:
  [[nodiscard]] bool size_is_approximate() const;
  [[nodiscard]] bool is_approximate_besides_overcommit() const;
  [[nodiscard]] bool node_count_is_approximate() const;
  [[nodiscard]] Count most_of(Cost cost, const NodeSet& node_set, Count nodes) const;
  [[nodiscard]] std::optional<Finding> shortfall(const std::vector<NodeFit>& fits, Count nodes,
                                                 Pick pick) const;
  [[nodiscard]] Count nodes_to_hold(const std::vector<NodeFit>& fits, Count low, Count high,
                                    Pick pick) const;
  void count_memory(AllocationBounds& allocation, const NodeSet& node_set, Count reach) const;
  void count_gres(AllocationBounds& allocation, const NodeSet& node_set) const;

  PartitionRequest job_;
  StepBudget* steps_;
  NodeChoice choice_;
  Count required_ = 0;  // over all fits
  bool cores_are_reserved_;
};

// An estimator for each of the job's partitions, as site rules need them. They point into
// `request`.
std::vector<AllocationEstimator> estimators_for(const Request& request,
                                                const Resolution& resolution,
                                                const Cluster& cluster);

}  // namespace sgate
