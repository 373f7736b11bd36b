#include "cli/why/queued_job.hpp"

#include <fmt/ranges.h>

#include "core/model/array.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {

std::string slurm_reason(const QueuedJob& job) {
  return SGATE_REASON_STRING(static_cast<job_state_reason>(job.state_reason));
}

std::string job_label(const QueuedJob& job) {
  constexpr std::size_t kLongestIndices = 64;  // as in squeue
  if (job.array_task_str != nullptr)
    return fmt::format("{}_[{}]", job.array_job_id, printable(job.array_task_str, kLongestIndices));
  if (job.array_task_id != NO_VAL) return fmt::format("{}_{}", job.array_job_id, job.array_task_id);
  return job.het_job_id != 0 ? fmt::format("{}+{}", job.het_job_id, job.het_job_offset)
                             : std::to_string(job.job_id);
}

std::string job_argument(const QueuedJob& job) {
  return job.array_task_str != nullptr ? std::to_string(job.array_job_id) : job_label(job);
}

std::string pending_argument(const QueuedJob& job, const job_info_msg_t& queue) {
  if (job.array_task_str == nullptr) return job_label(job);
  const std::string_view tasks = job.array_task_str;
  if (!contains(tasks, ":"))
    return fmt::format("'{}_[{}]'", job.array_job_id, tasks.substr(0, tasks.find('%')));
  // scontrol takes no step, so each index is named unless these are all the array's tasks.
  if (auto whole_array = resizing_argument(job, queue)) return std::move(*whole_array);
  return fmt::format("'{}_[{}]'", job.array_job_id, fmt::join(read_indices(tasks, NO_VAL), ","));
}

std::optional<std::string> resizing_argument(const QueuedJob& job, const job_info_msg_t& queue) {
  const auto is_other_task = [&](const QueuedJob& other) {
    return other.array_job_id == job.array_job_id && other.job_id != job.job_id;
  };
  if (job.het_job_id != 0 ||
      (job.array_task_str != nullptr && std::ranges::any_of(jobs_in(queue), is_other_task)))
    return std::nullopt;
  return job_argument(job);
}

std::string cancel_command(const QueuedJobs& jobs) {
  Words ids;
  bool has_array = false;
  for (const QueuedJob* job : jobs) {
    has_array |= job->array_task_str != nullptr;
    ids.push_back(job_argument(*job));
  }
  return fmt::format("scancel {}{}", has_array ? "--state=PENDING " : "", fmt::join(ids, " "));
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
