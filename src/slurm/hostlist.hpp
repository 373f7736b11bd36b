// Node lists such as "cn[01-16]".
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sgate::slurm {

// In bytes. A job with a longer list is left to Slurm.
constexpr std::size_t kLongestHostlist = 65536;

using FindNode = std::function<std::optional<std::size_t>(char* name)>;

// Sorted, without repeats. Empty if a name is unknown, or the list is far longer than the cluster.
std::optional<std::vector<std::size_t>> node_indices(std::string_view hostlist,
                                                     std::size_t node_slots, const FindNode& find);

// "n[1-2]" to n1 and n2, and back.
std::vector<std::string> expand_hostlist(std::string_view hostlist);
std::string ranged_hostlist(const std::vector<const char*>& names);

}  // namespace sgate::slurm
