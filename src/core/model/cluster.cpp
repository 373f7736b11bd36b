#include "core/model/cluster.hpp"

#include "core/util/strings.hpp"

namespace sgate {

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

void add_nodes(std::vector<NodeCount>& entries, std::size_t index, Count nodes) {
  // The search starts at the back, since neighbouring nodes are mostly alike.
  const auto found = std::find_if(entries.rbegin(), entries.rend(),
                                  [&](const NodeCount& entry) { return entry.index == index; });
  if (found == entries.rend()) {
    entries.push_back({index, nodes});
  } else {
    found->nodes += nodes;
  }
}

}  // namespace sgate
