// What keeps nodes from jobs for a while.
#pragma once

#include <ctime>
#include <string>
#include <vector>

namespace sgate {

struct UnavailableNode {
  std::size_t index = 0;
  std::string_view state;  // "drained", "down" or "not responding"
  std::string_view reason;
  std::time_t since = 0;
};

// A reservation of whole nodes.
struct ReservedNodes {
  std::string_view name;
  std::time_t start = 0, end = 0;
  std::vector<std::size_t> nodes;
};

}  // namespace sgate
