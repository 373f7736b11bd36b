// What Slurm will count for a job, as a range over the sets of nodes that could serve it.
#pragma once

#include "core/allocation/node_fit.hpp"

namespace sgate {

// Node kinds that may be used together, each at least `required` times.
struct Pool {
  std::vector<NodeFit> fits;
  Count fewest = 0, most = 0;  // node counts that could hold the job
  Count widest_when_idle = 0;  // the most that Slurm takes on an idle cluster; 0 if none of them
};

// Bounds on every allocation of `nodes` nodes from one pool.
struct Shape {
  Count nodes = 0;
  Amounts least, most;
  Count least_cores = 0, most_cores = 0;
  NodeFit fit;  // the pool's first
  bool mixed = false;
};

// Every allocation that Slurm could ever make belongs to one of the pools.
class Demand {
 public:
  Demand(const Job& job, const Resolution& resolution);

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const NodeChoice& choice() const { return choice_; }

  // Pools of one kind come first. A pool that cannot hold the job is empty.
  [[nodiscard]] std::size_t pool_count() const;
  [[nodiscard]] std::optional<Pool> pool(std::size_t index) const;
  // On mixed hardware more nodes can cost less, so `least` holds for all counts up to `reach`.
  [[nodiscard]] Shape shape(const Pool& pool, Count nodes, Cap reach = {}) const;

  // Why no pool holds the job.
  [[nodiscard]] Finding obstacle() const;
  // Whether the job has options whose effect is not modelled, so that `most` is whole nodes.
  [[nodiscard]] bool approximate() const;
  // Whether Slurm is known to find the nodes that exist for such a job.
  [[nodiscard]] bool dependable() const;

  [[nodiscard]] std::vector<Pool> pools() const;
  [[nodiscard]] Count lowest_nodes() const;
  [[nodiscard]] Count highest_nodes() const;
  [[nodiscard]] Count cpus_asked(Count nodes) const;
  // Set where Slurm grants these alone, though it looks for nodes with all that was asked for.
  [[nodiscard]] std::optional<Count> cpus_for_tasks(Count nodes) const;
  // Empty unless every node is sure to get the same.
  [[nodiscard]] std::optional<Count> cpus_on_each_node() const;

 private:
  [[nodiscard]] std::optional<Finding> shortfall(const std::vector<NodeFit>& fits, Count nodes,
                                                 bool largest) const;
  [[nodiscard]] Count nodes_to_hold(const std::vector<NodeFit>& fits, Count low, Count high,
                                    bool largest) const;
  [[nodiscard]] Count cpus_granted(const Pool& pool, Count nodes) const;
  void count_memory(Shape& shape, const Pool& pool, Count reach) const;
  void count_gres(Shape& shape, const Pool& pool) const;

  Job job_;
  NodeChoice choice_;
};

}  // namespace sgate
