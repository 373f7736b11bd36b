#include "cli/why/queued_job.hpp"

#include "core/util/strings.hpp"

namespace sgate::cli {

std::string slurm_reason(const QueuedJob& job) {
  return SGATE_REASON_STRING(static_cast<job_state_reason>(job.state_reason));
}

std::string job_label(const QueuedJob& job) {
  if (job.array_task_str != nullptr)
    return fmt::format("{}_[{}]", job.array_job_id, job.array_task_str);
  if (job.array_task_id != NO_VAL) return fmt::format("{}_{}", job.array_job_id, job.array_task_id);
  return job.het_job_id != 0 ? fmt::format("{}+{}", job.het_job_id, job.het_job_offset)
                             : std::to_string(job.job_id);
}

std::string job_argument(const QueuedJob& job) {
  return job.array_task_str != nullptr ? std::to_string(job.array_job_id) : job_label(job);
}

std::string name_jobs(const QueuedJobs& jobs) {
  constexpr std::size_t kJobsToName = 8;
  Words labels;
  labels.reserve(jobs.size());
  for (const QueuedJob* job : jobs) labels.push_back(job_label(*job));
  return (jobs.size() == 1 ? "job " : "jobs ") + listed(labels, kJobsToName);
}

void sort_by_end(QueuedJobs& jobs) { std::ranges::stable_sort(jobs, {}, &QueuedJob::end_time); }

std::optional<std::time_t> first_end(const QueuedJobs& jobs) {
  if (jobs.empty() || jobs[0]->time_limit == INFINITE) return std::nullopt;
  return jobs[0]->end_time;
}

}  // namespace sgate::cli
