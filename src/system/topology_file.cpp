#include "system/topology_file.hpp"

#include <filesystem>
#include <map>
#include <set>

#include "core/util/strings.hpp"
#include "slurm/hostlist.hpp"
#include "system/conf_lines.hpp"

namespace sgate::os {
namespace {

std::vector<Topology::Names> read_trees(const ConfLines& file) {
  struct Switch {
    std::vector<std::string> nodes, children;
  };
  std::map<std::string, Switch> switches;
  std::set<std::string> have_parents;
  for (const ConfLine& line : file.lines) {
    if (!iequals(line.assignments[0].first, "SwitchName")) continue;
    Switch& own = switches[std::string(unquoted(line.assignments[0].second))];
    for (const auto& [key, value] : line.assignments) {
      if (iequals(key, "Nodes")) own.nodes = slurm::expand_hostlist(unquoted(value));
      if (iequals(key, "Switches")) own.children = slurm::expand_hostlist(unquoted(value));
    }
    have_parents.insert(own.children.begin(), own.children.end());
  }
  std::vector<Topology::Names> trees;
  for (const auto& top : switches) {
    if (have_parents.contains(top.first)) continue;
    std::vector<std::string>& nodes = trees.emplace_back();
    std::set<std::string> seen;
    for (std::vector<std::string> todo{top.first}; !todo.empty();) {
      const auto found = switches.find(todo.back());
      todo.pop_back();
      if (found == switches.end() || !seen.insert(found->first).second) continue;
      nodes.insert(nodes.end(), found->second.nodes.begin(), found->second.nodes.end());
      todo.insert(todo.end(), found->second.children.begin(), found->second.children.end());
    }
  }
  return trees;
}

void read_blocks(Topology& topology, const ConfLines& file) {
  // Slurm 23.11 alone has BlockLevels in place of BlockSizes.
  if (!file.value("BlockLevels").empty()) return;
  Count first_size = 0;
  for (const ConfLine& line : file.lines) {
    if (!iequals(line.assignments[0].first, "BlockName")) continue;
    Topology::Names& nodes = topology.base_blocks.emplace_back();
    for (const auto& [key, value] : line.assignments) {
      if (iequals(key, "Nodes")) nodes = slurm::expand_hostlist(unquoted(value));
    }
    if (first_size == 0) first_size = nodes.size();
  }
  if (first_size == 0) return topology.base_blocks.clear();
  const std::string sizes = file.value("BlockSizes");
  for (const std::string_view size : split(unquoted(sizes))) {
    if (const auto nodes = parse_count(size); nodes > Count{0})
      topology.block_sizes.push_back(*nodes);
  }
  std::ranges::sort(topology.block_sizes);
  // By default Slurm has blocks of 1, 2, 4, 8 and 16 base blocks.
  if (topology.block_sizes.empty())
    topology.block_sizes = {first_size, first_size * 2, first_size * 4, first_size * 8,
                            first_size * 16};
}

}  // namespace

Topology read_topology(const std::string& path) {
  std::error_code ignored;
  Topology topology;
  topology.has_yaml =
      std::filesystem::exists(std::filesystem::path(path).replace_extension("yaml"), ignored);
  if (topology.has_yaml) return topology;
  const ConfLines file(path);
  topology.trees = read_trees(file);
  read_blocks(topology, file);
  return topology;
}

}  // namespace sgate::os
