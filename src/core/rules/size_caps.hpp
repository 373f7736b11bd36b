// Caps on nodes and cores: whether a job can stay within them, and which bounds make sure that it
// does.
#pragma once

#include "core/allocation/estimator.hpp"
#include "core/rules/usage.hpp"

namespace sgate {

// The most that the scheduler could give the job as it stands.
NodesAndCores largest_allocation(const Request& request, const Resolution& resolution,
                                 const Cluster& cluster);

struct SizeCaps {
  MaybeUnlimited nodes, cores;
  // The job's size is added to a sum, so a job that names no node count is held to what it needs.
  bool sums_nodes = false, sums_cores = false;
};

struct CapFit {
  bool holds = false;
  NodesAndCores size;  // if the caps hold, the most that the job can get; otherwise what it needs
};

// Changes the request only if the caps can be made to hold.
CapFit fit_to_caps(Request& request, const Resolution& resolution, const Cluster& cluster,
                   const SizeCaps& caps);

}  // namespace sgate
