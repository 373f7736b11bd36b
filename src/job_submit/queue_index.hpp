// Finds a user's jobs, and the job with a mark, without a walk over the queue for each submission.
#pragma once

#include <ctime>
#include <unordered_map>

#include "core/gate/in_flight.hpp"
#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

// Built on first use. The ledger's lock guards it.
struct QueueIndex {
  struct Entry {
    std::uint32_t id = 0;
    std::uint32_t pending_tasks = 0;  // of an array, when it was seen
  };

  std::unordered_map<std::uint32_t, std::vector<Entry>> by_user;
  std::unordered_map<std::uint64_t, std::uint32_t> by_mark;  // by digest
  // Of the pending jobs of users with a summed cap. An update or other hardware voids them.
  std::unordered_map<std::uint32_t, Footprint> footprints;
  Count footprints_edition = 0;
  std::size_t entries = 0;
  std::uint32_t highest_id = 0;
  std::time_t built_for = -1;  // slurm_conf.last_update, which also moves on a takeover
};

// The queue as one hook sees it, under the job lock.
class LiveQueue : public Queue {
 public:
  // `updated` is a job whose own holding is left out.
  LiveQueue(QueueIndex& index, Site& site, const job_record_t* updated = nullptr)
      : index_(index), site_(site), updated_(updated) {}

  void catch_up() override;
  void rescan() override;
  [[nodiscard]] std::size_t size() const override;
  std::optional<std::uint32_t> job_marked(std::uint32_t uid, const std::string& mark) override;
  std::vector<Holding> holdings(std::uint32_t uid) override;

 private:
  bool build_if_stale();
  void add(const job_record_t& job);
  Footprint known_footprint(const job_record_t& job);

  QueueIndex& index_;
  Site& site_;
  const job_record_t* updated_;
};

// What the job has, or the most that it can get.
Footprint footprint_of(const job_record_t& job, Site& site);

// The variable in a job's SPANK environment that holds the ledger's mark.
constexpr std::string_view kClaimVariable = "SGATE_CLAIM=";

}  // namespace sgate::controller
