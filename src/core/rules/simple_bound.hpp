// A bound on a job's nodes, cores and GPUs that looks at no node kind. It is looser than the
// estimator's, but it costs a step for each partition, and it holds even where the model of the
// hardware is wrong.
#pragma once

#include "core/allocation/partition_request.hpp"
#include "core/rules/usage.hpp"

namespace sgate {

// Whether the job may get more than a core for each of its CPUs.
bool may_get_idle_cores(const PartitionRequest& job);

class SimpleBound {
 public:
  SimpleBound(const Request& request, const Resolution& resolution, const Cluster& cluster);

  // The fewest nodes that could hold the job, if all were as large as the largest.
  [[nodiscard]] Count fewest_nodes() const;
  // The most nodes that its options let it have, however large the partition.
  [[nodiscard]] Count most_nodes() const;
  // The most that it can get on up to `width` nodes.
  [[nodiscard]] SizeCounts size_on(Count width) const;
  // What was typed.
  [[nodiscard]] SizeCounts requested() const;

  [[nodiscard]] const std::vector<PartitionRequest>& jobs() const { return jobs_; }

 private:
  std::vector<PartitionRequest> jobs_;
};

}  // namespace sgate
