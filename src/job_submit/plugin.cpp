// The symbols that slurmctld looks up. Any fault accepts the job.
#include <cerrno>

#include "job_submit/hooks.hpp"
#include "job_submit/log.hpp"

using sgate::controller::guarded;
using sgate::controller::timed;

extern "C" {

extern const char plugin_name[] = "sgate admission gate";
extern const char plugin_type[] = "job_submit/sgate";
extern const std::uint32_t plugin_version = SLURM_VERSION_NUMBER;

int init() {
  guarded("starting", [] { sgate::controller::start(); });
  return SLURM_SUCCESS;
}

int fini() {
  guarded("stopping", [] { sgate::controller::stop(); });
  return SLURM_SUCCESS;
}

int job_submit(job_desc_msg_t* job, std::uint32_t /*caller*/, char** message) {
  int result = SLURM_SUCCESS;
  timed("judging a submission", [&] { result = sgate::controller::on_submit(*job, message); });
  return result;
}

#if SGATE_MODIFY_HAS_MESSAGE
int job_modify(job_desc_msg_t* update, job_record_t* job, std::uint32_t caller, char** message) {
#else
int job_modify(job_desc_msg_t* update, job_record_t* job, std::uint32_t caller) {
  char** const message = nullptr;
#endif
  int result = SLURM_SUCCESS;
  timed("judging an update",
        [&] { result = sgate::controller::on_modify(*update, *job, caller, message); });
  // Without slurmdbd, Slurm takes whatever is in errno for the result of a change of partition.
  errno = 0;
  return result;
}

}  // extern "C"
