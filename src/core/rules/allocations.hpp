// Every set of nodes that could serve a job, in any of its partitions, as site rules need them.
#pragma once

#include "core/allocation/estimator.hpp"
#include "core/rules/size_counts.hpp"

namespace sgate {

class Allocations {
 public:
  using Set = std::pair<const AllocationEstimator*, NodeSet>;

  // It points into the request of `jobs`.
  Allocations(const std::vector<PartitionRequest>& jobs, const Resolution& resolution);
  Allocations(const Allocations&) = delete;
  Allocations& operator=(const Allocations&) = delete;

  [[nodiscard]] bool empty() const { return sets_.empty(); }
  [[nodiscard]] const std::vector<AllocationEstimator>& estimators() const { return estimators_; }
  [[nodiscard]] const std::vector<Set>& sets() const { return sets_; }

  [[nodiscard]] Count fewest() const;
  [[nodiscard]] Count widest() const;
  [[nodiscard]] Count widest_when_idle() const;
  // The node count at which the job fits whichever idle nodes Slurm picks. The result is empty
  // unless that is certain.
  [[nodiscard]] std::optional<Count> sufficient() const;
  // A job whose node range ends above a partition's MaxNodes never starts there.
  [[nodiscard]] Count partitions_allow() const;

  // On up to `width` nodes. The node count of both results is `width`.
  [[nodiscard]] SizeCounts least_on(Count width) const;
  [[nodiscard]] SizeCounts most_on(Count width) const;
  // The kinds on which the job is counted most cores or GPUs, with all others of their shapes.
  [[nodiscard]] std::vector<std::size_t> kinds_with_most(std::string_view resource,
                                                         const Cluster& cluster,
                                                         StepBudget& steps) const;
  // The same for the kinds of which `width` nodes hold the job.
  [[nodiscard]] std::vector<std::size_t> kinds_that_hold_it_on(Count width, const Cluster& cluster,
                                                               StepBudget& steps) const;

 private:
  std::vector<AllocationEstimator> estimators_;
  std::vector<Set> sets_;
};

// Gives the job a maximum of `width` nodes, if it could have had `highest`.
void limit_width(Request& request, Count width, Count highest);
// Whether the job's options leave its tasks per node open.
bool can_have_equal_nodes(const Request& request);
// The job with the same number of tasks on each of so many nodes, if it may have that many.
std::optional<Request> on_equal_nodes(const PartitionRequest& job, Count nodes);
// A job that would get the cores of more tasks than it has gets only its own once it names its
// tasks per node, on `nodes` nodes or more.
std::optional<Request> without_idle_cores(const PartitionRequest& job, Count nodes);

void exclude_kinds(Request& request, const std::vector<std::size_t>& kinds);

}  // namespace sgate
