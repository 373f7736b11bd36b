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

  bool operator==(const Topology&) const = default;
};

// The result is empty if there is no such file, or a topology.yaml takes its place.
Topology read_topology(const std::string& path);

}  // namespace sgate::os
