// Finds a user's jobs, and the job with a mark, without a walk over the queue for each submission.
#pragma once

#include <ctime>
#include <unordered_map>

#include "core/gate/in_flight.hpp"
#include "core/model/user_view.hpp"
#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

// Built on first use. The lock of InFlightJobs guards it.
struct QueueIndex {
  struct Entry {
    std::uint32_t id = 0;
    std::uint32_t pending_tasks = 0;  // of an array, when it was seen
  };

  std::unordered_map<std::uint32_t, std::vector<Entry>> by_user;
  std::unordered_map<std::uint64_t, std::uint32_t> by_mark;  // by digest
  // Of the pending jobs of users with a summed cap. An update or other hardware voids them.
  std::unordered_map<std::uint32_t, NodesAndCores> sizes;
  Count sizes_generation = 0;
  std::size_t entries = 0;
  std::uint32_t highest_id = 0;
  std::time_t built_for = -1;  // slurm_conf.last_update, which also moves on a takeover

  // For an update. That holds slurmctld's write lock on jobs, so no other hook is running.
  void forget_size(std::uint32_t job) { sizes.erase(job); }
};

// The queue as one hook sees it, under the job lock.
class LiveQueue : public Queue {
 public:
  // `updated` is a job whose own usage is left out.
  LiveQueue(QueueIndex& index, UserView& view, const job_record_t* updated = nullptr)
      : index_(index), view_(view), updated_(updated) {}

  void catch_up() override;
  void rescan() override;
  [[nodiscard]] std::size_t size() const override;
  std::optional<std::uint32_t> job_marked(std::uint32_t uid, const std::string& mark) override;
  std::vector<QueuedUsage> usage(std::uint32_t uid) override;

 private:
  bool build_if_stale();
  void add(const job_record_t& job);
  NodesAndCores known_size(const job_record_t& job);

  QueueIndex& index_;
  UserView& view_;
  const job_record_t* updated_;
};

// What the job has, or the most that it can get.
NodesAndCores nodes_and_cores_of(const job_record_t& job, UserView& view);

}  // namespace sgate::controller
