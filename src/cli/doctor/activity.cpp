#include "cli/doctor/activity.hpp"

namespace sgate::cli::doctor {
namespace {

// Whether srun launched the step. Higher ids belong to batch, extern, interactive and pending
// steps.
bool is_launched(const slurm_step_id_t& id) { return id.step_id < SLURM_MAX_NORMAL_STEP_ID; }

bool is_failure(std::uint32_t state) {
  state &= JOB_STATE_BASE;
  return state == JOB_FAILED || state == JOB_OOM;
}

}  // namespace

void count_jobs(const job_info_msg_t& jobs, ActivityByUser& users) {
  const std::time_t since = std::time(nullptr) - kWindowSeconds;
  for (std::uint32_t i = 0; i < jobs.record_count; ++i) {
    const slurm_job_info_t& job = jobs.job_array[i];
    const bool failed = is_failure(job.job_state);
    if ((!failed && (job.job_state & JOB_STATE_BASE) != JOB_COMPLETE) || job.end_time < since ||
        job.end_time - job.start_time >= kShortJobSeconds)
      continue;
    Activity& user = users[job.user_id];
    (failed ? user.failed_jobs : user.short_jobs)
        .add(job.array_job_id != 0 ? job.array_job_id : job.job_id);
  }
}

// slurmctld forgets a step when it ends. Step ids are consecutive, though, so the id of a running
// step tells how many came before it.
bool count_running_steps(const job_info_msg_t& jobs, ActivityByUser& users) {
  job_step_info_response_msg_t* reply = nullptr;
  if (slurm::load_all_steps(&reply, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS) return false;
  const Reply<job_step_info_response_msg_t> steps(reply, slurm_free_job_step_info_response_msg);
  std::unordered_map<std::uint32_t, Count> ended;
  std::unordered_map<std::uint32_t, Count> running;
  for (std::uint32_t i = 0; steps && i < steps->job_step_count; ++i) {
    const slurm_step_id_t& id = steps->job_steps[i].step_id;
    if (!is_launched(id)) continue;
    ++running[id.job_id];
    ended[id.job_id] = std::max<Count>(ended[id.job_id], id.step_id + 1);
  }
  for (auto& [job, count] : ended) count = subtract(count, running[job]);

  const std::time_t now = std::time(nullptr);
  for (std::uint32_t i = 0; i < jobs.record_count; ++i) {
    const slurm_job_info_t& job = jobs.job_array[i];
    const auto found = ended.find(job.job_id);
    if (found == ended.end()) continue;
    const auto age = static_cast<Count>(std::max<std::time_t>(now - job.start_time, 1));
    // For a job older than the window, the count is scaled down to its average for one window.
    if (found->second * kShortStepSeconds >= age)
      users[job.user_id].rapid_steps.add(
          job.job_id, found->second * std::min<Count>(age, kWindowSeconds) / age);
  }
  return true;
}

bool count_recorded_steps(const slurm_conf_t& conf, ActivityByUser& users) {
  errno = 0;
  void* database = slurmdb_connection_get(nullptr);
  slurm::SlurmList jobs = nullptr;
  const std::time_t since = std::time(nullptr) - kWindowSeconds;
  if (database != nullptr && errno == 0) {
    slurmdb_job_cond_t filter{};
    filter.db_flags = SLURMDB_JOB_FLAG_NOTSET;
    filter.flags = JOBCOND_FLAG_NO_TRUNC;
    filter.usage_start = since;
    filter.cluster_list = slurm_list_create(nullptr);
    slurm_list_append(filter.cluster_list, conf.cluster_name);
    jobs = slurmdb_jobs_get(database, &filter);
    slurm_list_destroy(filter.cluster_list);
  }
  if (database != nullptr) slurmdb_connection_close(&database);
  if (jobs == nullptr) return false;

  for (const auto* job : slurm::items_of<slurmdb_job_rec_t>(jobs)) {
    for (const auto* step : slurm::items_of<slurmdb_step_rec_t>(job->steps)) {
      if (!is_launched(step->step_id) || step->end < since ||
          step->end - step->start >= kShortStepSeconds)
        continue;
      users[job->uid].short_steps.add(job->jobid);
      if (is_failure(step->state)) ++users[job->uid].failed_steps;
    }
  }
  slurm_list_destroy(jobs);
  return true;
}

}  // namespace sgate::cli::doctor
