// Slurm's job descriptions as core requests, and core errors as Slurm's.
#pragma once

#include "core/finding.hpp"
#include "core/request.hpp"
#include "slurm/api.hpp"

namespace sgate::slurm {

// The request points into the description's strings.
Request read_request(const job_desc_msg_t& job);

int error_number(ErrorCode code);

}  // namespace sgate::slurm
