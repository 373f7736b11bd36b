#include "system/topology_file.hpp"

#include <filesystem>
#include <map>
#include <set>

#include "core/util/strings.hpp"
#include "slurm/hostlist.hpp"
#include "system/conf_lines.hpp"

namespace sgate::os {

SwitchTrees read_switch_trees(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::exists(std::filesystem::path(path).replace_extension("yaml"), ignored))
    return {};
  struct Switch {
    std::vector<std::string> nodes, children;
  };
  std::map<std::string, Switch> switches;
  std::set<std::string> have_parents;
  for (const ConfLine& line : ConfLines(path).lines) {
    if (!iequals(line.assignments[0].first, "SwitchName")) continue;
    Switch& own = switches[std::string(unquoted(line.assignments[0].second))];
    for (const auto& [key, value] : line.assignments) {
      if (iequals(key, "Nodes")) own.nodes = slurm::expand_hostlist(unquoted(value));
      if (iequals(key, "Switches")) own.children = slurm::expand_hostlist(unquoted(value));
    }
    have_parents.insert(own.children.begin(), own.children.end());
  }
  SwitchTrees trees;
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

}  // namespace sgate::os
