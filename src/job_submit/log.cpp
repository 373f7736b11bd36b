#include "job_submit/log.hpp"

#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

void log_info(const std::string& line) { log_var(LOG_LEVEL_INFO, "sgate: %s", line.c_str()); }

void log_error(const std::string& line) { log_var(LOG_LEVEL_ERROR, "sgate: %s", line.c_str()); }

void log_fault(const char* task, const char* cause) noexcept {
  log_var(LOG_LEVEL_ERROR,
          "sgate: internal fault while %s: %s; jobs are left to Slurm, and repeats are not logged",
          task, cause);
}

}  // namespace sgate::controller
