// The least that Slurm counts for a job on any nodes at all. It is looser than the estimator's
// lower bound, and holds also where the model cannot tell which nodes suit the job.
#pragma once

#include "core/allocation/estimator.hpp"

namespace sgate {

// The job has one CPU for each task, or the smallest nodes of its partition if it takes them whole.
// The result has no upper bound.
AllocationBounds allocation_as_written(const PartitionRequest& job, StepBudget& steps);

}  // namespace sgate
