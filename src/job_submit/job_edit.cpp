#include "job_submit/job_edit.hpp"

#include "core/gate/once_key.hpp"
#include "core/output/protocol.hpp"
#include "core/output/trial_mark.hpp"
#include "core/policy/parser.hpp"
#include "core/util/strings.hpp"
#include "job_submit/variables.hpp"

namespace sgate::controller {
namespace {

using slurm::as_text;

void replace(char*& field, const std::string& text) {
  xfree(field);
  field = xstrdup(text.c_str());
}

void add_to_comment(char*& comment, const std::string& mark) {
  xstrfmtcat(comment, "%s%s", as_text(comment).empty() ? "" : " ", mark.c_str());
}

void exclude_kinds(job_desc_msg_t& job, std::string_view excluded_before,
                   const std::vector<std::size_t>& kinds, const Cluster& cluster) {
  bitstr_t* nodes = bit_alloc(node_record_count);
  for (std::size_t index = 0; index < cluster.group_of_node.size(); ++index) {
    const bool excluded =
        node_record_table_ptr[index] != nullptr &&
        std::ranges::binary_search(kinds, cluster.groups[cluster.group_of_node[index]].kind);
    if (excluded) bit_set(nodes, static_cast<bitoff_t>(index));
  }
  char* names = bitmap2node_name(nodes);
  FREE_NULL_BITMAP(nodes);
  if (!excluded_before.empty())
    xstrfmtcat(names, ",%.*s", static_cast<int>(excluded_before.size()), excluded_before.data());
  xfree(job.exc_nodes);
  job.exc_nodes = names;
}

// Sets how tasks are spread over sockets, and keeps how they are spread over nodes.
void write_distribution(job_desc_msg_t& job, SocketDistribution distribution) {
  const std::uint32_t own = job.task_dist == NO_VAL ? 0 : job.task_dist;
  const std::uint32_t nodes =
      (own & SLURM_DIST_NODEMASK) == SLURM_DIST_CYCLIC ? SLURM_DIST_CYCLIC : SLURM_DIST_BLOCK;
  const std::uint32_t sockets =
      distribution == SocketDistribution::Block ? SLURM_DIST_BLOCK_BLOCK : SLURM_DIST_BLOCK_CYCLIC;
  job.task_dist = (own & SLURM_DIST_STATE_FLAGS) | nodes | (sockets & SLURM_DIST_SOCKMASK);
}

// The user's own choice, from srun --cpu-bind or --hint, stays.
void write_binding(job_desc_msg_t& job, CpuBind binding) {
  if (binding == CpuBind::Off ||
      (job.cpu_bind_type != NO_VAL16 && (job.cpu_bind_type & ~CPU_BIND_VERBOSE) != 0))
    return;
  const unsigned unit = binding == CpuBind::Cores     ? CPU_BIND_TO_CORES
                        : binding == CpuBind::Sockets ? CPU_BIND_TO_SOCKETS
                                                      : CPU_BIND_TO_THREADS;
  job.cpu_bind_type =
      static_cast<std::uint16_t>((job.cpu_bind_type == NO_VAL16 ? 0U : job.cpu_bind_type) | unit);
}

// A bound step leaves the mask of its own CPUs in these variables. A batch job that is submitted
// from the step inherits them, and its srun would die of a mask for CPUs that the job does not
// have. A user's own SLURM_CPU_BIND comes without the SLURM_CPU_BIND_LIST that repeats its end.
void drop_inherited_binding(Variables environment) {
  const std::string_view masks = environment.get("SLURM_CPU_BIND_LIST");
  if (masks.empty() || !environment.get("SLURM_CPU_BIND").ends_with(masks)) return;
  for (const char* ending : {"", "_LIST", "_TYPE", "_VERBOSE"})
    environment.take(fmt::format("SLURM_CPU_BIND{}", ending));
}

// Where a rule has fixed the node count, an update must not undo that.
bool fixes_node_count(const Answer& answer) {
  return answer.rewrite.min_nodes && answer.rewrite.min_nodes == answer.rewrite.max_nodes;
}

}  // namespace

void write_rewrite(job_desc_msg_t& job, const Request& before, const Answer& answer,
                   const Cluster& cluster) {
  const Rewrite& rewrite = answer.rewrite;
  const auto write = []<class Field>(Field& field, std::optional<Count> value) {
    if (value) field = static_cast<Field>(*value);
  };
  write(job.min_nodes, rewrite.min_nodes);
  write(job.max_nodes, rewrite.max_nodes);
  write(job.max_nodes, answer.enforcing_max_nodes);
#if SGATE_SLURM_AT_LEAST(23, 2)
  // Slurm drops the whole list of node counts if one of them is above max_nodes. Those below a
  // raised min_nodes go too.
  if (job.job_size_str != nullptr && (rewrite.min_nodes || job.max_nodes != before.max_nodes))
    replace(job.job_size_str,
            before.node_counts_between(rewrite.min_nodes.value_or(0), job.max_nodes));
#endif
  write(job.time_limit, rewrite.minutes);
  write(job.time_min, rewrite.time_min);
  write(job.min_cpus, rewrite.min_cpus);
  write(job.ntasks_per_node, rewrite.tasks_per_node);
  write(job.pn_min_cpus, rewrite.mincpus);
  write(job.sockets_per_node, rewrite.sockets_per_node);
  write(job.ntasks_per_socket, rewrite.tasks_per_socket);
  write(job.cores_per_socket, rewrite.cores_per_socket);
  // Slurm would otherwise work the task count out from the room that was added for padding.
  if (rewrite.tasks_per_node && job.num_tasks == NO_VAL && job.min_nodes != NO_VAL)
    job.num_tasks = static_cast<std::uint32_t>(before.tasks.value_or(job.min_nodes));

  if (rewrite.socket_distribution) write_distribution(job, *rewrite.socket_distribution);
  if (!rewrite.excluded_kinds.empty())
    exclude_kinds(job, before.excluded_nodes, rewrite.excluded_kinds, cluster);
  if (rewrite.drops_prefer) xfree(job.prefer);
  if (rewrite.partitions) replace(job.partition, *rewrite.partitions);
}

// If Slurm refuses the update, the gate's maximum stays, and only USE_MIN_NODES keeps the job from
// taking that many nodes. So the flag goes only for a maximum of the user's that is no lower.
void void_size_marks(job_record_t& job, const Request& after, const Answer& answer) {
  Variables spank(job.spank_job_env, job.spank_job_env_size);
  spank.take(kTrialSizeVariable);
  if (answer.has_invalid_name || !(after.max_nodes || fixes_node_count(answer))) return;
  if (spank.take(kOwnMaxNodesVariable) && after.max_nodes >= Count{job.details->max_nodes})
    job.bit_flags &= ~static_cast<std::uint64_t>(USE_MIN_NODES);
}

void write_size_marks(Variables spank, std::uint64_t& flags, const Request& before,
                      const Answer& answer) {
  if (!answer.rewrite.excluded_kinds.empty() && !spank.has_one_like(kOwnExclusionsVariable))
    spank.set(kOwnExclusionsVariable, before.excluded_nodes);
  if (!before.max_nodes && !fixes_node_count(answer) &&
      (answer.rewrite.max_nodes || answer.enforcing_max_nodes)) {
    spank.set(kOwnMaxNodesVariable, "1");
    // Given a maximum, Slurm would take as many nodes as it can. With --spread-job it does so
    // anyway.
    if (!before.spread_job || !before.tasks) flags |= USE_MIN_NODES;
  }
  if (answer.rewrite.use_min_nodes) flags |= USE_MIN_NODES;
  if (answer.rewrite.enforces_binding)
    flags = (flags | GRES_ENFORCE_BIND) & ~static_cast<std::uint64_t>(GRES_DISABLE_BIND);
  if (answer.rewrite.drops_spread_job) flags &= ~static_cast<std::uint64_t>(SPREAD_JOB);
  if (const auto& size = answer.trial_size)
    spank.set(kTrialSizeVariable, fmt::format("{},{},{}", size->nodes, size->cores, size->gpus));
}

void mark_as_updated(job_record_t& job) {
  const std::string_view comment = as_text(job.admin_comment);
  if (TrialMark::in(comment) && !contains(comment, kUpdatedMark))
    add_to_comment(job.admin_comment, std::string(kUpdatedMark));
}

void write_marks_and_rules(job_desc_msg_t& job, const Request& request, const Answer& answer,
                           const Policy& policy) {
  for (const std::string& once_hash : answer.once_hashes)
    add_to_comment(job.admin_comment, once_hash);
  if (!answer.trial_mark.empty()) add_to_comment(job.admin_comment, answer.trial_mark);
  if (!answer.usage_tag.empty())
    Variables(job.spank_job_env, job.spank_job_env_size)
        .add(fmt::format("{}={}", kUsageTagVariable, answer.usage_tag));
  if ((policy.uses(Key::Require) || policy.uses(Key::MaxTime)) && request.omitted() != 0)
    Variables(job.spank_job_env, job.spank_job_env_size)
        .set(kOmittedVariable, std::to_string(request.omitted()));
  if (policy.selects_reservations() && !request.reservation.empty())
    Variables(job.spank_job_env, job.spank_job_env_size).set(kReservedVariable, "1");
  if (policy.uses(Key::CpuBind) && job.script != nullptr && answer.rules.mode() != Mode::Log)
    drop_inherited_binding({job.environment, job.env_size});
  const RulesInForce& rules = answer.rules;
  if (rules.mode() != Mode::Log) write_binding(job, rules.choice<CpuBind>(Key::CpuBind));

  // Nodes read the plugstack.conf line themselves, so they need only what the rules file changes.
  std::string words;
  for (const KeyRow& row : key_table()) {
    const Key key = row.id;
    const bool is_on_their_line =
        rules.rule(key) == nullptr || rules.rule(key) == policy.rules.data();
    if (!row.read_on_nodes || (is_on_their_line && rules.rule(Key::Exempt) == nullptr)) continue;
    words += fmt::format("{}{}={}", words.empty() ? "" : " ", row.name,
                         format_setting(key, rules.setting(key)));
  }
  // A node whose own line is faulty falls back to Mode=log, which must not switch these rules off.
  if (!words.empty() && !contains(words, "Mode="))
    words += " Mode=" + format_setting(Key::Mode, rules.setting(Key::Mode));
  if (!words.empty() && job.script != nullptr && job.env_size > 0)
    Variables(job.environment, job.env_size).add(fmt::format("{}={}", kStepRulesVariable, words));
}

}  // namespace sgate::controller
