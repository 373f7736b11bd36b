// Causes in which nodes a job may have together: those under one tree of switches, or consecutive
// ones with --contiguous. Blocks are in block_causes.hpp.
//
// Mirrors the choice of a search in eval_nodes() of plugins/topology/common/eval_nodes.c.
#pragma once

#include "core/allocation/partition_request.hpp"

namespace sgate {

// By the figures that the job names, whatever nodes suit it.
std::optional<Finding> find_cause_in_size_of_trees(const PartitionRequest& job,
                                                   const Resolution& resolution);

// For a job that fits the nodes that the resolution leaves it.
std::optional<Finding> find_cause_in_topology(const PartitionRequest& job,
                                              const Resolution& resolution);

// Whether Slurm's search for --spread-job would end slurmctld. See
// SlurmBehaviour::crashes_spreading_gres.
bool crashes_the_search(const Request& request, const Resolution& resolution,
                        const Cluster& cluster);

// Whether these sorted nodes alone can hold the job, with its --nodelist and its feature counts.
bool fits_within(const std::vector<std::size_t>& nodes, const PartitionRequest& job,
                 const Resolution& resolution);

}  // namespace sgate
