#include "job_submit/queue_index.hpp"

#include <xxhash.h>

#include <utility>

#include "core/gate/once_key.hpp"
#include "core/output/protocol.hpp"
#include "core/rules/size_caps.hpp"
#include "core/util/strings.hpp"
#include "job_submit/job_record.hpp"
#include "slurm/job.hpp"

namespace sgate::controller {
namespace {

using slurm::as_text;

// Will-run uses up ids and leaves no job. A longer gap is noticed by InFlightJobs, which then
// rescans.
constexpr std::uint32_t kLongestGap = 32;

std::uint64_t digest(std::uint32_t uid, std::string_view mark) {
  return XXH3_64bits_withSeed(mark.data(), mark.size(), uid);
}

std::vector<std::string_view> marks_of(const job_record_t& job) {
  std::vector<std::string_view> marks = once_hashes_in(as_text(job.admin_comment));
  for (std::uint32_t i = 0; i < job.spank_job_env_size; ++i) {
    const std::string_view variable = as_text(job.spank_job_env[i]);
    if (variable.starts_with(kUsageTagVariable) &&
        variable.substr(kUsageTagVariable.size()).starts_with('='))
      marks.push_back(variable.substr(kUsageTagVariable.size() + 1));
  }
  return marks;
}

// Slurm keeps a record of a job that it refused late, though its submitter never heard of one.
bool was_refused(const job_record_t* job) {
  return (IS_JOB_FAILED(job) || IS_JOB_CANCELLED(job)) && job->exit_code == 1 &&
         (job->bit_flags & JOB_WAS_RUNNING) == 0;
}

}  // namespace

NodesAndCores nodes_and_cores_of(const job_record_t& job, UserView& view) {
  if (!IS_JOB_PENDING((&job))) {
    const job_resources_t* const given = job.job_resrcs;
    const bool has_cores = given != nullptr && given->core_bitmap != nullptr;
    return {job.node_cnt,
            has_cores ? static_cast<Count>(bit_set_count(given->core_bitmap)) : job.total_cpus};
  }
  const Request request = slurm::read_request(describe(job));
  const Resolution resolution = resolve(request, view);
  if (resolution.partitions.empty()) return {job.details->min_nodes, job.details->min_cpus};
  return largest_allocation(request, resolution, view.cluster());
}

std::size_t LiveQueue::size() const { return static_cast<std::size_t>(list_count(job_list)); }

void LiveQueue::add(const job_record_t& job) {
  index_.highest_id = std::max(index_.highest_id, job.job_id);
  ++index_.entries;
  if (!IS_JOB_FINISHED((&job)))
    index_.by_user[job.user_id].push_back({job.job_id, pending_tasks(job)});
  if (was_refused(&job)) return;
  for (const std::string_view mark : marks_of(job))
    index_.by_mark[digest(job.user_id, mark)] =
        job.array_job_id != 0 ? job.array_job_id : job.job_id;
}

void LiveQueue::rescan() {
  index_ = {};
  for (const job_record_t* job : slurm::items_of<job_record_t>(job_list)) add(*job);
  if (index_.highest_id == 0) index_.highest_id = slurm_conf.first_job_id - 1;
  index_.built_for = slurm_conf.last_update;
}

bool LiveQueue::build_if_stale() {
  const bool stale =
      index_.built_for != slurm_conf.last_update || index_.entries > 2 * size() + 1024;
  if (stale) rescan();
  return stale;
}

void LiveQueue::catch_up() {
  if (build_if_stale()) return;
  for (std::uint32_t id = index_.highest_id + 1; id - index_.highest_id <= kLongestGap; ++id) {
    if (const job_record_t* const job = find_job_record(id)) add(*job);
  }
}

std::optional<std::uint32_t> LiveQueue::job_marked(std::uint32_t uid, const std::string& mark) {
  build_if_stale();
  const auto found = index_.by_mark.find(digest(uid, mark));
  if (found == index_.by_mark.end()) return std::nullopt;
  // Any task of an array will do, as the one with the array's own id may be purged first.
  const job_record_t* job = find_job_record(found->second);
  if (job == nullptr) job = find_job_array_rec(found->second, INFINITE);
  if (job == nullptr || job->user_id != uid || !has(marks_of(*job), mark)) return std::nullopt;
  return job->het_job_id != 0     ? job->het_job_id
         : job->array_job_id != 0 ? job->array_job_id
                                  : job->job_id;
}

NodesAndCores LiveQueue::known_size(const job_record_t& job) {
  if (!IS_JOB_PENDING((&job))) return nodes_and_cores_of(job, view_);
  if (std::exchange(index_.sizes_generation, view_.cluster().generation) !=
      view_.cluster().generation)
    index_.sizes.clear();
  const auto found = index_.sizes.find(job.job_id);
  if (found != index_.sizes.end()) return found->second;
  return index_.sizes.emplace(job.job_id, nodes_and_cores_of(job, view_)).first->second;
}

std::vector<QueuedUsage> LiveQueue::usage(std::uint32_t uid) {
  // Tasks that leave an array become jobs of their own, which catch_up() is not sure to find.
  const auto has_split = [](const QueueIndex::Entry& entry) {
    if (entry.pending_tasks <= 1) return false;
    const job_record_t* const job = find_job_record(entry.id);
    return job == nullptr || pending_tasks(*job) != entry.pending_tasks;
  };
  if (!build_if_stale() &&
      std::any_of(index_.by_user[uid].begin(), index_.by_user[uid].end(), has_split))
    rescan();

  std::vector<QueuedUsage> all;
  for (const QueueIndex::Entry& entry : index_.by_user[uid]) {
    const job_record_t* const job = find_job_record(entry.id);
    if (job == nullptr || job == updated_ || job->user_id != uid || job->details == nullptr ||
        IS_JOB_FINISHED(job))
      continue;
    const bool placed = !IS_JOB_PENDING(job) && job->part_ptr != nullptr;
    const std::tuple place(
        as_text(job->account), as_text(placed ? job->part_ptr->name : job->partition),
        as_text(placed && job->qos_ptr != nullptr ? job->qos_ptr->name : requested_qos(*job)));
    // Jobs come in runs of like ones, which share one entry.
    if (all.empty() ||
        std::tie(all.back().account, all.back().partitions, all.back().qos) != place) {
      const auto& [account, partitions, qos] = place;
      all.push_back({std::string(account), std::string(partitions), std::string(qos), {}});
    }
    all.back().size += known_size(*job).times(pending_tasks(*job));
  }
  return all;
}

}  // namespace sgate::controller
