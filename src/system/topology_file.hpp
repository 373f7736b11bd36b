// Reads from topology.conf which nodes are connected by switches.
#pragma once

#include <string>
#include <vector>

namespace sgate::os {

// The names of the nodes under each switch that has no parent.
using SwitchTrees = std::vector<std::vector<std::string>>;

// The result is empty if there is no such file, or a topology.yaml takes its place.
SwitchTrees read_switch_trees(const std::string& path);

}  // namespace sgate::os
