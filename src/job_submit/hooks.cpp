#include "job_submit/hooks.hpp"

#include <utility>

#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "job_submit/group_cache.hpp"
#include "job_submit/job_edit.hpp"
#include "job_submit/job_record.hpp"
#include "job_submit/live_view.hpp"
#include "job_submit/log.hpp"
#include "job_submit/policy_loader.hpp"
#include "job_submit/queue_index.hpp"
#include "slurm/job.hpp"

namespace sgate::controller {
namespace {

struct State {
  PolicyLoader loader;
  ClusterCache cache;
  GroupCache groups;
  QueueIndex index;
  Gate gate;
  std::atomic<Call> calls = 0;
  std::atomic<Count> calls_with_claims = 0;
};

// Never destroyed, since threads may still use it while the process exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

// The call that this thread serves. It is over when the thread takes the next one, or exits.
class CurrentCall {
 public:
  CurrentCall() = default;
  CurrentCall(const CurrentCall&) = delete;
  CurrentCall& operator=(const CurrentCall&) = delete;
  ~CurrentCall() { end(); }

  // A thread's first use of this costs as much as a verdict, so ordinary jobs do without.
  static CurrentCall& get() {
    thread_local CurrentCall call;
    return call;
  }

  void begin(Call call) {
    end();
    id = call;
    components = {};
    default_stamp.clear();
  }

  void note_claim(Call call) {
    id = call;
    if (!std::exchange(has_claims_, true)) ++state().calls_with_claims;
  }

  Call id = 0;
  Components components;  // they arrive in order, on one thread
  std::string default_stamp;

 private:
  void end() {
    if (!std::exchange(has_claims_, false)) return;
    state().gate.ledger.end(id);
    --state().calls_with_claims;
  }

  bool has_claims_ = false;
};

// Calls `decide` with the cluster as it is, and `write` with its answer.
template <class Decide, class Write>
Answer decide_for(std::uint32_t uid, const job_record_t* updated, const Policy& policy,
                  Decide decide, Write write) {
  ClusterCache& cache = state().cache;
  const AccountingLock lock;
  auto cluster = cache.current();
  bool stale = false;
  const auto attempt = [&](bool may_guess) {
    LiveSite site(*cluster, cache, uid);
    LiveQueue queue(state().index, site, updated);
    if (may_guess) site.allow_guess();
    Answer answer = decide(Scene{site, queue, policy});
    stale = answer.refusal && site.guessed_wrong();
    return answer;
  };
  // What is cached may let a job in, which Slurm then judges anyway, but may never refuse one.
  Answer answer = attempt(!policy.depends_on_account());
  if (answer.refusal && answer.verdict == Verdict::Never) {
    const auto verified = cache.verified();
    stale |= verified != cluster;
    cluster = verified;
  }
  if (stale) answer = attempt(false);
  if (!answer.refusal) write(answer, *cluster);
  return answer;
}

int deliver(const Answer& answer, char** message) {
  if (!answer.log.empty()) log_info(answer.log);
  if (message != nullptr && !answer.message.empty()) {
    if (*message != nullptr) xstrcat(*message, "\n");  // an earlier plugin's words stay
    xstrcat(*message, answer.message.c_str());
  }
  return answer.refusal ? slurm::error_number(*answer.refusal) : SLURM_SUCCESS;
}

bool is_operator(std::uint32_t uid, const Cluster& cluster) {
  return LiveSite(cluster, state().cache, uid).is_operator();
}

// Operators may override. Slurm refuses strangers itself, and a verdict would tell them of the
// owner's limits.
bool is_bound_by_limits(std::uint32_t caller, const job_record_t& job, const Cluster& cluster) {
  LiveSite site(cluster, state().cache, caller);
  return !site.is_operator() &&
         (caller == job.user_id || site.coordinates(slurm::view(job.account)));
}

// The user whose rules a probe asks for.
std::optional<std::uint32_t> rules_query(const Request& request) {
  const std::size_t at =
      request.command_line.find(std::string(kProbeOption) + std::string(kRulesQuery));
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest =
      request.command_line.substr(at + kProbeOption.size() + kRulesQuery.size());
  return static_cast<std::uint32_t>(
      parse_count(rest.substr(0, rest.find(' '))).value_or(request.uid));
}

Answer list_rules(const Request& request, std::uint32_t uid, const Policy& policy) {
  const auto gids =
      state().groups.groups_of(uid, uid == request.uid ? request.gid : NO_VAL, policy);
  return decide_for(
      uid, nullptr, policy,
      [&](const Scene& scene) {
        const bool may_see = uid == request.uid || is_operator(request.uid, scene.site.cluster());
        return Answer{Verdict::Ok, ErrorCode::AccessDenied,
                      may_see ? state().gate.list_rules(uid, gids, scene) : ""};
      },
      [](const Answer&, const Cluster&) {});
}

Footprint other_components(const job_record_t& job, Site& site) {
  const job_record_t* const leader =
      job.het_job_id != 0 ? find_job_record(job.het_job_id) : nullptr;
  Footprint sum;
  for (const job_record_t* other :
       slurm::items_of<job_record_t>(leader != nullptr ? leader->het_job_list : nullptr)) {
    if (other == &job || other->details == nullptr) continue;
    sum += footprint_of(*other, site);
  }
  return sum;
}

}  // namespace

void start() {
  state().loader.start([](Count milliseconds, bool reloaded) {
    if (reloaded) state().groups.refresh();
    state().groups.learn();
    state().gate.ledger.tick(milliseconds);
    if (const auto line = state().gate.rates.summary(std::chrono::steady_clock::now());
        !line.empty())
      log_info(line);
  });
}

void stop() { state().loader.pause(); }

int on_submit(job_desc_msg_t& job, char** message) {
  const bool is_component = job.het_job_offset != NO_VAL;
  CurrentCall* const shared = is_component ? &CurrentCall::get() : nullptr;
  const bool begins = !is_component || job.het_job_offset == 0;
  const Call call = begins ? ++state().calls : shared->id;
  if (begins && (is_component || state().calls_with_claims > 0)) CurrentCall::get().begin(call);
  if (job.het_job_offset == 0) shared->default_stamp = default_stamp(job);

  const auto policy = state().loader.current();
  const Submission submission{slurm::read_request(job),
                              state().groups.groups_of(job.user_id, job.group_id, *policy),
                              take_stamps(job, is_component ? shared->default_stamp : ""),
                              call,
                              is_component ? &shared->components : nullptr,
                              is_only_call()};
  if (const auto uid = submission.probe ? rules_query(submission.request) : std::nullopt)
    return deliver(list_rules(submission.request, *uid, *policy), message);

  Answer answer = decide_for(
      job.user_id, nullptr, *policy,
      [&](const Scene& scene) { return state().gate.admit(submission, scene); },
      [&](const Answer& taken, const Cluster& cluster) {
        if (!taken.stamps.empty() || !taken.claim.empty()) CurrentCall::get().note_claim(call);
        write_marks_and_rules(job, taken, *policy);
        if (taken.rewritten) write_rewrite(job, submission.request, *taken.rewritten, cluster);
      });
  if (is_component) shared->components = std::move(answer.components);
  const int result = deliver(answer, message);
  if (!is_component || !submission.probe) return result;

  // A refusal would hide the later components. Slurm refuses this partition once it has seen all.
  xfree(job.partition);
  job.partition = xstrdup("sgate probe");
  return SLURM_SUCCESS;
}

int on_modify(job_desc_msg_t& update, job_record_t& job, std::uint32_t caller, char** message) {
  {
    const auto lock = state().gate.ledger.lock();
    state().index.footprints.erase(job.job_id);
  }
  if (!IS_JOB_PENDING((&job)) || job.details == nullptr) return SLURM_SUCCESS;
  const auto policy = state().loader.current();
  Update change;
  const Answer answer = decide_for(
      job.user_id, &job, *policy,
      [&](const Scene& scene) {
        const job_desc_msg_t before = describe(job);
        const auto after = updated(before, update);
        if (!after || !is_bound_by_limits(caller, job, scene.site.cluster())) return Answer();
        change = {slurm::read_request(before),
                  slurm::read_request(*after),
                  state().groups.groups_of(job.user_id, job.group_id, *policy),
                  job.job_id,
                  pending_tasks(job),
                  other_components(job, scene.site),
                  has_exemption(job)};
        return state().gate.admit(change, scene);
      },
      [&](const Answer& taken, const Cluster& cluster) {
        if (!taken.rewritten) return;
        write_rewrite(update, change.after, *taken.rewritten, cluster);
        // An update cannot carry this flag.
        if (taken.rewritten->fewest_nodes && caller == job.user_id) job.bit_flags |= USE_MIN_NODES;
      });
  // The figures are the owner's, of which a coordinator may not see all.
  return deliver(answer, caller == job.user_id ? message : nullptr);
}

}  // namespace sgate::controller
