// Causes in the counts of a constraint, such as "[a*2&b*1]".
//
// Mirrors _get_req_features() of slurmctld/node_scheduler.c.
#pragma once

#include "core/allocation/partition_request.hpp"
#include "core/model/constraint.hpp"

namespace sgate {

// The terms that each need nodes. There are none if the constraint has an alternative.
std::vector<CountedTerm> required_terms(const Request& request);

// Slurm first picks nodes for each term, as if the term were the whole job. This is that job.
Request request_of_term(Request request, const CountedTerm& term);

// How many nodes could serve the term.
Count nodes_for(const CountedTerm& term, const PartitionRequest& job, Resolution resolution);

std::optional<Finding> find_cause_in_feature_counts(const PartitionRequest& job,
                                                    const Resolution& resolution);

}  // namespace sgate
