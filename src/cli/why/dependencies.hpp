// What a job's --dependency waits for, and whether that can ever come.
//
// Mirrors test_job_dependency() of slurmctld/job_scheduler.c.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "cli/why/explanation.hpp"

namespace sgate::cli {

// A job, or one that is yet to be submitted.
struct Dependent {
  std::string_view dependency, name;
  std::uint32_t uid = 0, job_id = UINT32_MAX;

  static Dependent of(const QueuedJob& job) {
    return {slurm::as_text(job.dependency), slurm::as_text(job.name), job.user_id, job.job_id};
  }
};

class Dependencies {
 public:
  explicit Dependencies(const job_info_msg_t& queue);

  // The jobs in the queue that the dependency names.
  [[nodiscard]] QueuedJobs parents_of(const Dependent& job) const;
  // A job behind one that can never start can never start. So parents must be noted first.
  void note_stuck(const QueuedJob& job) { stuck_.insert(&job); }
  [[nodiscard]] bool is_never_met(const Dependent& job) const;
  // The next steps are left to the caller.
  [[nodiscard]] Explanation explain(const Dependent& job) const;
  // The dependency without the terms that can never be met.
  [[nodiscard]] std::string without_failed(const Dependent& job) const;

 private:
  struct Term {
    std::string_view type, target;  // "afterok" and "12_3"; a singleton has no target
    bool marked_failed = false;
    QueuedJobs parents{};
  };

  [[nodiscard]] std::vector<Term> terms_of(const Dependent& job) const;
  [[nodiscard]] QueuedJobs find(std::string_view target) const;
  [[nodiscard]] const QueuedJob* spoiler(const Term& term) const;
  [[nodiscard]] bool fails(const Term& term) const {
    return term.marked_failed || spoiler(term) != nullptr;
  }
  [[nodiscard]] std::string describe(const Term& term) const;

  std::unordered_map<Count, QueuedJobs> by_id_;  // a job's own id, and its array's
  std::unordered_map<std::string_view, QueuedJobs> by_name_;
  std::unordered_set<const QueuedJob*> stuck_;
};

}  // namespace sgate::cli
