// Causes for which Slurm refuses a job, or never starts it, that the model of its limits and nodes
// does not cover. The gate only explains these and leaves the job to Slurm, so a mistake here costs
// a stray message and no job.
#pragma once

#include "core/limits/resolve.hpp"

namespace sgate {

// The first cause, in about the order of Slurm's checks.
std::optional<Finding> find_other_cause(const Request& request, const Resolution& resolution,
                                        UserView& view);

// The names that could stand in the place of the one that the finding calls unknown.
std::vector<std::string> valid_names(const Finding& finding, UserView& view);

}  // namespace sgate
