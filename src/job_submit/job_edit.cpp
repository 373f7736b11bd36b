#include "job_submit/job_edit.hpp"

#include "core/policy/parser.hpp"
#include "core/output/protocol.hpp"
#include "core/gate/once_key.hpp"
#include "core/util/strings.hpp"
#include "job_submit/queue_index.hpp"

namespace sgate::controller {
namespace {

using slurm::view;

constexpr std::string_view kOnceOption = "_SLURM_SPANK_OPTION_sgate_once";
constexpr std::string_view kExportedOnceOption = "SLURM_SPANK__SLURM_SPANK_OPTION_sgate_once";

// One of a job's lists of NAME=value strings, which Slurm owns.
class Variables {
 public:
  Variables(char**& items, std::uint32_t& count) : items_(items), count_(count) {}

  [[nodiscard]] bool has_one_like(std::string_view start) const {
    return std::any_of(items_, items_ + count_,
                       [&](const char* item) { return begins(item, start); });
  }

  // Removes all of that name, and returns the last value.
  std::optional<std::string> take(std::string_view name) {
    std::optional<std::string> value;
    for (std::uint32_t i = 0; i < count_;) {
      const char* const item = items_[i];
      if (!begins(item, name) || item[name.size()] != '=') {
        ++i;
        continue;
      }
      value = item + name.size() + 1;
      xfree(items_[i]);
      std::rotate(items_ + i, items_ + i + 1, items_ + count_--);
    }
    return value;
  }

  void add(const std::string& item) {
    xrecalloc(items_, count_ + 2, sizeof(char*));
    items_[count_++] = xstrdup(item.c_str());
  }

 private:
  // Without measuring the item, which may be long.
  static bool begins(const char* item, std::string_view start) {
    return item != nullptr && std::mismatch(start.begin(), start.end(), item).first == start.end();
  }

  char**& items_;
  std::uint32_t& count_;
};

void replace(char*& field, const std::string& text) {
  xfree(field);
  field = xstrdup(text.c_str());
}

void exclude_kinds(job_desc_msg_t& job, const Request& after, const Cluster& cluster) {
  bitstr_t* nodes = bit_alloc(node_record_count);
  for (std::size_t index = 0; index < cluster.group_of_node.size(); ++index) {
    const bool excluded =
        node_record_table_ptr[index] != nullptr &&
        has(after.excluded_kinds, cluster.groups[cluster.group_of_node[index]].kind);
    if (excluded) bit_set(nodes, static_cast<bitoff_t>(index));
  }
  char* names = bitmap2node_name(nodes);
  FREE_NULL_BITMAP(nodes);
  if (!after.excluded_nodes.empty())
    xstrfmtcat(names, ",%.*s", static_cast<int>(after.excluded_nodes.size()),
               after.excluded_nodes.data());
  xfree(job.exc_nodes);
  job.exc_nodes = names;
}

// Over sockets. How tasks are spread over nodes stays.
void write_distribution(job_desc_msg_t& job, bool fills_sockets) {
  const std::uint32_t own = job.task_dist == NO_VAL ? 0 : job.task_dist;
  const std::uint32_t nodes =
      (own & SLURM_DIST_NODEMASK) == SLURM_DIST_CYCLIC ? SLURM_DIST_CYCLIC : SLURM_DIST_BLOCK;
  const std::uint32_t sockets = fills_sockets ? SLURM_DIST_BLOCK_BLOCK : SLURM_DIST_BLOCK_CYCLIC;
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

}  // namespace

std::string default_stamp(const job_desc_msg_t& job) {
  std::vector<std::string_view> parts{"script", view(job.script), view(job.work_dir)};
  for (std::uint32_t i = 1; i < job.argc; ++i) parts.push_back(view(job.argv[i]));
  return stamp_of(parts);
}

std::vector<std::string> take_stamps(job_desc_msg_t& job,
                                     const std::string& first_components_stamp) {
  std::vector<std::string> stamps;
  Variables environment(job.environment, job.env_size);
  Variables spank(job.spank_job_env, job.spank_job_env_size);
  if (const auto key = spank.take(kOnceOption)) {
    const bool is_default = key->empty() || *key == "(null)";
    stamps.push_back(!is_default                      ? stamp_of({"key", *key})
                     : first_components_stamp.empty() ? default_stamp(job)
                                                      : first_components_stamp);
  }
  if (!stamps.empty() || job.het_job_offset != NO_VAL) {
    environment.take(kOnceOption);
    environment.take(kExportedOnceOption);
  }
  if (environment.has_one_like(kVariablePrefix)) {
    if (const auto attempt = environment.take(kAttemptVariable))
      stamps.push_back(stamp_of_attempt(*attempt));
    environment.take(kNodeRulesVariable);
  }
  spank.take(kClaimVariable.substr(0, kClaimVariable.size() - 1));
  return stamps;
}

void write_rewrite(job_desc_msg_t& job, const Request& before, const Request& after,
                   const Cluster& cluster) {
  const auto write = [&](auto& field, std::optional<Count> Request::*value) {
    if (before.*value != after.*value)
      field = static_cast<std::remove_reference_t<decltype(field)>>((after.*value).value_or(0));
  };
  const std::string partitions(after.partitions);
  write(job.min_nodes, &Request::min_nodes);
  write(job.max_nodes, &Request::max_nodes);
  write(job.ntasks_per_node, &Request::tasks_per_node);
  write(job.pn_min_cpus, &Request::cpus_per_node);
  write(job.sockets_per_node, &Request::sockets_per_node);
  write(job.ntasks_per_socket, &Request::tasks_per_socket);
  write(job.cores_per_socket, &Request::cores_per_socket);
  if (before.min_cpus != after.min_cpus) job.min_cpus = static_cast<std::uint32_t>(after.min_cpus);
  // Slurm would otherwise work the task count out from the room that was added for padding.
  if (before.tasks_per_node != after.tasks_per_node && job.num_tasks == NO_VAL &&
      job.min_nodes != NO_VAL) {
    job.num_tasks = static_cast<std::uint32_t>(before.tasks.value_or(job.min_nodes));
  }
  if (after.fewest_nodes) job.bitflags |= USE_MIN_NODES;
  if (before.fills_sockets != after.fills_sockets || before.cycles_sockets != after.cycles_sockets)
    write_distribution(job, after.fills_sockets);
  if (before.excluded_kinds != after.excluded_kinds) exclude_kinds(job, after, cluster);
  if (before.partitions != partitions) replace(job.partition, partitions);
}

void write_marks_and_rules(job_desc_msg_t& job, const Answer& answer, const Policy& policy) {
  for (const std::string& stamp : answer.stamps)
    xstrfmtcat(job.admin_comment, "%s%s", view(job.admin_comment).empty() ? "" : " ",
               stamp.c_str());
  if (!answer.claim.empty())
    Variables(job.spank_job_env, job.spank_job_env_size)
        .add(std::string(kClaimVariable) + answer.claim);
  const RulesInForce& rules = answer.rules;
  if (rules.mode() != Mode::Log) write_binding(job, rules.choice<CpuBind>(Key::CpuBind));

  // Nodes read the plugstack.conf line themselves, so they need only what the rules file changes.
  std::string words;
  for (const Key key : {Key::Overcommit, Key::MpiMapping, Key::Mode}) {
    if (rules.rule(key) == nullptr || rules.rule(key) == policy.rules.data()) continue;
    words += fmt::format("{}{}={}", words.empty() ? "" : " ", name_of(key),
                         format_setting(key, rules.setting(key)));
  }
  if (!words.empty() && job.script != nullptr && job.env_size > 0)
    Variables(job.environment, job.env_size).add(fmt::format("{}={}", kNodeRulesVariable, words));
}

}  // namespace sgate::controller
