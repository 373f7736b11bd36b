// One job through sbatch, for a caller that has run sbatch on its input already.
#pragma once

#include "cli/sbatch/process.hpp"

namespace sgate::cli {

int submit_job(const Sbatch& sbatch, const SubmitOptions& options, Format format);

}  // namespace sgate::cli
