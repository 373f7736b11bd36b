#include "job_submit/state.hpp"

#include "job_submit/log.hpp"
#include "slurm/job.hpp"

namespace sgate::controller {

// The state is never destroyed, since threads may still use it while the process exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

Answer Decision::make(const std::function<Answer(const GateContext&)>& decide, Count steps) {
  ClusterCache& cache = state().cache;
  for (bool first = true;; first = false) {
    LiveView view(
        *cluster_, cache, uid_,
        first && !policy_.depends_on_account() ? DefaultAccount::Cached : DefaultAccount::Fresh);
    view.steps = StepBudget(std::max(subtract(steps, steps_spent_), steps / 2));
    LiveQueue queue(state().index, view,
                    !recounts_ ? Recount::None
                    : first    ? Recount::Usual
                               : Recount::BeforeRefusal,
                    updated_);
    const auto has_fresher_facts = [&](const Judgement& judgement) {
      const auto is_over_a_sum = [](const Finding& finding) {
        return finding.cause == Cause::CapOverJobs && finding.verdict == Verdict::Retry;
      };
      return first && (view.used_stale_account() ||
                       (recounts_ && queue.may_lag() &&
                        std::ranges::any_of(judgement.findings, is_over_a_sum)) ||
                       (judgement.verdict == Verdict::Never && cache.has_newer_nodes(*cluster_)));
    };
    Answer answer = decide({view, queue, policy_, std::ref(has_fresher_facts), &counters()});
    steps_spent_ += view.steps.spent();
    if (!answer.stale) {
      if (view.steps.stopped_any()) count_out_of_steps(view.steps, uid_);
      return answer;
    }
    cluster_ = cache.current();
  }
}

int deliver(const Answer& answer, char** message) {
  if (!answer.log.empty()) log_info(answer.log);
  if (message != nullptr && !answer.message.empty()) {
    if (*message != nullptr) xstrcat(*message, "\n");  // an earlier plugin's words stay
    xstrcat(*message, answer.message.c_str());
  }
  return answer.refusal ? slurm::error_number(*answer.refusal) : SLURM_SUCCESS;
}

}  // namespace sgate::controller
