// Reads a request back from the command line that slurmdbd keeps with each job.
//
// Mirrors the options of common/slurm_opt.c, its slurm_opt_create_job_desc(), and _opt_verify() of
// sbatch/opt.c. Only the audit needs this: the gate gets its requests from Slurm.
#pragma once

#include <map>

#include "core/model/request.hpp"

namespace sgate {

// By long name. A flag has an empty value.
using OptionValues = std::map<std::string_view, std::string_view>;

struct SubmitLine {
  OptionValues options;  // those that bear on where a job runs and what it gets
  // False if there may be further such options, as in the #SBATCH lines of a script.
  bool complete = false;
};

// For a heterogeneous job, the options of one component. The result points into `line`.
SubmitLine read_submit_line(std::string_view line, Count component = 0);

// The request that sbatch would send. It points into the values. The result is empty for an option
// or a value that is not understood. --nodes=2- asks for at least two nodes, and no maximum.
std::optional<Request> request_of(OptionValues options);

}  // namespace sgate
