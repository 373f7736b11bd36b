// The --constraint expression.
//
// Mirrors build_feature_list() and _valid_feature_list() of slurmctld/job_scheduler.c, and
// valid_feature_counts() of slurmctld/node_scheduler.c.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/util/count.hpp"

namespace sgate {

// Whether a node with these features could be part of the job. A count, as in "a*2", rules nothing
// out, but under counts in brackets, as in "[a*2&b*1]", each node must meet one of the terms.
bool may_satisfy(std::string_view constraint, const std::vector<std::string>& features);

// Why Slurm cannot read the expression, in words for the user, or empty if it can. For the flag see
// SlurmBehaviour::counts_need_brackets.
std::string_view syntax_fault(std::string_view constraint, bool counts_need_brackets);

// Whether the expression is about each node alone: it has no counts and no brackets, which tie
// the nodes of a job to each other.
bool is_plain(std::string_view constraint);

// For an expression with a choice in brackets and no count, the plain expressions of which one
// must hold for all the job's nodes: "a&[b|c]" gives "a&(b)" and "a&(c)". Otherwise it is empty.
std::vector<std::string> matching_alternatives(std::string_view constraint);

// What the counts in an expression, as in "[a*2&b*3]", mean for the job's node count.
struct FeatureCounts {
  Count terms = 0;  // Slurm picks nodes for each term by itself, before it picks those of the job
  Count sum = 0;
  // In brackets each term gets nodes of its own. It is 0 if the expression has an alternative,
  // which may need no count.
  Count fewest_nodes = 0;
};

FeatureCounts feature_counts(std::string_view constraint);

// One term with a count: "a*2" or "(a&b)*2".
struct CountedTerm {
  std::string_view features;
  Count nodes = 0;
};

std::vector<CountedTerm> counted_terms(std::string_view constraint);

bool names_feature(std::string_view constraint, std::string_view feature);

// The first feature named that is on no node, for which Slurm refuses the job; or else nothing.
std::string_view unknown_feature(std::string_view constraint,
                                 const std::vector<std::vector<std::string>>& feature_sets);

}  // namespace sgate
