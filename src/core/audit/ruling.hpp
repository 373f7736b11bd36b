// What a draft of site rules says to one recorded request. It calls the evaluate() that the gate
// calls, and keeps the answers, since most jobs of a history repeat an earlier request.
#pragma once

#include <map>
#include <set>

#include "core/audit/job_record.hpp"
#include "core/rules/usage.hpp"

namespace sgate {

using LineKey = std::pair<const Rule*, Key>;

struct Ruling {
  std::vector<LineKey> in_force, refused_by, changed_by;
  std::vector<LineKey> sums;
  std::vector<const Rule*> rates;  // each with a rate of its own
  QueuedUsage usage;               // of one array task while it is pending
  bool never_starts = false;       // under today's limits, so the gate would refuse it anyway
  Count threads = 1;               // the most CPUs on a core of its partitions

  // Accounting records count CPUs, not cores.
  [[nodiscard]] NodesAndCores allocation_of(Count nodes, Count cpus) const {
    return {nodes, divide_up(cpus, threads)};
  }
};

class Rulings {
 public:
  using GroupsOf = std::function<std::vector<std::uint32_t>(std::uint32_t)>;

  Rulings(const Policy& policy, const Views& views, const GroupsOf& groups_of)
      : policy_(policy), views_(views), groups_of_(groups_of) {}

  std::shared_ptr<const Ruling> of_job(const RecordedRequest& job, Count tasks,
                                       const std::vector<QueuedUsage>& queued);
  // `queued` includes the earlier components.
  std::shared_ptr<const Ruling> of_component(const RecordedRequest& job,
                                             const std::vector<QueuedUsage>& queued,
                                             NodesAndCores earlier);

  // The later line that had the last word for a job that this one selected, or null.
  [[nodiscard]] const Rule* line_that_shadows(const LineKey& line) const;

 private:
  RuleUser user_of(const RecordedRequest& job, const std::vector<QueuedUsage>& queued);
  std::shared_ptr<const Ruling> make(const RecordedRequest& job, Count tasks, const RuleUser& user);

  const Policy& policy_;
  const Views& views_;
  const GroupsOf& groups_of_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> groups_;
  // By request, array size, and what is used of each sum that leaves the job no room.
  std::map<std::tuple<const RecordedRequest*, Count, std::vector<Count>>,
           std::shared_ptr<const Ruling>>
      known_;
  // The uid, gids, account, partition and QOS of each place to which a job was submitted.
  std::set<
      std::tuple<std::uint32_t, std::vector<std::uint32_t>, std::string, std::string, std::string>>
      targets_;
};

}  // namespace sgate
