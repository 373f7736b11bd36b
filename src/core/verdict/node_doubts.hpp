// Options and settings with which Slurm may find fewer nodes for a job, or less room on one, than
// the model does. Each was seen on a cluster, where Slurm refused a job that fits by the model.
#pragma once

#include "core/allocation/estimator.hpp"

namespace sgate {

// For a job that fits the partition's nodes, as in `allocation`.
bool may_lack_nodes(const PartitionRequest& job, const AllocationBounds& allocation,
                    const Resolution& resolution);

// See SlurmBehaviour::owner_needs_all_cpus.
bool lacks_cpus_as_owner(const PartitionRequest& job, const NodeKind& kind);

}  // namespace sgate
