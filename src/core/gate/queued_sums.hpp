// What the jobs of one user, or of one account, add up to, kept from one submission to the next.
//
// Slurm calls no hook when a job starts, ends or is requeued. So each refresh reads the jobs that
// are new or updated, and looks at a bounded number of the others in turn. With more jobs than
// that, a sum lags by a few submissions, nearly always by counting a job that has ended.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "core/rules/usage.hpp"

namespace sgate {

// The controller's records of those jobs.
class JobRecords {
 public:
  struct Reading {
    QueuedUsage usage;
    bool exact = true;  // otherwise the size is a quick upper bound
  };

  JobRecords() = default;
  JobRecords(const JobRecords&) = delete;
  JobRecords& operator=(const JobRecords&) = delete;
  virtual ~JobRecords() = default;

  // A number that changes when the job starts, ends, shrinks or loses array tasks. The result is
  // empty once Slurm has forgotten the job, or it has moved to another account's sum.
  virtual std::optional<std::uint64_t> state_of(std::uint32_t job) = 0;
  // Whether there are steps left for an exact reading.
  virtual bool can_be_exact() = 0;
  virtual Reading read(std::uint32_t job) = 0;
};

class QueuedSums {
 public:
  // A job may be added more than once.
  void add(std::uint32_t job);
  // For a user whose jobs are never summed, this keeps the list of added jobs from growing for
  // ever.
  void forget_a_few(bool (*exists)(std::uint32_t job));
  // Before all jobs are added anew.
  void forget_unread();
  void note_update(std::uint32_t job);

  // Looks at up to `most` of the known jobs. The size of a pending job depends on the hardware,
  // which `generation` stands for. Returns whether the sums are now exact.
  bool refresh(JobRecords& records, Count generation, std::size_t most);

  // One entry for each QueuedUsage::place().
  [[nodiscard]] std::vector<QueuedUsage> sums(std::optional<std::uint32_t> without_job) const;

 private:
  // As in QueuedUsage::place().
  using Place = std::tuple<std::string, std::string, std::string, std::string, bool, bool>;
  struct Sum {
    SizeCounts size, if_enforced;
    Count jobs = 0;
  };
  using Sums = std::map<Place, Sum>;
  struct Entry {
    std::uint32_t job = 0;
    std::optional<std::uint64_t> state{};  // empty while the job waits to be read
    Count generation = 0;                  // 0 for a size that is not exact
    SizeCounts size{}, if_enforced{};
    std::optional<Sums::iterator> place{};
  };

  // Returns false if the job is gone, and the last entry has taken its position.
  bool look_at(std::size_t position, JobRecords& records, Count generation);
  void uncount(Entry& entry);

  std::vector<std::uint32_t> unread_;
  std::vector<Entry> entries_;
  std::unordered_map<std::uint32_t, std::size_t> positions_;
  std::size_t next_entry_ = 0, next_unread_ = 0;
  Sums sums_;
};

}  // namespace sgate
