// Caps on nodes, cores and GPUs: whether a job can stay within them, and which bounds make sure
// that it does.
#pragma once

#include "core/allocation/estimator.hpp"
#include "core/rules/usage.hpp"

namespace sgate {

// The most that the scheduler could give the job as it stands.
SizeCounts largest_allocation(const Request& request, const Resolution& resolution,
                              const Cluster& cluster);

struct SizeCaps {
  MaybeUnlimited nodes{}, cores{}, gpus{};
  // The job's size is added to a sum. A job that names no node count is then held to the nodes that
  // it needs, if that is sure to be harmless and `may_narrow` is set.
  bool sums_nodes = false, sums_cores = false, sums_gpus = false;
  bool may_narrow = true;

  // `resource` is that of a KeyRow.
  void lower(std::string_view resource, Count cap, bool is_summed);
  [[nodiscard]] bool is_summed() const { return sums_nodes || sums_cores || sums_gpus; }
  [[nodiscard]] bool allow(const SizeCounts& size) const {
    return nodes.allows(size.nodes) && cores.allows(size.cores) && gpus.allows(size.gpus);
  }
};

struct CapFit {
  bool holds = false;
  SizeCounts size;  // if the caps hold, the most that the job can get; otherwise what it needs
  // Set if `size` is a SimpleBound's, since the steps ran out or no nodes seem to fit the job.
  std::optional<SizeCounts> requested{};
  // Some of the job's allocations may be within the caps, but the others cannot be ruled out.
  bool is_upper_bound = false;
  bool but_for_reservations = false;  // as in Finding
};

// Changes the request only if the caps can be made to hold.
CapFit fit_to_caps(Request& request, const Resolution& resolution, const Cluster& cluster,
                   const SizeCaps& caps);

// The max_nodes with which Slurm itself enforces the caps on a job that fits them, even if the
// model is wrong about it. It is no lower than the job could go in any case, so the user is not
// told of it. The result is empty where the job or its partitions have such a maximum already.
std::optional<Count> enforcing_max_nodes(const Request& request, const Resolution& resolution,
                                         const Cluster& cluster, const SizeCaps& caps,
                                         const SizeCounts& size);

}  // namespace sgate
