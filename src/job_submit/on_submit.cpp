// The job_submit hook.
#include <chrono>
#include <utility>

#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "job_submit/hooks.hpp"
#include "job_submit/job_edit.hpp"
#include "job_submit/log.hpp"
#include "job_submit/once_keys.hpp"
#include "job_submit/state.hpp"
#include "slurm/behaviour.hpp"
#include "slurm/job.hpp"

namespace sgate::controller {
namespace {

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
    steps_spent = 0;
  }

  void note_in_flight(RpcId rpc) {
    id = rpc;
    if (!std::exchange(in_flight_, true)) ++state().rpcs_in_flight;
  }

  // The entries of one crontab come in the order of their lines, and without a pause. The thread
  // may have served an earlier crontab of the same user.
  std::vector<QueuedUsage>& earlier_entries(const job_desc_msg_t& job) {
    const auto* const entry = static_cast<const cron_entry_t*>(job.crontab_entry);
    const std::pair place(job.user_id, entry->line_start);
    const auto now = std::chrono::steady_clock::now();
    if (place.first != last_entry_.first || place.second <= last_entry_.second ||
        now - last_entry_at_ > std::chrono::seconds(1))
      crontab_.clear();
    last_entry_ = place;
    last_entry_at_ = now;
    return crontab_;
  }

  RpcId id = 0;
  HetJobState het_job;  // the components arrive in order, on one thread
  std::string default_once_hash;
  bool has_script = false;  // of its components, only the first has one
  Count steps_spent = 0;

 private:
  void end() {
    if (!std::exchange(in_flight_, false)) return;
    state().gate.in_flight.end(id);
    --state().rpcs_in_flight;
  }

  bool in_flight_ = false;
  std::vector<QueuedUsage> crontab_;
  std::pair<std::uint32_t, std::uint32_t> last_entry_;  // the uid and the line
  std::chrono::steady_clock::time_point last_entry_at_;
};

// The numbers after a probe's query, as in /as/1000/100. The result is empty without the query.
std::vector<std::uint32_t> ids_after(std::string_view query, const Request& request) {
  const std::size_t at = request.command_line.find(std::string(kProbeOption) + std::string(query));
  if (at == std::string_view::npos) return {};
  const std::string_view rest =
      request.command_line.substr(at + kProbeOption.size() + query.size());
  std::vector<std::uint32_t> ids;
  for (const std::string_view word : split(rest.substr(0, rest.find(' ')), "/"))
    ids.push_back(static_cast<std::uint32_t>(parse_count(word).value_or(request.uid)));
  return ids;
}

// Gives an operator's probe the user that it names. Anyone else's stays their own.
Request request_of(const job_desc_msg_t& job) {
  Request request = slurm::read_request(job);
  add_counts_of_gpus(request, slurm::kTasksOfGresBringCpus);
  const auto ids =
      is_probe(request) ? ids_after(kAsUserQuery, request) : std::vector<std::uint32_t>();
  if (ids.size() != 2) return request;
  const AccountingLock lock;
  if (LiveView(*state().cache.current(), state().cache, request.uid).is_operator()) {
    request.uid = ids[0];
    request.gid = ids[1];
  }
  return request;
}

Answer list_rules(const Submission& submission, std::uint32_t uid, const Policy& policy) {
  const Request& request = submission.request;
  const ClientNames names =
      uid == request.uid ? submission.names : state().groups.names_of(uid, {}, policy);
  const auto gids =
      state().groups.groups_of(uid, uid == request.uid ? request.gid : NO_VAL, policy);
  return Decision(uid, policy).make([&](const GateContext& context) {
    const bool may_see = uid == request.uid ||
                         LiveView(context.view.cluster(), state().cache, request.uid).is_operator();
    return Answer{.refusal = ErrorCode::AccessDenied,
                  .message = may_see ? state().gate.list_rules(uid, gids, names, context) : ""};
  });
}

Answer list_counters() {
  Json stats{
      {"schema", kJsonSchema}, {"since", state().loaded_at}, {"policy", state().loader.status()}};
  stats.update(counters().to_json());
  return {.refusal = ErrorCode::AccessDenied, .message = std::string(kProbeAnswer) + dump(stats)};
}

// Keeps the index in step with the queue, so that the next summed job finds little to catch up on.
void note_admission(const job_desc_msg_t& job) {
  QueueIndex& index = state().index;
  const auto chosen_id = chosen_job_id(job);
  if (chosen_id || index.new_jobs.is_due()) {
    const auto lock = state().gate.in_flight.lock_queue();
    index.follow();
    if (chosen_id) index.new_jobs.expect(*chosen_id);
  }
  index.new_jobs.count_admission();
}

}  // namespace

int on_submit(job_desc_msg_t& job, char** message) {
  const bool is_cron =
      (job.bitflags & CRON_JOB) != 0 && job.crontab_entry != nullptr && job.het_job_offset == 0;
  // Slurm leaves het_job_offset at 0 for a crontab's entry, and for a job from a sibling cluster.
  const bool is_component = job.het_job_offset != NO_VAL && !is_cron &&
                            !(fed_mgr_fed_rec != nullptr && chosen_job_id(job));
  CurrentRpc* const shared = is_component ? &CurrentRpc::get() : nullptr;
  const bool begins = !is_component || job.het_job_offset == 0;
  const RpcId rpc = begins ? ++state().rpcs : shared->id;
  if (begins && (is_component || state().rpcs_in_flight > 0)) CurrentRpc::get().begin(rpc);
  if (begins && is_component && may_need_default_once_hash(job))
    shared->default_once_hash = default_once_hash(job);
  std::vector<QueuedUsage>* const crontab =
      is_cron ? &CurrentRpc::get().earlier_entries(job) : nullptr;
  state().counts_all_rpcs = counts_all_rpcs();

  const auto policy = state().loader.current();
  Request request = request_of(job);
  if (begins && is_component) shared->has_script = job.script != nullptr;
  // libslurm fills in the session of a submission, but not that of a will-run call.
  const bool will_run = job.alloc_sid == NO_VAL && !is_cron;
  // sbatch --test-only sends each component by itself, and all but one without the script.
  request.interactive =
      !(is_component ? shared->has_script : job.script != nullptr) && !is_cron &&
      !(will_run &&
        request.command_line.substr(0, request.command_line.find(' ')).ends_with("sbatch"));
  // `sgate check` holds its probe of a heterogeneous job, and asks about the job without that hold.
  request.held &= !(is_component && is_probe(request));
  const std::uint32_t uid = request.uid;
  const std::uint32_t gid = request.gid;
  const Submission submission{
      .request = std::move(request),
      .gids = state().groups.groups_of(uid, gid, *policy),
      .names = state().groups.names_of(uid, uid == job.user_id ? client_names(job) : ClientNames(),
                                       *policy),
      .once_hashes = take_once_hashes(job, is_component ? shared->default_once_hash : ""),
      .rpc = rpc,
      .het_job = is_component ? &shared->het_job : nullptr,
      .is_only_rpc = state().counts_all_rpcs && rpcs_under_way() == 1,
      .will_run = will_run,
      .crontab = crontab};
  if (const auto ids = submission.probe ? ids_after(kRulesQuery, submission.request)
                                        : std::vector<std::uint32_t>();
      !ids.empty())
    return deliver(list_rules(submission, ids[0], *policy), message);

  if (submission.probe && contains(submission.request.command_line,
                                   std::string(kProbeOption) + std::string(kStatsQuery)))
    return deliver(list_counters(), message);

  Decision decision(uid, *policy);
  if (!begins) decision.skip_recount();
  // The components of a heterogeneous job share one budget, but each has enough for a plain
  // verdict.
  const Count steps = std::max(subtract(kStepsPerDecision, is_component ? shared->steps_spent : 0),
                               kStepsPerDecision / 16);
  const auto admit = [&](const GateContext& context) {
    return state().gate.admit(submission, context);
  };
  Answer answer = decision.make(std::ref(admit), steps);
  if (!answer.refusal) {
    if (!answer.once_hashes.empty() || !answer.usage_tag.empty())
      CurrentRpc::get().note_in_flight(rpc);
    if (answer.crontab_usage) crontab->push_back(*answer.crontab_usage);
    write_marks_and_rules(job, submission.request, answer, *policy);
    write_size_marks({job.spank_job_env, job.spank_job_env_size}, job.bitflags, submission.request,
                     answer);
    write_rewrite(job, submission.request, answer, *decision.cluster());
  }
  if (!answer.refusal || (is_component && submission.probe)) note_admission(job);
  if (is_component) {
    shared->het_job = std::move(answer.het_job);
    shared->steps_spent += decision.steps_spent();
  }
  const int result = deliver(answer, message);
  if (!is_component || !submission.probe) return result;

  // A refusal would hide the later components. Slurm refuses this partition once it has seen all.
  xfree(job.partition);
  job.partition = xstrdup("sgate probe");
  return SLURM_SUCCESS;
}

}  // namespace sgate::controller
