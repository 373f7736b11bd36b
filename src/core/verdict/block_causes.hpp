// Why topology/block leaves a job no nodes, although its partition has enough.
//
// Mirrors the choice of a block in eval_nodes_block() of plugins/topology/block/eval_nodes_block.c.
#pragma once

#include "core/allocation/partition_request.hpp"

namespace sgate {

// The result is empty if some block may hold the job, or if the job fits no nodes in any case.
std::optional<Finding> find_cause_in_blocks(const PartitionRequest& job,
                                            const Resolution& resolution);

}  // namespace sgate
