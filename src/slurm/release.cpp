#include "slurm/release.hpp"

#include "slurm/api.hpp"

namespace sgate::slurm {

bool is_untested_release() { return SLURM_VERSION_NUMBER / 256 > SGATE_NEWEST_SLURM / 256; }

std::string untested_release_notice() {
  return fmt::format(
      "Slurm {} is newer than {}.{:02}, the newest that sgate was tested on, so sgate only logs "
      "that a job can never start until plugstack.conf says mode=enforce",
      release(SLURM_VERSION_NUMBER), SLURM_VERSION_MAJOR(SGATE_NEWEST_SLURM),
      SLURM_VERSION_MINOR(SGATE_NEWEST_SLURM));
}

}  // namespace sgate::slurm
