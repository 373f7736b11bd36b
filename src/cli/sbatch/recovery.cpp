#include "cli/sbatch/recovery.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "cli/rpc/controller.hpp"
#include "core/gate/once_key.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {

int wait_for_job(std::uint32_t job) {
  const Controller controller;
  for (std::chrono::milliseconds pause(500);;
       pause = std::min(pause * 3 / 2, std::chrono::milliseconds(10000))) {
    job_info_msg_t* reply = nullptr;
    if (slurm_load_job(&reply, job, SHOW_ALL) == SLURM_SUCCESS) {
      const Reply<job_info_msg_t> parts(reply, slurm_free_job_info_msg);
      bool finished = true;
      int exit_code = 0;
      for (const auto* part = parts->job_array; part != parts->job_array + parts->record_count;
           ++part) {
        const auto status = static_cast<int>(part->exit_code);
        finished &= (part->job_state & JOB_STATE_BASE) > JOB_SUSPENDED;
        exit_code = std::max(exit_code, WIFEXITED(status) ? WEXITSTATUS(status) : 1);
      }
      if (finished) return exit_code;
    } else if (errno == ESLURM_INVALID_JOB_ID) {
      throw Failure(
          kExitUnavailable,
          fmt::format("the controller no longer knows job {}, so its exit code is lost", job));
    }
    pause_for(pause);
    if (caught_signal() != 0) die_of_caught_signal();
  }
}

std::vector<std::uint32_t> jobs_of_attempt(const std::string& attempt) {
  const Controller controller;
  const auto jobs = Controller::jobs(getuid());
  const std::string once_hash = once_hash_of_attempt(attempt);
  std::set<std::uint32_t> ids;
  for (const auto* job = jobs->job_array; job != jobs->job_array + jobs->record_count; ++job) {
    if (contains(slurm::as_text(job->admin_comment), once_hash))
      ids.insert(job->array_job_id != 0 ? job->array_job_id : job->job_id);
  }
  return {ids.begin(), ids.end()};
}

void cancel_job(std::uint32_t job) {
  const Controller controller;
  if (slurm_kill_job2(std::to_string(job).c_str(), SIGKILL, 0, nullptr) != SLURM_SUCCESS &&
      errno != ESLURM_ALREADY_DONE) {
    throw Failure(kExitUnavailable,
                  fmt::format("cannot cancel job {}: {}", job, slurm_strerror(errno)));
  }
}

}  // namespace sgate::cli
