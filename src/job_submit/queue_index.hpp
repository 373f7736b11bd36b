// Finds a user's jobs, and the job with a mark, without a walk over the queue for each submission.
#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "core/gate/in_flight.hpp"
#include "core/gate/queued_sums.hpp"
#include "core/model/user_view.hpp"
#include "job_submit/new_jobs.hpp"

namespace sgate::controller {

// Built on first use. The lock of InFlightJobs guards it.
class QueueIndex {
 public:
  // Indexes the new jobs if that is cheap, and returns whether it was.
  bool follow();
  // Indexes them in any case.
  void catch_up();
  // An update holds slurmctld's write lock on jobs, so no other hook is running.
  void note_update(const job_record_t& job);

  const job_record_t* record_marked(std::uint32_t uid, const std::string& mark);
  std::optional<std::uint32_t> job_marked(std::uint32_t uid, const std::string& mark);
  QueuedSums& sums_of(std::uint32_t uid) { return by_user_[uid]; }

  // The first call reads the whole queue, so that a site without SumOver=account never does.
  QueuedSums& sums_in(const std::string& account);

  NewJobs new_jobs;

 private:
  void add_marks(const job_record_t& job, std::time_t tags_since);

  void add_to_account(const job_record_t& job);
  void follow_updates();
  void rebuild();

  std::unordered_map<std::uint32_t, QueuedSums> by_user_;
  std::optional<std::unordered_map<std::string, QueuedSums>> by_account_;
  std::unordered_set<std::uint32_t> updated_;  // these may have moved to another account
  std::unordered_map<std::uint64_t, std::uint32_t> by_mark_;  // by digest
  std::deque<std::uint64_t> marks_to_check_;                  // for whether their jobs are gone
  std::time_t built_for_ = -1;  // slurm_conf.last_update, which also moves on a takeover
};

// How many of a user's known jobs one decision looks at again.
enum class Recount : std::size_t { None = 0, Usual = 512, BeforeRefusal = 2048 };

// The queue as one hook sees it, under the job lock.
class LiveQueue : public Queue {
 public:
  // `updated` is a job whose own usage is left out.
  LiveQueue(QueueIndex& index, UserView& view, Recount recount, const job_record_t* updated)
      : index_(index), view_(view), recount_(recount), updated_(updated) {}

  void catch_up() override { index_.catch_up(); }
  std::optional<std::uint32_t> job_marked(std::uint32_t uid, const std::string& mark) override {
    return index_.job_marked(uid, mark);
  }
  std::vector<QueuedUsage> usage(std::uint32_t uid) override;
  std::vector<QueuedUsage> usage_in(const std::string& account) override;

  // Whether usage() may have counted too much, since it could not look at every job.
  [[nodiscard]] bool may_lag() const { return may_lag_; }

 private:
  std::vector<QueuedUsage> refreshed(QueuedSums& sums, JobRecords&& records);

  QueueIndex& index_;
  UserView& view_;
  Recount recount_;
  const job_record_t* updated_;
  bool may_lag_ = false;
};

}  // namespace sgate::controller
