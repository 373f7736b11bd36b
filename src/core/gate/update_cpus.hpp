// Updates that leave a job fewer CPUs than its tasks need. Slurm changes NumTasks or CPUsPerTask
// without NumCPUs, and what it then gives the job follows no plain rule.
#pragma once

#include "core/gate/gate.hpp"

namespace sgate {

// The updated job with the CPUs of all its tasks, if the update names no CPUs and leaves it fewer.
std::optional<Request> with_cpus_of_its_tasks(const Update& update);

// For an update that cuts the CPUs themselves: a request for the least that the job may then get.
std::optional<Request> with_too_few_cpus(const Update& update);

}  // namespace sgate
