// A job_submit plugin that logs a line and refuses with a message: the least that a refusal costs.
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <cstdint>

extern "C" {

void slurm_info(const char* format, ...);
char* slurm_xstrdup(const char* text);

extern const char plugin_name[] = "refuse";
extern const char plugin_type[] = "job_submit/refuse";
extern const std::uint32_t plugin_version = SLURM_VERSION_NUMBER;

int job_submit(job_desc_msg_t* job, std::uint32_t /*caller*/, char** message) {
  slurm_info("refused uid=%u", job->user_id);
  *message = slurm_xstrdup("refused");
  return ESLURM_ACCOUNTING_POLICY;
}

int job_modify() { return SLURM_SUCCESS; }

}  // extern "C"
