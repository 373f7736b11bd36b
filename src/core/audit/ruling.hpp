// What a draft of site rules says to one recorded request. It calls the evaluate() that the gate
// calls, and keeps the answers, since most jobs of a history repeat an earlier request.
#pragma once

#include <map>
#include <set>

#include "core/audit/job_record.hpp"
#include "core/rules/usage.hpp"
#include "core/verdict/judge.hpp"

namespace sgate {

using LineKey = std::pair<const Rule*, Key>;

struct Ruling {
  std::vector<LineKey> in_force, refused_by, changed_by;
  std::vector<LineKey> sums;
  std::vector<const Rule*> rates;  // each with a rate of its own
  QueuedUsage usage;               // of one array task while it is pending
  bool records_gpus = false;       // AccountingStorageTRES has gres/gpu
  std::vector<LineKey> over_time;  // MaxTime, where it is unknown whether the user chose the time
  bool never_starts = false;       // under today's limits, so the gate would refuse it anyway
  // As a component that never starts, it is refused only after the rules have seen the later ones.
  bool can_wait = false;
  Count threads = 1;  // the most CPUs on a core of its partitions

  // Accounting records count CPUs, not cores.
  [[nodiscard]] SizeCounts allocation_of(Count nodes, Count cpus, Count gpus) const {
    return {nodes, divide_up(cpus, threads), records_gpus ? gpus : usage.size.gpus};
  }
};

// What the jobs of each user and of each account add up to at one moment.
struct QueueSums {
  std::map<std::uint32_t, std::vector<QueuedUsage>> by_user;
  std::map<std::string, std::vector<QueuedUsage>, std::less<>> by_account;
};

// What the components of a heterogeneous job take that have been ruled on so far.
struct EarlierComponents {
  SizeCounts size;
  HetUsage usage;
  ComponentNodes nodes;
};

class Rulings {
 public:
  using GroupsOf = std::function<std::vector<std::uint32_t>(std::uint32_t)>;

  Rulings(const Policy& policy, const Views& views, const GroupsOf& groups_of)
      : policy_(policy), views_(views), groups_of_(groups_of) {}

  std::shared_ptr<const Ruling> of_job(const RecordedRequest& job, Time submitted, Count tasks,
                                       const QueueSums& queued);
  // `queued` includes the earlier components. This one is added to `earlier`.
  std::shared_ptr<const Ruling> of_component(const RecordedRequest& job, Time submitted,
                                             const QueueSums& queued, EarlierComponents& earlier,
                                             Count later);

  // The later line that had the last word for a job that this one selected, or null.
  [[nodiscard]] const Rule* line_that_shadows(const LineKey& line) const;

 private:
  RuleUser user_of(const RecordedRequest& job, const QueueSums& queued);
  std::shared_ptr<const Ruling> make(const RecordedRequest& job, Time submitted, Count tasks,
                                     const RuleUser& user, EarlierComponents* earlier = nullptr);

  // A place to which a job was submitted. It owns the names of a RuleTarget.
  struct Target {
    std::string account, partition, qos, reservation;
    RuleTarget rest;
  };

  const Policy& policy_;
  const Views& views_;
  const GroupsOf& groups_of_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> groups_;
  std::map<std::uint32_t, ClientNames> names_;
  // By request, Policy::days_over_at(), array size, and what is used of each sum that leaves the
  // job no room.
  std::map<std::tuple<const RecordedRequest*, std::size_t, Count, std::vector<Count>>,
           std::shared_ptr<const Ruling>>
      known_;
  std::map<std::string, Target> targets_;  // by a text of all that the selectors look at
};

}  // namespace sgate
