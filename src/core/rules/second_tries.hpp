// Other forms of a request that do the same work. One is held against the rules when the request as
// it was made does badly under them.
#pragma once

#include "core/rules/apply_rules.hpp"

namespace sgate {

// The job with the same tasks on each node, if that may bring its cores within the rules. It takes
// away the cores of tasks that a node could hold but does not get. For a job over a cap on cores,
// it also takes away the half-used cores that an uneven division may leave.
std::optional<Request> with_fewer_cores(const Request& request, const RuleOutcome& outcome,
                                        const Resolution& resolution, const Cluster& cluster);

// The job held to one node, if Slurm would then put more of its tasks there than its GPUs bring
// CPUs.
std::optional<Request> with_tasks_on_one_node(const Request& request, const Resolution& resolution,
                                              const Cluster& cluster);

// The job without the kinds that seemed to hold it on as few nodes as `outcome` allows, if it was
// refused for those nodes. Others may hold it on more nodes, and still within the rules.
std::optional<Request> without_kinds_that_failed(const Request& request, const RuleOutcome& outcome,
                                                 const Resolution& resolution,
                                                 const Cluster& cluster);

}  // namespace sgate
