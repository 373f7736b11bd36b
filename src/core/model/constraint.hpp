// The --constraint expression.
//
// Mirrors build_feature_list() and _valid_feature_list() of slurmctld/job_scheduler.c, and
// valid_feature_counts() of slurmctld/node_scheduler.c.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sgate {

// Whether a node with these features could be part of the job. Counts, as in "a*2", rule nothing
// out.
bool may_satisfy(std::string_view constraint, const std::vector<std::string>& features);

// Whether the expression is about each node alone: it has no counts and no brackets, which tie
// the nodes of a job to each other.
bool is_plain(std::string_view constraint);

// Whether each feature named is on some node. Slurm refuses the job otherwise.
bool names_known_features(std::string_view constraint,
                          const std::vector<std::vector<std::string>>& feature_sets);

}  // namespace sgate
