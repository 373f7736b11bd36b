#include "slurm/hostlist.hpp"

#include <cstdlib>
#include <memory>
#include <string>

#include "core/util/strings.hpp"
#include "slurm/api.hpp"

namespace sgate::slurm {

std::optional<std::vector<std::size_t>> node_indices(std::string_view hostlist,
                                                     std::size_t node_slots, const FindNode& find) {
  // Slurm would copy text that it cannot parse into its log.
  constexpr std::size_t kLongestList = 65536;
  const auto pieces = split(hostlist, ",[] \t");
  if (hostlist.size() > kLongestList || !std::ranges::all_of(pieces, is_safe_word))
    return std::nullopt;

  const auto destroy = [](auto* list) { slurm_hostlist_destroy(list); };
  auto* const parsed = slurm_hostlist_create(std::string(hostlist).c_str());
  const std::unique_ptr<std::remove_pointer_t<decltype(parsed)>, decltype(destroy)> list(parsed,
                                                                                         destroy);
  if (!list || static_cast<std::size_t>(slurm_hostlist_count(parsed)) > 4 * node_slots + 64)
    return std::nullopt;

  std::vector<std::size_t> indices;
  while (
      const std::unique_ptr<char, void (*)(void*)> name{slurm_hostlist_shift(parsed), std::free}) {
    const auto index = find(name.get());
    if (!index || *index >= node_slots) return std::nullopt;
    indices.push_back(*index);
  }
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

}  // namespace sgate::slurm
