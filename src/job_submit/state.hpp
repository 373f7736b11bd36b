// All that the plugin keeps between hooks, and the frame in which each decision is made.
#pragma once

#include "core/gate/gate.hpp"
#include "job_submit/group_cache.hpp"
#include "job_submit/live_view.hpp"
#include "job_submit/policy_loader.hpp"
#include "job_submit/queue_index.hpp"

namespace sgate::controller {

struct State {
  PolicyLoader loader;
  ClusterCache cache;
  GroupCache groups;
  QueueIndex index;
  Gate gate;
  const std::time_t loaded_at = std::time(nullptr);
  std::atomic<RpcId> rpcs = 0;
  std::atomic<Count> rpcs_in_flight = 0;
  std::atomic<bool> counts_all_rpcs =
      false;  // for the loader's thread, which may not read slurm_conf
};

State& state();

// One decision about one user's job. It holds assoc_mgr's locks while it lives.
class Decision {
 public:
  // `updated` is a queued job whose own usage is left out of the sums.
  Decision(std::uint32_t uid, const Policy& policy, const job_record_t* updated = nullptr)
      : uid_(uid), policy_(policy), updated_(updated) {}

  // For a later component of a heterogeneous job, since no job has changed after the first.
  void skip_recount() { recounts_ = false; }

  // Calls `decide`, and once more with fresh facts if the first answer is stale.
  Answer make(const std::function<Answer(const GateContext&)>& decide,
              Count steps = kStepsPerDecision);

  [[nodiscard]] const std::shared_ptr<const Cluster>& cluster() const { return cluster_; }
  [[nodiscard]] Count steps_spent() const { return steps_spent_; }

 private:
  AccountingLock lock_;
  std::uint32_t uid_;
  const Policy& policy_;
  const job_record_t* updated_;
  std::shared_ptr<const Cluster> cluster_ = state().cache.current();
  Count steps_spent_ = 0;
  bool recounts_ = true;
};

// Logs the answer, adds its words to `message`, and returns the hook's result.
int deliver(const Answer& answer, char** message);

}  // namespace sgate::controller
