// What becomes of a submission or an update. This adds to evaluate() all that needs state: --once
// keys, SubmitRate, and the jobs in flight.
#pragma once

#include "core/gate/counters.hpp"
#include "core/gate/held_refusal.hpp"
#include "core/gate/in_flight.hpp"
#include "core/gate/submit_rate.hpp"
#include "core/limits/het_usage.hpp"
#include "core/rules/rewrite.hpp"
#include "core/verdict/judge.hpp"

namespace sgate {

// What the earlier components of a heterogeneous job leave for the next.
struct HetJobState {
  Count components = 0;
  Count all_components = 0;  // see count_components()
  HetUsage het_usage;
  ComponentNodes nodes;
  SizeCounts size;
  std::vector<std::string> once_hashes;
  std::vector<Rate> rates_charged;
  NodeTest node_test = NodeTest::Passes;  // the worst; Fails wherever Slurm may stop at one of them
  std::optional<HeldRefusal> held;
};

// A probe asks for the verdict alone, and must never become a job.
bool is_probe(const Request& request);

struct Submission {
  Request request;
  std::vector<std::uint32_t> gids{};
  ClientNames names{};
  std::vector<std::string> once_hashes{};  // from --once and from `sgate submit`
  RpcId rpc = 0;
  const HetJobState* het_job = nullptr;  // set for a component of a heterogeneous job
  bool is_only_rpc = false;              // the controller has no other RPC under way
  bool probe = is_probe(request);
  bool will_run = false;  // as with --test-only, Slurm will make no job of it
  // Set for an entry of a crontab, to the entries before it. They replace the user's queued ones.
  const std::vector<QueuedUsage>* crontab = nullptr;
};

// An `scontrol update` of a pending job.
struct Update {
  Request before, after;
  std::vector<std::uint32_t> gids{};
  ClientNames names{};
  std::uint32_t job_id = 0;
  Count jobs = 1;  // the pending tasks of an array
  SizeCounts other_components{};
  bool exempt = false;            // an operator has exempted the job from Slurm's limits
  bool time_from_limits = false;  // see JudgeOptions
  // The job's max_nodes is the gate's, and is left out of both requests, so that it is worked out
  // anew.
  bool has_gates_max_nodes = false;
  // The user's own --exclude, if the gate has added to it and the update brings no other.
  std::optional<std::string_view> own_exclusions{};
  // Slurm will set the time limit to the MaxWall of the job's new QOS, unless the gate sets it.
  bool takes_time_of_qos = false;
  // The job is released after its reservation has gone, and with it any exemption.
  bool lost_its_reservation = false;
  bool names_cpus = false;         // it has NumCPUs or MinCPUsNode
  bool needs_an_operator = false;  // Slurm denies one of its fields to anyone else
  bool by_operator = false;        // the update is never refused
};

struct Answer {
  Verdict verdict = Verdict::Ok;
  std::optional<ErrorCode> refusal{};
  std::string message{};  // for the user
  std::string log{};
  Action action{};

  // The facts were out of date. Nothing was recorded, and the caller must ask again.
  bool stale = false;

  // The rest is for a job that is let in.
  Rewrite rewrite{};
  std::optional<Count> enforcing_max_nodes{};
  std::vector<std::string> once_hashes{};
  std::string usage_tag{};
  std::string trial_mark{};                // for the AdminComment
  std::optional<SizeCounts> trial_size{};  // for kTrialSizeVariable
  RulesInForce rules{};
  HetJobState het_job{};
  std::optional<QueuedUsage> crontab_usage{};

  bool may_update = false;  // Slurm lets the caller change this job
  // For an update: the gate's earlier max_nodes is void, unless this answer brings a new one.
  bool voids_max_nodes = false;
  // For an update: the job goes back to Update::own_exclusions, and this answer may add to them.
  bool voids_exclusions = false;
  bool replaces_exclusions = false;  // the update brings a list of its own, which Slurm will take
  bool has_invalid_name = false;     // Slurm will refuse the update, and apply at most a part of it
  // For an update: Slurm must not change the job's task count by itself, as the rules rest on it.
  bool keeps_tasks = false;
  // For an update: how many further tasks of the array can have the same answer without a new
  // decision.
  Count holds_for_tasks = kLargestCount;
};

// All that one decision looks at.
struct GateContext {
  UserView& view;
  Queue& queue;
  const Policy& policy;
  // Cached facts may let a job in, which Slurm then judges anyway. Before a verdict against a job,
  // in any mode, the gate asks this whether there are fresher ones.
  std::function<bool(const Judgement&)> has_fresher_facts = [](const Judgement&) { return false; };
  Counters* counters = nullptr;
};

// The StepBudget of one decision.
constexpr Count kStepsPerDecision = 20'000;

// The gate lives as long as the controller. Its methods may be called from many threads.
class Gate {
 public:
  Answer admit(const Submission& submission, const GateContext& context);
  // Refuses only what the update itself breaks. The queue must leave out the job's own usage.
  Answer admit(const Update& update, const GateContext& context);
  // The rules in force wherever the user may submit, for `sgate limits`.
  std::string list_rules(std::uint32_t uid, const std::vector<std::uint32_t>& gids,
                         const ClientNames& names, const GateContext& context);

  InFlightJobs in_flight;
  SubmitRates rates;
};

}  // namespace sgate
