#include "core/model/cluster.hpp"

#include <array>
#include <map>
#include <tuple>

#include "core/util/strings.hpp"

namespace sgate {

bool PartitionNodes::overlaps(const PartitionNodes& other) const {
  for (std::size_t node = 0; node < members.size(); ++node) {
    if (members[node] && other.members[node]) return true;
  }
  return false;
}

const Partition* Cluster::partition(std::string_view name) const {
  for (const Partition& candidate : partitions) {
    if (candidate.name == name) return &candidate;
  }
  return nullptr;
}

const Partition* Cluster::default_partition() const {
  for (const Partition& candidate : partitions) {
    if (candidate.is_default) return &candidate;
  }
  return nullptr;
}

std::optional<TresIndex> Cluster::find_tres(std::string_view family, std::string_view name,
                                            std::string_view type) const {
  const std::size_t name_at = family.size() + 1;
  const std::size_t type_at = name_at + name.size() + 1;
  const std::size_t length = type.empty() ? type_at - 1 : type_at + type.size();
  for (TresIndex id = kBilling + 1; id < tres_names.size(); ++id) {
    const std::string_view text = tres_names[id];
    if (text.size() == length && text.starts_with(family) &&
        iequals(text.substr(name_at, name.size()), name) &&
        (type.empty() || (text[type_at - 1] == ':' && iequals(text.substr(type_at), type)))) {
      return id;
    }
  }
  return std::nullopt;
}

void Cluster::number_shapes() {
  using GresFields = std::tuple<std::string_view, std::string_view, Count, bool, bool>;
  std::map<std::pair<std::array<Count, 6>, std::vector<GresFields>>, std::size_t> shapes;
  for (NodeKind& kind : kinds) {
    const std::array cpus{kind.sockets, kind.cores_per_socket, kind.threads, kind.cores,
                          kind.cpus,    kind.hardware_threads};
    std::vector<GresFields> gres;
    for (const Gres& one : kind.gres)
      gres.emplace_back(one.name, one.type, one.count, one.consumed, one.comes_with_node);
    kind.shape = shapes.try_emplace({cpus, std::move(gres)}, shapes.size()).first->second;
  }
}

void Cluster::count_kinds(Partition& partition) const {
  partition.kinds = partition.groups;
  for (NodeCount& entry : partition.kinds) entry.index = groups[entry.index].kind;
  sum_by_index(partition.kinds);
  if (partition.kinds.size() > kFewKinds) {
    std::ranges::sort(partition.kinds, {}, [&](const NodeCount& entry) {
      return std::tuple(kinds[entry.index].shape, kinds[entry.index].memory, entry.index);
    });
  }
  partition.nodes = partition.cpus = 0;
  partition.least_cpus = partition.least_memory = partition.kinds.empty() ? 0 : kLargestCount;
  for (const auto& [index, nodes] : partition.kinds) {
    partition.nodes += nodes;
    partition.cpus += nodes * kinds[index].cpus_with_specialised();
    partition.most_cores = std::max(partition.most_cores, kinds[index].cores_with_specialised());
    partition.most_cpus_with_specialised =
        std::max(partition.most_cpus_with_specialised, kinds[index].cpus_with_specialised());
    partition.has_specialised_cores |= kinds[index].specialised_cores() > 0;
    partition.least_cpus = std::min(partition.least_cpus, kinds[index].cpus);
    partition.most_cpus = std::max(partition.most_cpus, kinds[index].cpus);
    partition.least_memory = std::min(partition.least_memory, kinds[index].memory);
    partition.most_memory = std::max(partition.most_memory, kinds[index].memory);
    partition.most_sockets = std::max(partition.most_sockets, kinds[index].sockets);
    Count gpus = 0;
    for (const Gres& gres : kinds[index].gres) gpus += gres.name == "gpu" ? gres.count : 0;
    partition.most_gpus = std::max(partition.most_gpus, gpus);
    partition.most_restricted_cores =
        std::max(partition.most_restricted_cores, gpus * kinds[index].cores_kept_for_a_gpu);
    partition.most_threads = std::max(partition.most_threads, kinds[index].threads);
  }
}

void Cluster::count_trees(Partition& partition) const {
  if (tree_of_node.empty()) return;
  std::vector<Count> nodes(std::ranges::max(tree_of_node) + 1);
  std::vector<Count> cpus(nodes.size());
  for (std::size_t node = 0; node < tree_of_node.size(); ++node) {
    if (!partition.members[node]) continue;
    ++nodes[tree_of_node[node]];
    cpus[tree_of_node[node]] += kind_of_node(node).cpus_with_specialised();
  }
  partition.trees = nodes.size() - static_cast<Count>(std::ranges::count(nodes, 0));
  partition.most_nodes_in_a_tree = std::ranges::max(nodes);
  partition.most_cpus_in_a_tree = std::ranges::max(cpus);
}

void sum_by_index(std::vector<NodeCount>& entries) {
  std::ranges::sort(entries, {}, &NodeCount::index);
  std::vector<NodeCount> sums;
  for (const NodeCount& entry : entries) {
    if (sums.empty() || sums.back().index != entry.index) sums.push_back({entry.index, 0});
    sums.back().nodes += entry.nodes;
  }
  entries = std::move(sums);
}

}  // namespace sgate
