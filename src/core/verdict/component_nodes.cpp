#include "core/verdict/component_nodes.hpp"

#include "core/allocation/node_choice.hpp"

namespace sgate {
namespace {

// Further sets of nodes are not kept, so that a job of many components stays cheap.
constexpr std::size_t kMostSets = 8;

}  // namespace

ComponentNodes::ComponentNodes(const PartitionRequest& job, Count nodes,
                               const Resolution& resolution)
    : needs_{{usable_nodes(job, resolution), nodes}}, by_partition_{{job.partition.name, nodes}} {}

void ComponentNodes::add(const ComponentNodes& other) {
  for (const auto& [nodes, need] : other.needs_) {
    if (needs_.size() < kMostSets || needs_.contains(nodes)) needs_[nodes] += need;
  }
  for (const auto& [name, need] : other.by_partition_) by_partition_[name] += need;
}

Count ComponentNodes::total() const {
  Count sum = 0;
  for (const auto& [name, need] : by_partition_) sum += need;
  return sum;
}

Count ComponentNodes::need_among(const Nodes& nodes, StepBudget& steps) const {
  Count sum = 0;
  for (const auto& [some, need] : needs_) {
    steps.spend(1 + nodes.size() / 64);
    if (std::ranges::includes(nodes, some)) sum += need;
  }
  return sum;
}

std::optional<Finding> ComponentNodes::shortage(const ComponentNodes& earlier,
                                                const Partition& partition,
                                                StepBudget& steps) const {
  const auto lack = [&](Count has, Count before, Count own) {
    Finding finding = never(Cause::NodesForComponents, partition.name, "node", has, before + own);
    finding.earlier = before;
    return finding;
  };
  if (const auto before = earlier.by_partition_.find(partition.name);
      before != earlier.by_partition_.end() && before->second + total() > partition.nodes)
    return lack(partition.nodes, before->second, total());

  const Count together = total() + earlier.total();
  for (const ComponentNodes* components : {this, &earlier}) {
    for (const auto& [nodes, need] : components->needs_) {
      if (nodes.size() >= together) continue;
      const Count before = earlier.need_among(nodes, steps);
      const Count own = need_among(nodes, steps);
      if (before == 0 || own == 0 || before + own <= nodes.size()) continue;
      Finding finding = lack(nodes.size(), before, own);
      finding.cause = Cause::SameNodesForComponents;
      return finding;
    }
  }
  return std::nullopt;
}

}  // namespace sgate
