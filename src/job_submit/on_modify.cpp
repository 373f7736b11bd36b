// The job_modify hook. It runs under slurmctld's write lock on jobs, so it is alone, and may edit
// the job's record. Slurm calls it with the same update for each task of an array and each
// component.
#include <random>

#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "job_submit/effective_update.hpp"
#include "job_submit/hooks.hpp"
#include "job_submit/job_edit.hpp"
#include "job_submit/job_record.hpp"
#include "job_submit/job_update.hpp"
#include "job_submit/queued_size.hpp"
#include "job_submit/state.hpp"
#include "job_submit/update_edit.hpp"
#include "slurm/behaviour.hpp"
#include "slurm/job.hpp"

namespace sgate::controller {
namespace {

// Marks an update that the hook has seen. Slurm ignores the SPANK environment of an update.
constexpr std::string_view kSeenVariable = "SGATE_SEEN";

// What the hook knows of the update that Slurm is working through.
struct CurrentUpdate {
  std::string mark;

  // The last decision, which also holds for like tasks of the same array.
  std::uint32_t array = 0;
  std::pair<std::uint64_t, std::uint64_t> digests{};  // of the job before and after
  Answer answer{};
  UpdateEdit edit{};
};

// Also takes out of the update what the hook wrote for the job before.
CurrentUpdate& current_update(job_desc_msg_t& update) {
  static auto* const current = new CurrentUpdate;
  static std::mt19937_64 marks(
      static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()));
  Variables variables(update.spank_job_env, update.spank_job_env_size);
  if (!current->mark.empty() && variables.has_one_like(current->mark)) {
    current->edit.undo(update);
    return *current;
  }
  *current = {.mark = fmt::format("{}={}.", kSeenVariable, marks())};
  variables.add(current->mark);
  return *current;
}

SizeCounts other_components(const job_record_t& job, UserView& view) {
  const job_record_t* const leader =
      job.het_job_id != 0 ? find_job_record(job.het_job_id) : nullptr;
  SizeCounts sum;
  for (const job_record_t* other :
       slurm::items_of<job_record_t>(leader != nullptr ? leader->het_job_list : nullptr)) {
    if (other == &job || other->details == nullptr) continue;
    sum += size_of_job(*other, view);
  }
  return sum;
}

// Slurm passes over the job's own QOS, but not over a list that repeats its own.
bool names_other_qos(const job_desc_msg_t& update, const job_desc_msg_t& before) {
  const std::string_view qos = slurm::as_text(update.qos);
  return update.qos != nullptr && (qos != slurm::as_text(before.qos) || contains(qos, ","));
}

Answer decide(Update& change, const job_record_t& job, std::uint32_t caller,
              const GateContext& context) {
  // Slurm itself refuses a user who may not change the job, and a verdict would tell that user of
  // the owner's limits.
  LiveView callers_view(context.view.cluster(), state().cache, caller);
  change.by_operator = callers_view.is_operator();
  if (!change.by_operator && caller != job.user_id &&
      !callers_view.coordinates(slurm::as_text(job.account)))
    return {};
  change.gids = state().groups.groups_of(job.user_id, job.group_id, context.policy);
  change.names = state().groups.names_of(job.user_id, client_names(job), context.policy);
  change.other_components = other_components(job, context.view);
  Answer answer = state().gate.admit(change, context);
  answer.may_update = true;
  return answer;
}

}  // namespace

int on_modify(job_desc_msg_t& update, job_record_t& job, std::uint32_t caller, char** message) {
  CurrentUpdate& current = current_update(update);
  if (!IS_JOB_PENDING((&job)) || job.details == nullptr) {
    state().index.note_update(job);
    return SLURM_SUCCESS;
  }
  const bool has_gates_max_nodes = spank_variable(job, kOwnMaxNodesVariable).has_value();
  const bool lost_its_reservation = update.priority == INFINITE && job.resv_name == nullptr &&
                                    spank_variable(job, kReservedVariable);
  // A copy, since the hook may replace the variable.
  const std::optional<std::string> own_exclusions(
      update.exc_nodes == nullptr ? spank_variable(job, kOwnExclusionsVariable) : std::nullopt);
  job_desc_msg_t before = describe(job);
  if (has_gates_max_nodes) {
    before.max_nodes = NO_VAL;
    before.bitflags &= ~static_cast<std::uint64_t>(USE_MIN_NODES);
  }
  const EffectiveUpdate effective(update, job);
  std::optional<job_desc_msg_t> after = updated(before, effective.fields());
  if (!after && (lost_its_reservation || would_recount_tasks(before, update))) after = before;
  if (!after) {
    state().index.note_update(job);
    return SLURM_SUCCESS;
  }

  Update change{.before = queued_request(before, job),
                .after = queued_request(*after, job),
                .job_id = job.job_id,
                .jobs = pending_tasks(job),
                .exempt = has_exemption(job),
                .time_from_limits = has_time_from_limits(job),
                .has_gates_max_nodes = has_gates_max_nodes,
                .own_exclusions = own_exclusions,
                .takes_time_of_qos = slurm::kQosUpdateSetsTime && update.time_limit == NO_VAL &&
                                     names_other_qos(update, before),
                .lost_its_reservation = lost_its_reservation,
                .names_cpus = update.min_cpus != NO_VAL || update.pn_min_cpus != NO_VAL16,
                .needs_an_operator = needs_an_operator(update, job)};
  change.after.defaulted &= ~options_given(effective.fields());
  const std::uint64_t digest_before = digest_of(before);
  // Slurm takes the GRES and the QOS out of the update when it gives them to the first task, so the
  // same update can come to something else for the next.
  const std::pair digests(digest_before + change.jobs * 16 + (own_exclusions ? 8 : 0) +
                              (change.exempt ? 4 : 0) + (change.time_from_limits ? 2 : 0) +
                              (has_gates_max_nodes ? 1 : 0),
                          digest_of(*after));
  Answer& answer = current.answer;
  std::shared_ptr<const Cluster> cluster;  // of a new decision
  if (job.array_job_id != 0 && job.array_job_id == current.array && digests == current.digests &&
      answer.holds_for_tasks > 0) {
    --answer.holds_for_tasks;
    // One line in the log and one message speak for all the tasks.
    answer.log.clear();
    answer.message.clear();
  } else {
    const auto policy = state().loader.current();
    Decision decision(job.user_id, *policy, &job);
    current.array = 0;  // in case the decision throws
    answer = decision.make(
        [&](const GateContext& context) { return decide(change, job, caller, context); });
    cluster = decision.cluster();
    current.array = job.array_job_id;
    current.digests = digests;
  }

  if (!answer.refusal) {
    if (answer.voids_exclusions) change.after.excluded_nodes = own_exclusions.value();
    if (answer.replaces_exclusions)
      Variables(job.spank_job_env, job.spank_job_env_size).take(kOwnExclusionsVariable);
    if (answer.voids_max_nodes) void_size_marks(job, change.after, answer);
    write_size_marks({job.spank_job_env, job.spank_job_env_size}, job.bit_flags, change.after,
                     answer);
    if (answer.may_update && change.after.defaulted != change.before.defaulted)
      Variables(job.spank_job_env, job.spank_job_env_size)
          .set(kOmittedVariable, std::to_string(change.after.defaulted));
    if (answer.may_update && !slurm::as_text(update.reservation).empty() &&
        state().loader.current()->selects_reservations())
      Variables(job.spank_job_env, job.spank_job_env_size).set(kReservedVariable, "1");
    // Naming the nodes to exclude takes a walk over all nodes, so it is done once for like tasks.
    if (cluster) {
      current.edit.begin(update);
      // To Slurm, 0 means no maximum.
      if (answer.voids_max_nodes && has_gates_max_nodes && update.max_nodes == NO_VAL)
        update.max_nodes = 0;
      if (answer.voids_exclusions) update.exc_nodes = xstrdup(own_exclusions.value().c_str());
      if (answer.keeps_tasks && would_recount_tasks(before, update))
        update.num_tasks = before.num_tasks;
      if (answer.may_update && state().loader.current()->limits_any_allocation())
        effective.name_kept_gres(update);
      write_rewrite(update, change.after, answer, *cluster);
      current.edit.end(update);
    } else {
      current.edit.redo(update);
    }
    if (answer.may_update && digest_before != digests.second) mark_as_updated(job);
    state().index.note_update(job);
  }
  // The figures are the owner's, of which a coordinator may not see all.
  return deliver(answer, caller == job.user_id ? message : nullptr);
}

}  // namespace sgate::controller
