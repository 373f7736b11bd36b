// The jobs that could never start, and how the gate's predictions in a trial turned out.
#pragma once

#include <map>
#include <set>

#include "core/audit/job_record.hpp"
#include "core/output/trial_mark.hpp"

namespace sgate {

// An array or a heterogeneous job counts as one job.
class Waits {
 public:
  struct Sum {
    Count jobs = 0, seconds = 0, longest = 0;
    void add(Count waited);
  };
  struct OfCause : Sum {
    std::map<std::uint32_t, Count> users;  // their jobs, by uid
    std::uint32_t example = 0;             // the job that waited longest
    std::string explanation;               // of the example, if today's limits give one
  };

  void add(const JobRecord& job, Time until, const std::string& reason,
           const std::string& explanation);

  Sum all;
  std::map<std::string, OfCause> by_cause;
  std::map<std::uint32_t, Sum> by_user;
  std::map<std::uint32_t, Time> submitted;  // by job id
};

// A job that started unchanged although the gate said that it never could.
struct WrongPrediction {
  std::uint32_t id = 0, uid = 0;
  TrialMark mark;
  std::string submit_line, account, partition, qos;
  Time submitted = 0, started = 0;
  Count nodes = 0, cpus = 0;
  bool passes_today = false;  // so the limit may have been raised while it waited
};

struct TrialScore {
  std::optional<Time> since;  // empty if there is no sign of a gate
  std::set<std::uint32_t> never, refused, changed;
  std::map<std::uint32_t, WrongPrediction> wrong;
  std::vector<std::uint32_t> missed;

  [[nodiscard]] Count would_refuse() const { return never.size() + refused.size(); }
};

class Evidence {
 public:
  Evidence(Views views, Time now) : views_(std::move(views)), now_(now) {}

  // In any order.
  void add(const JobRecord& job);
  // For a job that add() has had too. Without a finding, its cause is nothing that the gate judges.
  void add_stuck(const JobRecord& job, const std::string& reason,
                 const std::optional<Finding>& finding);

  [[nodiscard]] const Waits& stuck() const { return stuck_; }
  [[nodiscard]] const Waits& abandoned() const { return abandoned_; }
  // `gate_since` is when the running gate was loaded. An earlier mark shows that one ran before.
  [[nodiscard]] TrialScore score(std::optional<Time> gate_since) const;

 private:
  struct Obstacle {
    std::string reason, explanation;
  };

  void add_mark(const JobRecord& job, const TrialMark& mark);
  // What keeps the job from ever starting under today's limits.
  const std::optional<Obstacle>& obstacle_to(const JobRecord& job);

  Views views_;
  Time now_;
  Waits stuck_, abandoned_;
  std::set<std::uint32_t> beyond_the_gate_;
  TrialScore marks_;
  std::optional<std::pair<Time, std::uint32_t>> first_mark_;  // when it was submitted, and its id
  std::map<RecordedRequest, std::optional<Obstacle>> obstacles_;
};

}  // namespace sgate
