// The nodes that the components of a heterogeneous job need. Backfill starts each component on
// nodes of its own, even under OverSubscribe.
#pragma once

#include <map>

#include "core/allocation/partition_request.hpp"

namespace sgate {

class ComponentNodes {
 public:
  ComponentNodes() = default;
  // For one component, which takes `nodes` nodes at least.
  ComponentNodes(const PartitionRequest& job, Count nodes, const Resolution& resolution);

  void add(const ComponentNodes& other);

  // A finding if this component and the earlier ones need more of some nodes than there are.
  [[nodiscard]] std::optional<Finding> shortage(const ComponentNodes& earlier,
                                                const Partition& partition,
                                                StepBudget& steps) const;

 private:
  using Nodes = std::vector<std::size_t>;  // sorted indices

  [[nodiscard]] Count total() const;
  // How many nodes they need that must all be among these.
  [[nodiscard]] Count need_among(const Nodes& nodes, StepBudget& steps) const;

  std::map<Nodes, Count> needs_;  // how many are needed of each set of nodes
  std::map<std::string, Count, std::less<>> by_partition_;
};

}  // namespace sgate
