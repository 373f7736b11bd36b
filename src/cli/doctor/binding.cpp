// Whether Slurm is set up so that the binding rules can do their work.
#include <fmt/format.h>

#include "cli/doctor/checks.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli::doctor {
namespace {

using slurm::as_text;

constexpr std::array<Key, 4> kBindingKeys{Key::MaxSockets, Key::Layout, Key::CpuBind,
                                          Key::MpiMapping};
constexpr std::size_t kRulesToName = 5;

// The items of slurm_conf_t::cgroup_conf, which no public header describes.
struct KeyPair {
  char *name, *value;
};

struct Binding {
  const Rule* rule;
  Key key;

  bool operator==(const Binding& other) const { return rule == other.rule && key == other.key; }
};
using Bindings = std::vector<Binding>;

// Sample jobs that the rule selects: enough that each user, group, account and QOS on its line
// appears in one.
std::vector<RuleTarget> targets_of(const Rule& rule, std::string_view partition) {
  std::vector<RuleTarget> targets(std::max(
      {rule.uids.size(), rule.gids.size(), rule.accounts.size(), rule.qos.size(), std::size_t{1}}));
  for (std::size_t i = 0; i < targets.size(); ++i) {
    RuleTarget& target = targets[i];
    target.uid = rule.uids.empty() ? NO_VAL : rule.uids[i % rule.uids.size()];
    if (!rule.gids.empty()) target.gids = {rule.gids[i % rule.gids.size()]};
    if (!rule.accounts.empty()) target.account = rule.accounts[i % rule.accounts.size()];
    if (!rule.qos.empty()) target.qos = rule.qos[i % rule.qos.size()];
    if (rule.accounts.empty() && !rule.parent_accounts.empty())
      target.account = rule.parent_accounts[0];
    if (!rule.reservations.empty()) target.reservation = rule.reservations[0];
    target.interactive = !selects_name(rule.job_types, job_type_name(false));
    target.partition = partition;
  }
  return targets;
}

// A rule counts only where no later line switches it off.
void add_bindings(const Policy& policy, const Rule& rule, std::string_view partition,
                  Bindings& bindings) {
  for (const RuleTarget& target : targets_of(rule, partition)) {
    const RulesInForce rules = policy.in_force(target);
    for (const Key key : kBindingKeys) {
      if (rules.mode() == Mode::Log || rules.setting(key).is_default()) continue;
      const Binding binding{rules.rule(key), key};
      if (!has(bindings, binding)) bindings.push_back(binding);
    }
  }
}

Bindings bindings_in(const Policy& policy, const Partition& partition) {
  Bindings bindings;
  for (const Rule& rule : policy.rules) add_bindings(policy, rule, partition.name, bindings);
  return bindings;
}

Bindings bindings_anywhere(const Policy& policy) {
  Bindings bindings;
  for (const Rule& rule : policy.rules) {
    if (rule.partitions.empty()) add_bindings(policy, rule, "", bindings);
    for (const std::string& name : rule.partitions) add_bindings(policy, rule, name, bindings);
  }
  return bindings;
}

std::string describe(const Bindings& bindings) {
  Words all;
  for (const auto& [rule, key] : bindings) {
    const Setting setting = rule->setting(key);
    all.push_back(
        fmt::format("{}={} ({})", row_of(key).name, format_setting(key, setting), rule->source));
  }
  return "the policy sets " + listed(all, kRulesToName);
}

bool constrains_cores(const Host& host, const slurm_conf_t* running) {
  std::string value = host.cgroup_conf.value("ConstrainCores");
  // The controller sends its cgroup.conf only when a cgroup plugin is in use.
  if (running != nullptr) {
    for (const auto* pair :
         slurm::items_of<KeyPair>(static_cast<slurm::SlurmList>(running->cgroup_conf))) {
      if (as_text(pair->name) == "ConstrainCores") value = as_text(pair->value);
    }
  }
  return has(Words{"yes", "true", "up", "1"}, lower(value));
}

void check_task_plugins(const Host& host, const slurm_conf_t* running, const Bindings& bindings,
                        Diagnosis& diagnosis) {
  std::string plugins(running != nullptr ? as_text(running->task_plugin)
                                         : host.slurm_conf.value("TaskPlugin"));
  if (contains(plugins, "none")) plugins.clear();
  const std::string state =
      plugins.empty() ? "no TaskPlugin is set" : "TaskPlugin=" + shown(plugins);
  Bindings cpu_binds;
  std::copy_if(bindings.begin(), bindings.end(), std::back_inserter(cpu_binds),
               [](const Binding& binding) { return binding.key == Key::CpuBind; });
  const bool lacks_cgroup = !contains(plugins, "cgroup");
  const bool lacks_affinity = !cpu_binds.empty() && !contains(plugins, "affinity");
  if (lacks_cgroup) plugins = appended(plugins, "task/cgroup");
  if (lacks_affinity) plugins = appended(plugins, "task/affinity");
  constexpr const char* kRestart = "restart slurmctld and every slurmd";
  const Fix add_plugins = host.slurm_conf.set({"TaskPlugin", plugins}, kRestart);

  Issue unconfined{"binding-unconstrained",
                   Severity::Warning,
                   "nothing keeps a job on its own cores, so mpirun can bind to other jobs' cores",
                   {describe(bindings)},
                   {}};
  if (lacks_cgroup) {
    unconfined.evidence.push_back(state + ", and ConstrainCores needs task/cgroup");
    unconfined.fixes.push_back(add_plugins);
  }
  if (!constrains_cores(host, running)) {
    unconfined.evidence.emplace_back("cgroup.conf does not switch ConstrainCores on");
    unconfined.fixes.push_back(host.cgroup_conf.set({"ConstrainCores", "yes"}, kRestart));
  }
  if (!unconfined.fixes.empty()) diagnosis.findings.push_back(std::move(unconfined));
  if (lacks_affinity) {
    diagnosis.findings.push_back({"binding-without-affinity",
                                  Severity::Warning,
                                  "CpuBind does nothing, since only task/affinity binds tasks",
                                  {describe(cpu_binds), state},
                                  {add_plugins}});
  }
}

void check_sharing(const Partition& partition, const Policy& policy, Diagnosis& diagnosis) {
  const Bindings bindings = partition.oversubscribes ? bindings_in(policy, partition) : Bindings();
  if (bindings.empty()) return;
  const std::string name = printable(partition.name);
  std::string exemption = "Partition=" + name;
  for (const Key key : kBindingKeys) {
    if (std::ranges::any_of(bindings, [&](auto& one) { return one.key == key; }))
      exemption += fmt::format(" {}={}", row_of(key).name, format_setting(key, {}));
  }
  Fix exempt = add_rule(policy, exemption);
  exempt.advice = "or " + exempt.advice;
  diagnosis.findings.push_back(
      {"binding-oversubscribed",
       Severity::Warning,
       fmt::format("jobs in partition {} can be bound to the same cores", name),
       {describe(bindings), fmt::format("OverSubscribe lets jobs in {} share a core", name)},
       {{"if jobs need not share cores there, take OverSubscribe off the partition"}, exempt}});
}

}  // namespace

void check_binding(const Host& host, const slurm_conf_t* running, const Cluster* cluster,
                   const Policy& policy, Diagnosis& diagnosis) {
  const Bindings bindings = bindings_anywhere(policy);
  if (bindings.empty()) return;
  if (running != nullptr || host.libslurm_fault.empty())
    check_task_plugins(host, running, bindings, diagnosis);
  if (cluster == nullptr) return;
  for (const Partition& partition : cluster->partitions)
    check_sharing(partition, policy, diagnosis);
}

}  // namespace sgate::cli::doctor
