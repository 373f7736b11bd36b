// A partition's own bounds and access lists.
#pragma once

#include "core/limits/precedence.hpp"
#include "core/limits/resolve.hpp"

namespace sgate {

// What Slurm holds against the bounds. It knows less at submission than when it schedules.
struct Extent {
  Count cpus = 0;
  std::optional<Count> min_nodes, max_nodes, minutes;
};

bool admits_account(const Route& route, const Cluster& cluster);
bool admits_qos(const Partition& partition, const Qos* qos);

// Every bound that is broken, in the order of Slurm's check.
Findings check_partition(const Request& request, const Resolution& resolution, const Route& route,
                         const Extent& extent, const Cluster& cluster);

}  // namespace sgate
