// What a draft of site rules would have done to the jobs of a period, had it been enforced.
#pragma once

#include <map>
#include <set>

#include "core/audit/job_record.hpp"
#include "core/policy/policy.hpp"

namespace sgate {

// Of one key on one line. An array or a heterogeneous job counts as one job.
struct KeyEffect {
  const Rule* rule = nullptr;
  Key key = Key::Mode;
  Count in_force = 0;  // the jobs for which this line has the last word on the key
  Count refused = 0, changed = 0;
  // These two count jobs whose records lack options. The first ran past the cap, so one of the two
  // is certain. Of the second nothing is certain.
  Count refused_or_changed = 0, not_judged = 0;
  std::set<std::uint32_t> users{};
  std::vector<std::uint32_t> examples{};
  const Rule* shadowed_by = nullptr;  // set if the line selects jobs, but is in force for none

  // Keys that act on job steps, Exempt and Mode neither refuse nor change a request.
  [[nodiscard]] bool is_judged() const;
  [[nodiscard]] Count affected() const { return refused + changed + refused_or_changed; }
};

struct DraftEffect {
  std::vector<KeyEffect> keys;  // in the order of the file
  Count jobs = 0, incomplete = 0, refused = 0, changed = 0, refused_or_changed = 0;
};

// The jobs are kept as about 60 bytes each, and each distinct request once.
class DraftReplay {
 public:
  // In any order.
  void add(const JobRecord& job);

  // Submits the jobs again in the order of their submission. A job that the draft refuses does not
  // count towards later sums. The others start and end when they really did.
  DraftEffect run(const Policy& policy, const Views& views,
                  const std::function<std::vector<std::uint32_t>(std::uint32_t)>& groups_of,
                  const std::function<void(Count done, Count all)>& progress);

  struct Entry {
    const RecordedRequest* request;
    Time submitted, started, ended;
    std::uint32_t id, own_id, tasks, allocated_nodes, allocated_cpus, allocated_gpus,
        allocated_memory;
    std::uint16_t component;
    bool is_component, selected;
  };

 private:
  void join_runs();

  std::set<RecordedRequest> requests_;
  std::vector<Entry> entries_;
};

}  // namespace sgate
