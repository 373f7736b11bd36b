#include "job_submit/hooks.hpp"

#include "core/gate.hpp"
#include "job_submit/job_record.hpp"
#include "job_submit/live_site.hpp"
#include "job_submit/log.hpp"
#include "job_submit/policy_loader.hpp"
#include "slurm/job.hpp"

namespace sgate::controller {
namespace {

struct State {
  PolicyLoader loader;
  ClusterCache cache;
};

// Never destroyed, since threads may still use it while the process exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

template <class Decide>
Answer decide_for(std::uint32_t uid, Decide decide) {
  ClusterCache& cache = state().cache;
  const auto policy = state().loader.current();
  const auto on = [&](const Cluster& cluster) {
    LiveSite site(cluster, cache, uid);
    return decide(site, *policy);
  };
  const AccountingLock lock;
  const auto cluster = cache.current();
  Answer answer = on(*cluster);
  if (answer.verdict != Verdict::Never) return answer;
  const auto verified = cache.verified();
  return verified == cluster ? answer : on(*verified);
}

int deliver(const Answer& answer, char** message) {
  if (!answer.log.empty()) log_info(answer.log);
  if (message != nullptr && !answer.message.empty()) {
    if (*message != nullptr) xstrcat(*message, "\n");  // an earlier plugin's words stay
    xstrcat(*message, answer.message.c_str());
  }
  return answer.refusal ? slurm::error_number(*answer.refusal) : SLURM_SUCCESS;
}

}  // namespace

void start() { state().loader.start(); }

void stop() { state().loader.pause(); }

int on_submit(job_desc_msg_t& job, char** message) {
  // The components of one job arrive in order, on one thread.
  thread_local Charges components;
  const bool is_component = job.het_job_offset != NO_VAL;
  if (!is_component || job.het_job_offset == 0) components.clear();
  const Submission submission{slurm::read_request(job), is_component ? &components : nullptr};
  const Answer answer = decide_for(job.user_id, [&](Site& site, const Policy& policy) {
    return admit(submission, site, policy);
  });
  components.insert(components.end(), answer.charges.begin(), answer.charges.end());
  const int result = deliver(answer, message);
  if (!is_component || !is_probe(submission.request)) return result;

  // A refusal would hide the later components. Slurm refuses this partition once it has seen all.
  xfree(job.partition);
  job.partition = xstrdup("sgate probe");
  return SLURM_SUCCESS;
}

int on_modify(job_desc_msg_t& update, const job_record_t& job, std::uint32_t caller,
              char** message) {
  if (!IS_JOB_PENDING((&job)) || job.details == nullptr || has_exemption(job)) return SLURM_SUCCESS;
  const auto policy_applies = [&](Site& site) {
    // Operators may override, and Slurm itself turns away whoever may not touch the job.
    return !LiveSite(site.cluster(), state().cache, caller).is_operator();
  };
  const Answer answer = decide_for(job.user_id, [&](Site& site, const Policy& policy) {
    const job_desc_msg_t before = describe(job);
    const auto after = updated(before, update);
    if (!after || !policy_applies(site)) return Answer();
    return admit_update(slurm::read_request(before), slurm::read_request(*after), job.job_id, site,
                        policy);
  });
  // The figures are the owner's, and Slurm has yet to check that the caller may see them.
  return deliver(answer, caller == job.user_id ? message : nullptr);
}

}  // namespace sgate::controller
