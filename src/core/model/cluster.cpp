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

std::optional<ResourceId> Cluster::resource(std::string_view family, std::string_view name,
                                            std::string_view type) const {
  const std::size_t name_at = family.size() + 1;
  const std::size_t type_at = name_at + name.size() + 1;
  const std::size_t length = type.empty() ? type_at - 1 : type_at + type.size();
  for (ResourceId id = kBilling + 1; id < resources.size(); ++id) {
    const std::string_view text = resources[id];
    if (text.size() == length && starts_with(text, family) &&
        same_word(text.substr(name_at, name.size()), name) &&
        (type.empty() || (text[type_at - 1] == ':' && same_word(text.substr(type_at), type)))) {
      return id;
    }
  }
  return std::nullopt;
}

void add_share(std::vector<Share>& shares, std::size_t index, Count nodes) {
  // From the back, as neighbouring nodes are mostly alike.
  const auto found = std::find_if(shares.rbegin(), shares.rend(),
                                  [&](const Share& share) { return share.index == index; });
  if (found == shares.rend()) {
    shares.push_back({index, nodes});
  } else {
    found->nodes += nodes;
  }
}

}  // namespace sgate
