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
  std::atomic<RpcId> rpcs = 0;
  std::atomic<Count> rpcs_in_flight = 0;
};

// The state is never destroyed, since threads may still use it while the process exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

// The RPC that this thread serves. It is over when the thread takes the next one, or exits.
class CurrentRpc {
 public:
  CurrentRpc() = default;
  CurrentRpc(const CurrentRpc&) = delete;
  CurrentRpc& operator=(const CurrentRpc&) = delete;
  ~CurrentRpc() { end(); }

  // A thread's first use of a thread_local costs as much as a verdict, so ordinary jobs avoid it.
  static CurrentRpc& get() {
    thread_local CurrentRpc rpc;
    return rpc;
  }

  void begin(RpcId rpc) {
    end();
    id = rpc;
    het_job = {};
    default_once_hash.clear();
  }

  void note_in_flight(RpcId rpc) {
    id = rpc;
    if (!std::exchange(in_flight_, true)) ++state().rpcs_in_flight;
  }

  RpcId id = 0;
  HetJobState het_job;  // the components arrive in order, on one thread
  std::string default_once_hash;

 private:
  void end() {
    if (!std::exchange(in_flight_, false)) return;
    state().gate.in_flight.end(id);
    --state().rpcs_in_flight;
  }

  bool in_flight_ = false;
};

// Calls `decide` with the cluster as it is, and `write` with its answer.
template <class Decide, class Write>
Answer decide_for(std::uint32_t uid, const job_record_t* updated, const Policy& policy,
                  Decide decide, Write write) {
  ClusterCache& cache = state().cache;
  const AccountingLock lock;
  auto cluster = cache.current();
  bool stale = false;
  const auto attempt = [&](DefaultAccount default_account) {
    LiveView view(*cluster, cache, uid, default_account);
    LiveQueue queue(state().index, view, updated);
    Answer answer = decide(GateContext{view, queue, policy});
    stale = answer.refusal && view.used_stale_account();
    return answer;
  };
  // Cached facts may let a job in, which Slurm then judges anyway. A refusal is checked against
  // fresh ones.
  Answer answer =
      attempt(policy.depends_on_account() ? DefaultAccount::Fresh : DefaultAccount::Cached);
  if (answer.refusal && answer.verdict == Verdict::Never) {
    const auto verified = cache.verified();
    stale |= verified != cluster;
    cluster = verified;
  }
  if (stale) answer = attempt(DefaultAccount::Fresh);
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
  return LiveView(cluster, state().cache, uid).is_operator();
}

// An operator's update may override limits. One from a user who may not change the job is refused
// by Slurm itself, and a verdict would tell that user of the owner's limits.
bool is_bound_by_limits(std::uint32_t caller, const job_record_t& job, const Cluster& cluster) {
  LiveView view(cluster, state().cache, caller);
  return !view.is_operator() &&
         (caller == job.user_id || view.coordinates(slurm::as_text(job.account)));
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
      [&](const GateContext& context) {
        const bool may_see = uid == request.uid || is_operator(request.uid, context.view.cluster());
        return Answer{.refusal = ErrorCode::AccessDenied,
                      .message = may_see ? state().gate.list_rules(uid, gids, context) : ""};
      },
      [](const Answer&, const Cluster&) {});
}

NodesAndCores other_components(const job_record_t& job, UserView& view) {
  const job_record_t* const leader =
      job.het_job_id != 0 ? find_job_record(job.het_job_id) : nullptr;
  NodesAndCores sum;
  for (const job_record_t* other :
       slurm::items_of<job_record_t>(leader != nullptr ? leader->het_job_list : nullptr)) {
    if (other == &job || other->details == nullptr) continue;
    sum += nodes_and_cores_of(*other, view);
  }
  return sum;
}

}  // namespace

void start() {
  state().loader.start([](Count milliseconds, Reading reading) {
    if (reading == Reading::Reconfigured) state().groups.refresh();
    state().groups.learn();
    state().gate.in_flight.tick(milliseconds);
    if (const auto line = state().gate.rates.summary(std::chrono::steady_clock::now());
        !line.empty())
      log_info(line);
  });
}

void stop() { state().loader.pause(); }

int on_submit(job_desc_msg_t& job, char** message) {
  const bool is_component = job.het_job_offset != NO_VAL;
  CurrentRpc* const shared = is_component ? &CurrentRpc::get() : nullptr;
  const bool begins = !is_component || job.het_job_offset == 0;
  const RpcId rpc = begins ? ++state().rpcs : shared->id;
  if (begins && (is_component || state().rpcs_in_flight > 0)) CurrentRpc::get().begin(rpc);
  if (job.het_job_offset == 0) shared->default_once_hash = default_once_hash(job);

  const auto policy = state().loader.current();
  const Submission submission{
      .request = slurm::read_request(job),
      .gids = state().groups.groups_of(job.user_id, job.group_id, *policy),
      .once_hashes = take_once_hashes(job, is_component ? shared->default_once_hash : ""),
      .rpc = rpc,
      .het_job = is_component ? &shared->het_job : nullptr,
      .is_only_rpc = is_only_rpc()};
  if (const auto uid = submission.probe ? rules_query(submission.request) : std::nullopt)
    return deliver(list_rules(submission.request, *uid, *policy), message);

  Answer answer = decide_for(
      job.user_id, nullptr, *policy,
      [&](const GateContext& context) { return state().gate.admit(submission, context); },
      [&](const Answer& taken, const Cluster& cluster) {
        if (!taken.once_hashes.empty() || !taken.usage_tag.empty())
          CurrentRpc::get().note_in_flight(rpc);
        write_marks_and_rules(job, taken, *policy);
        write_rewrite(job, submission.request, taken.rewrite, cluster);
      });
  if (is_component) shared->het_job = std::move(answer.het_job);
  const int result = deliver(answer, message);
  if (!is_component || !submission.probe) return result;

  // A refusal would hide the later components. Slurm refuses this partition once it has seen all.
  xfree(job.partition);
  job.partition = xstrdup("sgate probe");
  return SLURM_SUCCESS;
}

int on_modify(job_desc_msg_t& update, job_record_t& job, std::uint32_t caller, char** message) {
  state().index.forget_size(job.job_id);
  if (!IS_JOB_PENDING((&job)) || job.details == nullptr) return SLURM_SUCCESS;
  const auto policy = state().loader.current();
  Update change;
  const Answer answer = decide_for(
      job.user_id, &job, *policy,
      [&](const GateContext& context) {
        const job_desc_msg_t before = describe(job);
        const auto after = updated(before, update);
        if (!after || !is_bound_by_limits(caller, job, context.view.cluster())) return Answer();
        change = {.before = slurm::read_request(before),
                  .after = slurm::read_request(*after),
                  .gids = state().groups.groups_of(job.user_id, job.group_id, *policy),
                  .job_id = job.job_id,
                  .jobs = pending_tasks(job),
                  .other_components = other_components(job, context.view),
                  .exempt = has_exemption(job)};
        return state().gate.admit(change, context);
      },
      [&](const Answer& taken, const Cluster& cluster) {
        write_rewrite(update, change.after, taken.rewrite, cluster);
        // An update cannot carry this flag, so it is set in the record itself.
        if (taken.rewrite.use_min_nodes && caller == job.user_id) job.bit_flags |= USE_MIN_NODES;
      });
  // The figures are the owner's, of which a coordinator may not see all.
  return deliver(answer, caller == job.user_id ? message : nullptr);
}

}  // namespace sgate::controller
