// Option values that Slurm refuses whatever the job's size, such as the empty --qos= that a script
// gets from a variable which is not set.
#pragma once

#include "core/model/finding.hpp"
#include "core/model/request.hpp"

namespace sgate {

std::optional<Finding> invalid_value(const Request& request, const Cluster& cluster);

}  // namespace sgate
