// Causes for which Slurm refuses a job, or never starts it, that the model of its limits and nodes
// does not cover. Where Slurm refuses, the gate only explains, so a mistake costs a stray message
// and no job.
#pragma once

#include "core/limits/resolve.hpp"

namespace sgate {

struct OtherCause {
  Finding finding;
  bool slurm_queues = false;  // Slurm is sure to accept the job and never start it
};

// The first cause, in about the order of Slurm's checks.
std::optional<OtherCause> find_other_cause(const Request& request, const Resolution& resolution,
                                           UserView& view);

// Whether the job names a node, license, GRES, feature, reservation or partition that it cannot
// have. That is also assumed if the steps run out.
bool has_invalid_name(const Request& request, const Resolution& resolution, UserView& view);

// The names that could stand in the place of the one that the finding calls unknown.
std::vector<std::string> valid_names(const Finding& finding, UserView& view);

}  // namespace sgate
