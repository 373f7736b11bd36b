// MaxNodes and MaxCores: whether a job can stay within them, and what makes sure that it does.
#pragma once

#include "core/allocation/estimator.hpp"

namespace sgate {

struct Footprint {
  Count nodes = 0, cores = 0;

  Footprint& operator+=(const Footprint& other) {
    return *this = {add(nodes, other.nodes), add(cores, other.cores)};
  }
  [[nodiscard]] Footprint times(Count jobs) const {
    return {multiply(nodes, jobs), multiply(cores, jobs)};
  }
};

// One for each of the job's partitions. They point into the request.
std::vector<Demand> demands_of(const Request& request, const Resolution& resolution,
                               const Cluster& cluster);

// The most that the scheduler could give the job as it stands.
Footprint largest_footprint(const Request& request, const Resolution& resolution,
                            const Cluster& cluster);

struct SizeCaps {
  Cap nodes, cores;
  // The footprint is added to a sum, so a job that names no node count is held to what it needs.
  bool sums_nodes = false, sums_cores = false;
};

struct Confinement {
  bool holds = false;
  Footprint footprint;  // the most that it can get if it holds; else what it needs
};

// Changes the request only if the caps can be made to hold.
Confinement confine(Request& request, const Resolution& resolution, const Cluster& cluster,
                    const SizeCaps& caps);

}  // namespace sgate
