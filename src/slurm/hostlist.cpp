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
  const auto pieces = split(hostlist, ",[] \t");
  if (hostlist.size() > kLongestHostlist || !std::ranges::all_of(pieces, is_safe_word))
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

std::vector<std::string> expand_hostlist(std::string_view hostlist) {
  std::vector<std::string> names;
  auto* const list = slurm_hostlist_create(std::string(hostlist).c_str());
  if (list == nullptr) return names;
  while (const std::unique_ptr<char, void (*)(void*)> name{slurm_hostlist_shift(list), std::free})
    names.emplace_back(name.get());
  slurm_hostlist_destroy(list);
  return names;
}

std::string ranged_hostlist(const std::vector<const char*>& names) {
  std::size_t longest = 16;
  for (const char* name : names) longest += as_text(name).size() + 3;
  std::string text(longest, '\0');
  auto* const list = slurm_hostlist_create(nullptr);
  for (const char* name : names) slurm_hostlist_push_host(list, name);
  slurm_hostlist_ranged_string(list, text.size(), text.data());
  slurm_hostlist_destroy(list);
  return text.substr(0, text.find('\0'));
}

}  // namespace sgate::slurm
