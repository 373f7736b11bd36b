// The --dependency values for which Slurm refuses a job with "Job dependency problem".
//
// Mirrors update_job_dependency() of slurmctld/job_scheduler.c.
#pragma once

#include "core/model/finding.hpp"
#include "core/model/user_view.hpp"

namespace sgate {

// It looks only at the start of a very long list, and leaves the rest to Slurm.
std::optional<Finding> faulty_dependency(std::string_view dependency, UserView& view);

}  // namespace sgate
