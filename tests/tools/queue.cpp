// queue: answers each line of its input with one line of output. It does what squeue, sdiag and
// scancel do, whose start costs far more than their one call to slurmctld.
//
//   jobs           JOB,IS_HETEROGENEOUS,STATE for each job that has not ended
//   cycles         how often the main scheduler and backfill have run
//   cancel JOB...  an empty line
#include <slurm/slurm.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <span>
#include <sstream>
#include <string>

namespace {

void require(int result) {
  if (result == SLURM_SUCCESS) return;
  slurm_perror("queue");
  std::exit(1);
}

// The id that sbatch printed, also for an array task or a later component.
std::uint32_t submitted_id(const auto& job) {
  if (job.het_job_id != 0) return job.het_job_id;
  if (job.array_job_id != 0) return job.array_job_id;
  if constexpr (requires { job.step_id; }) {
    return job.step_id.job_id;
  } else {
    return job.job_id;
  }
}

void print_jobs() {
  job_info_msg_t* jobs = nullptr;
  require(slurm_load_jobs(0, &jobs, SHOW_ALL));
  for (const auto& job : std::span(jobs->job_array, jobs->record_count)) {
    const std::uint32_t base = job.job_state & JOB_STATE_BASE;
    const bool completing = (job.job_state & JOB_COMPLETING) != 0;
    if (base > JOB_SUSPENDED && !completing) continue;
    const char* const state = base == JOB_PENDING ? "PENDING" : "RUNNING";
    std::cout << submitted_id(job) << ',' << (job.het_job_id != 0) << ','
              << (completing ? "COMPLETING" : state) << ' ';
  }
  slurm_free_job_info_msg(jobs);
}

void print_cycles() {
  stats_info_request_msg_t request{.command_id = STAT_COMMAND_GET};
  stats_info_response_msg_t* stats = nullptr;
  require(slurm_get_statistics(&stats, &request));
  std::cout << stats->schedule_cycle_counter << ' ' << stats->bf_cycle_counter;
}

}  // namespace

int main() {
  slurm_init(nullptr);
  for (std::string line; std::getline(std::cin, line); std::cout << std::endl) {
    std::istringstream words(line);
    std::string word;
    words >> word;
    if (word == "jobs") print_jobs();
    if (word == "cycles") print_cycles();
    while (words >> word) slurm_kill_job2(word.c_str(), SIGKILL, 0, nullptr);
  }
}
