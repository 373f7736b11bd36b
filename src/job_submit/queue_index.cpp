#include "job_submit/queue_index.hpp"

#include <utility>

#include <xxhash.h>

#include "core/gate/once_key.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "job_submit/job_record.hpp"
#include "job_submit/queued_size.hpp"

namespace sgate::controller {
namespace {

using slurm::as_text;

// A usage tag is looked for only while the RPC of its job may be under way.
constexpr std::time_t kSecondsOfATag = 600;

std::uint64_t digest(std::uint32_t uid, std::string_view mark) {
  return XXH3_64bits_withSeed(mark.data(), mark.size(), uid);
}

// Slurm keeps a record of a job that it refused late, though its submitter never heard of one.
bool was_refused(const job_record_t* job) {
  return (IS_JOB_FAILED(job) || IS_JOB_CANCELLED(job)) && job->exit_code == 1 &&
         (job->bit_flags & JOB_WAS_RUNNING) == 0;
}

// Any task of an array will do, as the one with the array's own id may be purged first.
const job_record_t* find_job_or_task(std::uint32_t id) {
  const job_record_t* const job = find_job_record(id);
  return job != nullptr ? job : find_job_array_rec(id, INFINITE);
}

bool exists(std::uint32_t id) { return find_job_record(id) != nullptr; }

}  // namespace

void QueueIndex::add_marks(const job_record_t& job, std::time_t tags_since) {
  std::vector<std::string_view> marks;
  if (job.admin_comment != nullptr) marks = once_hashes_in(job.admin_comment);
  if (job.spank_job_env_size > 0 && job.details != nullptr &&
      job.details->submit_time >= tags_since) {
    if (const auto tag = spank_variable(job, kUsageTagVariable)) marks.push_back(*tag);
  }
  if (marks.empty() || was_refused(&job)) return;
  for (const std::string_view mark : marks) {
    const std::uint64_t key = digest(job.user_id, mark);
    if (by_mark_.insert_or_assign(key, job.array_job_id != 0 ? job.array_job_id : job.job_id)
            .second)
      marks_to_check_.push_back(key);
  }
}

void QueueIndex::add_to_account(const job_record_t& job) {
  if (!by_account_) return;
  QueuedSums& sums = (*by_account_)[lower(as_text(job.account))];
  sums.forget_a_few(exists);
  sums.add(job.job_id);
}

void QueueIndex::follow_updates() {
  for (const std::uint32_t id : std::exchange(updated_, {})) {
    if (const job_record_t* const job = find_job_record(id)) add_to_account(*job);
  }
}

QueuedSums& QueueIndex::sums_in(const std::string& account) {
  if (!by_account_) {
    by_account_.emplace();
    rebuild();
  }
  return (*by_account_)[account];
}

bool QueueIndex::follow() {
  if (!updated_.empty()) follow_updates();
  return new_jobs.follow([&](const job_record_t& job) {
    // Each new job pays for a look at a few old entries, so the index grows only with the queue.
    for (int i = 0; i < 4 && !marks_to_check_.empty(); ++i, marks_to_check_.pop_front()) {
      const std::uint64_t key = marks_to_check_.front();
      if (find_job_or_task(by_mark_.at(key)) != nullptr) {
        marks_to_check_.push_back(key);
      } else {
        by_mark_.erase(key);
      }
    }
    QueuedSums& sums = by_user_[job.user_id];
    sums.forget_a_few(exists);
    sums.add(job.job_id);
    add_to_account(job);
    add_marks(job, 0);
  });
}

void QueueIndex::catch_up() {
  if (!follow()) rebuild();
}

void QueueIndex::rebuild() {
  if (by_account_) {
    for (auto& [account, sums] : *by_account_) sums.forget_unread();
  }
  by_mark_.clear();
  marks_to_check_.clear();
  for (auto& [uid, sums] : by_user_) sums.forget_unread();
  const std::time_t tags_since = std::time(nullptr) - kSecondsOfATag;
  new_jobs.walk([&](const job_record_t& job) {
    by_user_[job.user_id].add(job.job_id);
    add_to_account(job);
    add_marks(job, tags_since);
  });
  built_for_ = slurm_conf.last_update;
}

void QueueIndex::note_update(const job_record_t& job) {
  const auto sums = by_user_.find(job.user_id);
  if (sums != by_user_.end()) sums->second.note_update(job.job_id);
  if (!by_account_) return;
  (*by_account_)[lower(as_text(job.account))].note_update(job.job_id);
  updated_.insert(job.job_id);
}

const job_record_t* QueueIndex::record_marked(std::uint32_t uid, const std::string& mark) {
  if (built_for_ != slurm_conf.last_update) catch_up();
  const auto found = by_mark_.find(digest(uid, mark));
  const job_record_t* const job =
      found != by_mark_.end() ? find_job_or_task(found->second) : nullptr;
  const bool is_marked = job != nullptr && job->user_id == uid &&
                         (has(once_hashes_in(as_text(job->admin_comment)), mark) ||
                          spank_variable(*job, kUsageTagVariable) == mark);
  return is_marked ? job : nullptr;
}

std::optional<std::uint32_t> QueueIndex::job_marked(std::uint32_t uid, const std::string& mark) {
  const job_record_t* const job = record_marked(uid, mark);
  if (job == nullptr) return std::nullopt;
  return job->het_job_id != 0     ? job->het_job_id
         : job->array_job_id != 0 ? job->array_job_id
                                  : job->job_id;
}

std::vector<QueuedUsage> LiveQueue::refreshed(QueuedSums& sums, JobRecords&& records) {
  may_lag_ |=
      !sums.refresh(records, view_.cluster().generation, static_cast<std::size_t>(recount_));
  return sums.sums(updated_ != nullptr ? std::optional(updated_->job_id) : std::nullopt);
}

std::vector<QueuedUsage> LiveQueue::usage(std::uint32_t uid) {
  return refreshed(index_.sums_of(uid), LiveJobRecords(uid, view_));
}

std::vector<QueuedUsage> LiveQueue::usage_in(const std::string& account) {
  return refreshed(index_.sums_in(account), LiveJobRecords(account, view_));
}

}  // namespace sgate::controller
