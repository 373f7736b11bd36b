// Finds the jobs that were made since the last look, without a walk over the queue.
//
// Mirrors get_next_job_id() of slurmctld/job_mgr.c. Slurm hands out ids in sequence, so the new
// jobs follow the newest known one. An id leaves no job if it went to --test-only or to a
// submission that Slurm refused, and the gate has counted those. So after that many unused ids in a
// row, there is no further job. Where that reasoning fails, the whole queue has to be walked.
#pragma once

#include <atomic>
#include <ctime>
#include <functional>
#include <set>

#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

// The first two methods may be called from any hook. The lock of InFlightJobs guards the others.
class NewJobs {
 public:
  using Visit = std::function<void(const job_record_t&)>;

  // For each submission that the gate lets in.
  void count_admission() { ++admissions_; }
  // Whether follow() should be called now, so that it stays cheap and keeps its place.
  [[nodiscard]] bool is_due() const;

  // For a job whose id does not come from this cluster's sequence.
  void expect(std::uint32_t id);
  // Visits the new jobs, and perhaps some known ones. Returns false if it may have missed one, and
  // goes on doing so until walk() is called.
  bool follow(const Visit& visit);
  // Visits every job.
  void walk(const Visit& visit);

 private:
  bool probe(Count unused_before, Count unused_after, const Visit& visit);
  [[nodiscard]] bool may_have_been_purged() const;
  void note_look();

  std::atomic<Count> admissions_ = 0;
  // The state at the last look.
  std::atomic<Count> admissions_seen_ = 0;
  std::atomic<std::time_t> looked_at_ = 0;

  int queue_length_ = 0;
  std::time_t configured_at_ = 0;  // slurm_conf.last_update, which also moves on a takeover

  std::atomic<bool> has_place_ = false;  // every job up to the last look was visited
  std::uint32_t newest_ = 0;             // without a federation's cluster bits
  // The most ids after `newest_` that were used up by the last look. It is unknown after a walk.
  std::optional<Count> unused_;
  std::set<std::uint32_t> older_above_;  // jobs from before the ids wrapped around
  std::vector<std::pair<std::uint32_t, std::time_t>> expected_;
};

}  // namespace sgate::controller
