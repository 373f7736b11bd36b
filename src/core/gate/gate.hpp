// What becomes of a submission or an update. This adds to evaluate() all that needs state: --once
// keys, SubmitRate, and the jobs in flight.
#pragma once

#include "core/gate/in_flight.hpp"
#include "core/gate/submit_rate.hpp"
#include "core/limits/het_usage.hpp"
#include "core/rules/rewrite.hpp"

namespace sgate {

// What the earlier components of a heterogeneous job leave for the next.
struct HetJobState {
  Count components = 0;
  HetUsage het_usage;
  NodesAndCores size;
  std::vector<std::string> once_hashes;
  std::optional<Rate> rate_charged;
};

// A probe asks for the verdict alone, and must never become a job.
bool is_probe(const Request& request);

struct Submission {
  Request request;
  std::vector<std::uint32_t> gids{};
  std::vector<std::string> once_hashes{};  // from --once and from `sgate submit`
  RpcId rpc = 0;
  const HetJobState* het_job = nullptr;  // set for a component of a heterogeneous job
  bool is_only_rpc = false;              // the controller has no other RPC under way
  bool probe = is_probe(request);
};

// An `scontrol update` of a pending job.
struct Update {
  Request before, after;
  std::vector<std::uint32_t> gids{};
  std::uint32_t job_id = 0;
  Count jobs = 1;  // the pending tasks of an array
  NodesAndCores other_components{};
  bool exempt = false;  // an operator has exempted the job from Slurm's limits
};

struct Answer {
  Verdict verdict = Verdict::Ok;
  std::optional<ErrorCode> refusal{};
  std::string message{};  // for the user
  std::string log{};

  // The rest is for a job that is let in.
  Rewrite rewrite{};
  std::vector<std::string> once_hashes{};
  std::string usage_tag{};
  RulesInForce rules{};
  HetJobState het_job{};
};

// All that one decision looks at.
struct GateContext {
  UserView& view;
  Queue& queue;
  const Policy& policy;
};

// The gate lives as long as the controller. Its methods may be called from many threads.
class Gate {
 public:
  Answer admit(const Submission& submission, const GateContext& context);
  // Refuses only what the update itself breaks. The queue must leave out the job's own usage.
  Answer admit(const Update& update, const GateContext& context);
  // The rules in force wherever the user may submit, for `sgate limits`.
  std::string list_rules(std::uint32_t uid, const std::vector<std::uint32_t>& gids,
                         const GateContext& context);

  InFlightJobs in_flight;
  SubmitRates rates;
};

}  // namespace sgate
