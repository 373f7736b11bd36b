// Whether sgate has been run on the Slurm that it was built for. m4/sgate_slurm.m4 names the
// newest.
#pragma once

#include <string>

namespace sgate::slurm {

bool is_untested_release();
// The sentence that the log and the doctor give for such a release.
std::string untested_release_notice();

}  // namespace sgate::slurm
