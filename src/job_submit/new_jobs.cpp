#include "job_submit/new_jobs.hpp"

namespace sgate::controller {
namespace {

// For submissions that had passed the gate at the last look, but had no id yet.
constexpr Count kUnusedToSpare = 32;
// Past this many unused ids in a row, a walk is no dearer.
constexpr Count kMostUnused = 4096;
constexpr Count kAdmissionsPerLook = 256;
constexpr std::time_t kSecondsPerLook = 30;
constexpr std::size_t kMostExpected = 1024;
constexpr std::time_t kSecondsExpected = 60;

bool is_of_this_cluster(std::uint32_t id) {
  return fed_mgr_get_job_id(fed_mgr_get_local_id(id)) == id;
}

// The newest of the ids, which are in the order of their jobs in the queue. That is nearly the
// order in which they were made, so the newest is at most half a cycle of ids above the last.
std::uint32_t newest_of(const std::vector<std::uint32_t>& ids) {
  const std::int64_t cycle =
      std::max<std::int64_t>(std::int64_t{slurm_conf.max_job_id} - slurm_conf.first_job_id, 1);
  const auto lead = [&](std::uint32_t id) {
    const std::int64_t ahead = std::int64_t{id} - ids.back() + (id < ids.back() ? cycle : 0);
    return ahead < cycle / 2 ? ahead : -1;
  };
  return ids.empty() ? slurm_conf.first_job_id - 1 : std::ranges::max(ids, {}, lead);
}

}  // namespace

bool NewJobs::is_due() const {
  return has_place_ && (admissions_ - admissions_seen_ >= kAdmissionsPerLook ||
                        std::time(nullptr) - looked_at_ >= kSecondsPerLook);
}

void NewJobs::expect(std::uint32_t id) {
  if (!has_place_) return;
  if (expected_.size() == kMostExpected) has_place_ = false;
  expected_.emplace_back(id, std::time(nullptr));
  if (is_of_this_cluster(id)) older_above_.insert(fed_mgr_get_local_id(id));
}

// A job that was made and forgotten since the last look leaves an unused id that nobody counted.
bool NewJobs::may_have_been_purged() const {
  return slurm_conf.min_job_age > 0 && std::time(nullptr) - looked_at_ >= slurm_conf.min_job_age &&
         last_job_update >= looked_at_;
}

void NewJobs::note_look() {
  looked_at_ = std::time(nullptr);

  queue_length_ = list_count(job_list);
  configured_at_ = slurm_conf.last_update;
}

// Returns whether it found a new job. The counts are of the unused ids in a row at which it gives
// up, before it has found one and after.
bool NewJobs::probe(Count unused_before, Count unused_after, const Visit& visit) {
  bool found = false;
  Count left = std::min(unused_before, kMostUnused);
  for (std::uint32_t id = newest_ + 1; left > 0; ++id) {
    if (id >= slurm_conf.max_job_id) {
      has_place_ = false;
      break;
    }
    const job_record_t* const job = find_job_record(fed_mgr_get_job_id(id));
    if (job == nullptr) {
      --left;
      continue;
    }
    visit(*job);
    if (older_above_.contains(id)) continue;
    found = true;
    newest_ = id;
    left = std::min(unused_after, kMostUnused);
  }
  return found;
}

bool NewJobs::follow(const Visit& visit) {
  if (configured_at_ != slurm_conf.last_update || may_have_been_purged()) has_place_ = false;
  if (!has_place_) return false;

  const Count admissions = admissions_;
  const Count recent = admissions - admissions_seen_.exchange(admissions);
  const Count spare = kUnusedToSpare + rpcs_under_way();
  if (probe(unused_.value_or(kMostUnused) + recent + spare, recent + spare, visit)) {
    unused_ = recent;
  } else if (unused_) {
    *unused_ += recent;
  } else if (list_count(job_list) != queue_length_) {
    has_place_ = false;
  }
  if (unused_.value_or(0) + spare > kMostUnused) has_place_ = false;

  std::erase_if(expected_, [&](const auto& expected) {
    const job_record_t* const job = find_job_record(expected.first);
    if (job != nullptr) visit(*job);
    return job != nullptr || looked_at_ - expected.second > kSecondsExpected;
  });
  note_look();
  return has_place_;
}

void NewJobs::walk(const Visit& visit) {
  // The read lock lets squeue go on. Under it nothing may throw, so the jobs are only collected.
  std::vector<const job_record_t*> jobs;
  jobs.reserve(static_cast<std::size_t>(list_count(job_list)));
  list_for_each_ro(
      job_list,
      [](void* job, void* state) noexcept {
        auto& all = *static_cast<std::vector<const job_record_t*>*>(state);
        if (all.size() < all.capacity()) all.push_back(static_cast<const job_record_t*>(job));
        return 0;
      },
      &jobs);

  std::vector<std::uint32_t> ids;
  ids.reserve(jobs.size());
  for (const job_record_t* job : jobs) {
    visit(*job);
    if (fed_mgr_fed_rec == nullptr) {
      ids.push_back(job->job_id);
    } else if (is_of_this_cluster(job->job_id)) {
      ids.push_back(fed_mgr_get_local_id(job->job_id));
    }
  }
  newest_ = newest_of(ids);
  older_above_.clear();
  for (const std::uint32_t id : ids) {
    if (id > newest_) older_above_.insert(id);
  }
  if (expected_.size() >= kMostExpected) expected_.clear();
  unused_.reset();
  admissions_seen_ = admissions_.load();
  note_look();
  has_place_ = true;
}

}  // namespace sgate::controller
