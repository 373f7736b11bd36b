// Reads from topology.conf which nodes are connected by switches, or share a block.
#pragma once

#include <string>
#include <vector>

#include "core/util/count.hpp"

namespace sgate::os {

struct Topology {
  using Names = std::vector<std::string>;

  std::vector<Names> trees;        // the nodes under each switch that has no parent
  std::vector<Names> base_blocks;  // the nodes of each BlockName
  std::vector<Count> block_sizes;  // ascending; empty without base blocks
  bool has_yaml = false;           // a topology.yaml takes the place of the file

  bool operator==(const Topology&) const = default;
};

// The lists are empty if there is no such file, or there is a topology.yaml.
Topology read_topology(const std::string& path);

}  // namespace sgate::os
