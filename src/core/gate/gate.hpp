// What becomes of a submission or an update.
#pragma once

#include "core/gate/in_flight.hpp"
#include "core/gate/submit_rate.hpp"
#include "core/gate/repeats.hpp"
#include "core/output/report.hpp"

namespace sgate {

// What the earlier components of a heterogeneous job leave for the next.
struct Components {
  Count count = 0;
  Charges charges;
  Footprint footprint;
  std::vector<std::string> stamps;
  std::optional<Setting> rate_charged;
};

// A probe asks for the verdict alone, and must never become a job.
bool is_probe(const Request& request);

struct Submission {
  Request request;
  std::vector<std::uint32_t> gids{};
  std::vector<std::string> stamps{};  // from --once and from `sgate submit`
  Call call = 0;
  const Components* components = nullptr;  // set for a component of a heterogeneous job
  bool alone = false;                      // the controller has no other call under way
  bool probe = is_probe(request);
};

struct Update {
  Request before, after;
  std::vector<std::uint32_t> gids;
  std::uint32_t job_id = 0;
  Count jobs = 1;  // pending tasks of an array
  Footprint other_components{};
  bool exempt = false;  // from Slurm's limits, by an operator
};

struct Answer {
  Verdict verdict = Verdict::Ok;
  std::optional<ErrorCode> refusal{};
  std::string message{};  // for the user
  std::string log{};

  // For a job that is let in.
  std::optional<Request> rewritten{};
  std::vector<std::string> stamps{};
  std::string claim{};  // the ledger's mark
  RulesInForce rules{};
  Components components{};
};

// All that one decision looks at.
struct Scene {
  Site& site;
  Queue& queue;
  const Policy& policy;
};

// Lives as long as the controller. Its methods may be called from many threads.
class Gate {
 public:
  Answer admit(const Submission& submission, const Scene& scene);
  // Refuses only what the update itself breaks. The queue must leave the job's own holding out.
  Answer admit(const Update& update, const Scene& scene);
  // The rules in force wherever the user may submit, for `sgate limits`.
  std::string list_rules(std::uint32_t uid, const std::vector<std::uint32_t>& gids,
                         const Scene& scene);

  Ledger ledger;
  SubmitRates rates;
  Repeats repeats;
};

}  // namespace sgate
