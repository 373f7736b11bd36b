// What keeps nodes from jobs for a while.
#pragma once

#include <ctime>
#include <string>
#include <vector>

namespace sgate {

struct UnavailableNode {
  std::size_t index = 0;
  std::string_view state;  // such as "drained", "down" or "powering down"
  std::string_view reason;
  std::time_t since = 0;
  bool returns_by_itself = false;
};

// Bounds on the cores that a reservation holds of each of its nodes.
struct ReservedCores {
  Count least = 0, most = kLargestCount;
};

// A reservation that lasts this much longer is no outage that a user would wait out.
constexpr std::time_t kStandingSeconds = std::time_t{30} * 24 * 60 * 60;

struct ReservedNodes {
  std::string_view name;
  std::time_t start = 0, end = 0;
  std::vector<std::size_t> nodes;
  bool of_cores = false;  // it leaves some cores of each node to other jobs
  // If it repeats: the longest time from the start of one occurrence to that of the next.
  std::time_t period = 0;
  bool is_magnetic = false;  // it takes in jobs that do not name it
};

}  // namespace sgate
