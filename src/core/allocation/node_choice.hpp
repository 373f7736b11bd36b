// Which of a partition's nodes can serve a job.
//
// Mirrors _build_node_list() of slurmctld/node_scheduler.c, and for --core-spec
// common_mark_avail_cores() of plugins/select/cons_common/cons_common.c.
//
// A real partition can have hundreds of node kinds that differ by a few MiB of RealMemory. Most
// jobs cannot tell these apart, so they are merged here, and all later work follows the merged
// number.
#pragma once

#include <memory>

#include "core/allocation/node_fit.hpp"

namespace sgate {

struct NodeChoice {
  std::vector<NodeFit> fits;
  std::optional<Finding> obstacle;  // why `fits` is empty
  std::string_view slurm_line;      // what Slurm prints for the obstacle, if anything
  bool hardware_known = true;       // if false, `fits` holds one imaginary kind that fits any job
  bool has_more_at_submission = false;  // see Shortfall::passes_at_submission
  // The kinds as --core-spec changes them, for `fits` to point to.
  std::vector<std::shared_ptr<const NodeKind>> changed_kinds;
};

NodeChoice choose_nodes(const PartitionRequest& job, const Resolution& resolution);

// The indices of the nodes that can each serve the job, in order, for where it matters which they
// are. Under --core-spec their hardware is not looked at.
std::vector<std::size_t> usable_nodes(const PartitionRequest& job, const Resolution& resolution);

}  // namespace sgate
