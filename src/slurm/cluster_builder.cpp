#include "slurm/cluster_builder.hpp"

#include <cmath>
#include <cstdlib>

#include "core/model/request.hpp"
#include "core/util/strings.hpp"
#include "slurm/behaviour.hpp"
#include "slurm/coverage.hpp"
#include "slurm/release.hpp"

namespace sgate::slurm {
namespace {

// AllowSpecResourcesUsage in conf_flags, and MAX_TRES_GRES in priority_flags. Their names differ
// between releases, or are missing.
constexpr unsigned kJobsSetCoreSpec = 1U << 3U, kMaxTresGres = 1U << 11U;
constexpr unsigned kSharesSpanGpus = 1U << 15U;  // MULTIPLE_SHARING_GRES_PJ, likewise
constexpr std::string_view kSelectLinear = "select/linear", kSelectConsRes = "select/cons_res";

MaybeUnlimited maybe_unlimited(std::uint32_t value) {
  return value >= NO_VAL ? MaybeUnlimited::unlimited() : MaybeUnlimited(value);
}

std::vector<std::string> strings_of(std::string_view list) {
  const auto pieces = split(list);
  return {pieces.begin(), pieces.end()};
}

std::vector<std::string> access_list(const char* list) {
  return iequals(as_text(list), "ALL") ? std::vector<std::string>() : strings_of(as_text(list));
}

// `scontrol update` keeps the letter case in which accounts were typed. A release that looks them
// up among the associations ignores it.
std::string account_names(const char* list) {
  return kBehaviour.accounts_inherit_access ? lower(as_text(list)) : std::string(as_text(list));
}

// "gpu:a100:4(S:0,1),bandwidth:no_consume:4G"
std::vector<Gres> read_node_gres(std::string_view text) {
  std::string plain;
  bool in_sockets = false;
  for (const char c : text) {
    if (c == '(' || c == ')') {
      in_sockets = c == '(';
    } else if (!in_sockets) {
      plain += c;
    }
  }
  std::vector<Gres> all;
  for (const std::string_view item : split(plain)) {
    const auto fields = split(item, ":");
    if (fields.empty()) continue;
    Gres gres{std::string(fields[0]), "", 1};
    for (std::size_t i = 1; i < fields.size(); ++i) {
      const auto count = i + 1 == fields.size() ? parse_scaled(fields[i]) : std::nullopt;
      if (count) {
        gres.count = *count;
      } else if (fields[i] == "no_consume") {
        gres.consumed = false;
      } else {
        gres.type = fields[i];
      }
    }
    all.push_back(std::move(gres));
  }
  return all;
}

NodeKind read_kind(const NodeFields& node) {
  NodeKind kind;
  kind.sockets = std::max<Count>(node.sockets, 1);
  kind.cores_per_socket = std::max<Count>(node.cores_per_socket, 1);
  kind.hardware_threads = std::max<Count>(node.threads, 1);
  kind.threads = std::max<Count>(divide(node.cpus, kind.sockets * kind.cores_per_socket), 1);
  kind.cpus = std::max<Count>(node.usable_cpus > 0 ? node.usable_cpus : node.cpus, 1);
  kind.cores = std::max<Count>(divide(kind.cpus, kind.threads), 1);
  kind.memory = node.memory;
  kind.specialised_memory = node.specialised_memory;
  kind.tmp_disk = node.tmp_disk;
  kind.gres = read_node_gres(node.gres);
  for (Gres& gres : kind.gres)
    gres.comes_with_node = !is_shared_gres(gres.name) && !has(split(node.explicit_gres), gres.name);
  return kind;
}

// "CPU=1.0,Mem=0.25G,GRES/gpu=2"
std::vector<double> read_weights(std::string_view text,
                                 const std::vector<std::string>& tres_names) {
  std::vector<double> weights(text.empty() ? 0 : tres_names.size());
  for (const std::string_view item : split(text)) {
    const auto sides = split(item, "=");
    for (TresIndex id = 0; sides.size() == 2 && id < tres_names.size(); ++id) {
      if (!iequals(tres_names[id], sides[0])) continue;
      const std::string number = lower(sides[1]);
      const std::size_t power = std::string_view("kmgtp").find(number.back());
      const double base = id == kMemory || tres_names[id].starts_with("bb/") ? 2 : 0;
      const double divisor =
          power == std::string_view::npos
              ? 1
              : std::pow(1024, std::max(static_cast<double>(power) + 1 - base, 0.0));
      weights[id] = std::strtod(number.c_str(), nullptr) / divisor;
    }
  }
  return weights;
}

Count job_default(SlurmList own, SlurmList cluster, std::uint16_t type) {
  for (const SlurmList list : {own, cluster}) {
    const auto* const entry = find_in<job_defaults_t>(
        list, [&](const job_defaults_t& item) { return item.type == type; });
    if (entry != nullptr) return entry->value;
  }
  return 0;
}

void read_scheduler_parameters(Cluster& cluster, std::string_view parameters) {
  constexpr std::string_view kArrayTasks = "max_array_tasks=";
  for (const std::string_view parameter : split(parameters)) {
    if (parameter.starts_with(kArrayTasks))
      cluster.max_array_tasks =
          parse_count(parameter.substr(kArrayTasks.size())).value_or(kLargestCount);
  }
  cluster.ignores_prefer_validation = contains(parameters, "ignore_prefer_validation");
  cluster.ignores_constraint_validation =
      kHasIgnoreConstraintValidation && contains(parameters, "ignore_constraint_validation");
}

void read_allocation_settings(Partition& partition, const partition_info_t& info,
                              const slurm_conf_t& conf) {
  unsigned select = conf.select_type_param;
  if (info.cr_type != 0 && (select & (CR_SOCKET | CR_CORE)) != 0) select = info.cr_type;
  partition.selects_sockets = (select & CR_SOCKET) != 0;
  partition.unit = partition.selects_sockets ? Unit::Socket
                   : (select & CR_CORE) != 0 ? Unit::Core
                                             : Unit::Cpu;
  if (info.max_share == 0 || as_text(conf.select_type) == kSelectLinear)
    partition.unit = Unit::Node;
  partition.beyond_model =
      std::max(beyond_model(FlagsOf::Select, conf.select_type_param | info.cr_type),
               beyond_model(FlagsOf::Partition, info.flags));
  partition.oversubscribes = (info.max_share & ~SHARED_FORCE) > 1;
  partition.least_loaded_first =
      (conf.select_type_param & CR_LLN) != 0 || (info.flags & PART_FLAG_LLN) != 0;
  partition.counts_memory = (select & CR_MEMORY) != 0;

  const bool inherits = info.def_mem_per_cpu == 0 || (kBehaviour.zero_default_memory_inherits &&
                                                      info.def_mem_per_cpu == MEM_PER_CPU);
  partition.default_memory = read_memory(inherits ? conf.def_mem_per_cpu : info.def_mem_per_cpu);
  const Memory most =
      read_memory(info.max_mem_per_cpu != 0 ? info.max_mem_per_cpu : conf.max_mem_per_cpu);
  if (most.mib > 0) partition.max_memory = most;
  // These two ignore the defaults per GPU.
  if (as_text(conf.select_type) == kSelectLinear || as_text(conf.select_type) == kSelectConsRes)
    return;
  partition.default_cpus_per_gpu =
      job_default(info.job_defaults_list, conf.job_defaults_list, JOB_DEF_CPU_PER_GPU);
  partition.default_memory_per_gpu =
      job_default(info.job_defaults_list, conf.job_defaults_list, JOB_DEF_MEM_PER_GPU);
}

}  // namespace

ClusterBuilder::ClusterBuilder(const slurm_conf_t& conf, std::vector<std::string> tres_names,
                               std::size_t node_slots)
    : conf_(conf) {
  const auto enforces = [&](unsigned flag) {
    return (conf.accounting_storage_enforce & flag) != 0;
  };
  const auto hides = [&](unsigned flag) { return (conf.private_data & flag) != 0; };
  cluster_.behaviour = kBehaviour;
  cluster_.behaviour.is_untested = is_untested_release();
  cluster_.enforces_associations = enforces(kEnforceAssociations);
  cluster_.enforces_limits = enforces(kEnforceLimits);
  cluster_.enforces_qos = enforces(kEnforceQos);
  cluster_.enforces_safe = enforces(kEnforceSafe);
  if (conf.enforce_part_limits == PARTITION_ENFORCE_ALL)
    cluster_.partition_enforcement = PartitionEnforcement::All;
  if (conf.enforce_part_limits == PARTITION_ENFORCE_ANY)
    cluster_.partition_enforcement = PartitionEnforcement::Any;
  cluster_.one_task_per_core = (conf.select_type_param & CR_ONE_TASK_PER_CORE) != 0;
  cluster_.default_dist_block = (conf.select_type_param & CR_CORE_DEFAULT_DIST_BLOCK) != 0;
  cluster_.bills_max_tres = (conf.priority_flags & PRIORITY_FLAGS_MAX_TRES) != 0;
  cluster_.bills_all_gres = (conf.priority_flags & kMaxTresGres) != 0;
  cluster_.select_linear = as_text(conf.select_type) == kSelectLinear;
  cluster_.select_cons_res = as_text(conf.select_type) == kSelectConsRes;
  cluster_.topology_tree = contains(as_text(conf.topology_plugin), "tree");
  cluster_.jobs_set_core_spec = (conf.conf_flags & kJobsSetCoreSpec) != 0;
  cluster_.beyond_model = beyond_model(FlagsOf::Priority, conf.priority_flags);
  // Another plugin, such as select/cray_aries, picks nodes in ways that sgate does not know.
  if (cluster_.has_cons_tres() && as_text(conf.select_type) != "select/cons_tres")
    cluster_.beyond_model = Beyond::Verdict;
  cluster_.preempts = conf.preempt_mode != 0;
  cluster_.private_data = {hides(PRIVATE_DATA_USAGE), hides(PRIVATE_DATA_PARTITIONS),
                           hides(PRIVATE_DATA_NODES), hides(PRIVATE_DATA_JOBS),
                           hides(PRIVATE_DATA_RESERVATIONS)};
  cluster_.preempts_by_qos = cluster_.preempts && contains(as_text(conf.preempt_type), "qos");
  cluster_.shares_span_gpus =
      SGATE_SLURM_AT_LEAST(23, 11) && (conf.select_type_param & kSharesSpanGpus) != 0;
  cluster_.max_job_count = conf.max_job_cnt;
  cluster_.max_array_size = conf.max_array_sz;
  read_scheduler_parameters(cluster_, lower(as_text(conf.sched_params)));
  cluster_.gres_names = strings_of(as_text(conf.gres_plugins));
  cluster_.tres_names = std::move(tres_names);
  if (cluster_.tres_names.size() <= kBilling)
    cluster_.tres_names = {"cpu", "mem", "energy", "node", "billing"};
  cluster_.group_of_node.resize(node_slots);
}

void ClusterBuilder::keep_nodes(const Cluster& earlier) {
  keeps_nodes_ = true;
  cluster_.dynamic_nodes = earlier.dynamic_nodes;
  cluster_.node_weights = earlier.node_weights;
  cluster_.beyond_model = std::max(cluster_.beyond_model, earlier.beyond_model);
  cluster_.kinds = earlier.kinds;
  cluster_.feature_sets = earlier.feature_sets;
  cluster_.groups = earlier.groups;
  cluster_.group_of_node = earlier.group_of_node;
  cluster_.tree_of_node = earlier.tree_of_node;
  cluster_.blocks = earlier.blocks;
}

void ClusterBuilder::add_node(std::size_t index, const NodeFields& node) {
  ++nodes_;
  cluster_.dynamic_nodes |= node.dynamic;
  weights_.insert(node.weight);
  cluster_.node_weights = weights_.size();
  cluster_.beyond_model =
      std::max(cluster_.beyond_model, beyond_model(FlagsOf::Gres, node.gres_flags));
  // slurm.conf may count a whole socket as one CPU, and the model has no CPU larger than a core.
  if (node.cpus < node.sockets * node.cores_per_socket) cluster_.beyond_model = Beyond::Verdict;
  const KindKey key{
      node.sockets, node.cores_per_socket,   node.threads,  node.cpus, node.usable_cpus,
      node.memory,  node.specialised_memory, node.tmp_disk, node.gres, node.explicit_gres};
  const auto [kind, new_kind] = kinds_.try_emplace(key, cluster_.kinds.size());
  if (new_kind) {
    NodeFields usable = node;
    if (cluster_.select_linear) usable.usable_cpus = node.cpus;  // it knows no specialised cores
    cluster_.kinds.push_back(read_kind(usable));
  }
  NodeKind& own = cluster_.kinds[kind->second];
  own.most_cores_of_a_gpu = std::max(own.most_cores_of_a_gpu, node.most_cores_of_a_gpu);
  own.cores_kept_for_a_gpu = std::max(own.cores_kept_for_a_gpu, node.cores_kept_for_a_gpu);
  own.cores_of_all_gpus = std::max(own.cores_of_all_gpus, node.cores_of_all_gpus);
  own.most_shares_of_a_gpu = std::max(own.most_shares_of_a_gpu, node.most_shares_of_a_gpu);
  own.most_gpus_of_a_socket = std::max(own.most_gpus_of_a_socket, node.most_gpus_of_a_socket);
  const auto [features, new_features] =
      feature_sets_.try_emplace(node.features, cluster_.feature_sets.size());
  if (new_features) cluster_.feature_sets.push_back(strings_of(node.features));
  const auto [group, new_group] =
      groups_.try_emplace({kind->second, features->second}, cluster_.groups.size());
  if (new_group) cluster_.groups.push_back({kind->second, features->second});
  cluster_.group_of_node.at(index) = group->second;
}

Partition ClusterBuilder::read_settings(const partition_info_t& info) const {
  Partition partition;
  const auto flagged = [&](unsigned flag) { return (info.flags & flag) != 0; };
  partition.name = as_text(info.name);
  partition.qos = as_text(info.qos_char);
  partition.alternate = as_text(info.alternate);
  partition.allow_accounts = access_list(account_names(info.allow_accounts).c_str());
  partition.deny_accounts = strings_of(account_names(info.deny_accounts));
  partition.allow_qos = access_list(info.allow_qos);
  partition.deny_qos = strings_of(as_text(info.deny_qos));
  partition.is_default = flagged(PART_FLAG_DEFAULT);
  partition.hidden = flagged(PART_FLAG_HIDDEN);
  partition.root_only = flagged(PART_FLAG_ROOT_ONLY);
  partition.req_resv = flagged(PART_FLAG_REQ_RESV);
  partition.state_submit = (info.state_up & PARTITION_SUBMIT) != 0;
  partition.state_sched = (info.state_up & PARTITION_SCHED) != 0;
  partition.allow_groups = access_list(info.allow_groups);
  partition.preemptible =
      contains(as_text(conf_.preempt_type), "partition") &&
      (info.preempt_mode != NO_VAL16 ? info.preempt_mode : conf_.preempt_mode) != PREEMPT_MODE_OFF;
  partition.has_alloc_nodes = !access_list(info.allow_alloc_nodes).empty();
  partition.max_time = maybe_unlimited(info.max_time);
  partition.max_nodes = maybe_unlimited(info.max_nodes);
  partition.max_cpus_per_node = maybe_unlimited(info.max_cpus_per_node);
#if SGATE_SLURM_AT_LEAST(23, 2)
  if (kMaxCpusPerSocketHoldsWhenIdle)
    partition.max_cpus_per_socket = maybe_unlimited(info.max_cpus_per_socket);
#endif
  partition.min_nodes = info.min_nodes;
  partition.priority_tier = info.priority_tier;
  if (info.default_time != NO_VAL) partition.default_time = maybe_unlimited(info.default_time);
  read_allocation_settings(partition, info, conf_);
  partition.billing_weights = read_weights(as_text(info.billing_weights_str), cluster_.tres_names);

  return partition;
}

void ClusterBuilder::add_partition(const partition_info_t& info,
                                   const std::vector<std::size_t>& nodes) {
  if (cluster_.partitions.empty() && !keeps_nodes_) cluster_.number_shapes();
  Partition partition = read_settings(info);
  partition.members.resize(cluster_.group_of_node.size());
  std::vector<Count> by_group(cluster_.groups.size());
  for (const std::size_t node : nodes) {
    partition.members.at(node) = true;
    ++by_group[cluster_.group_of_node[node]];
  }
  for (std::size_t group = 0; group < by_group.size(); ++group) {
    if (by_group[group] > 0) partition.groups.push_back({group, by_group[group]});
  }
  cluster_.count_kinds(partition);
  cluster_.count_trees(partition);
  if (!nodes.empty()) partition.first_kind = cluster_.groups[cluster_.group_of_node[nodes[0]]].kind;
  cluster_.partitions.push_back(std::move(partition));
}

void ClusterBuilder::add_partition(const partition_info_t& info, const Partition& same_nodes) {
  Partition partition = read_settings(info);
  static_cast<PartitionNodes&>(partition) = same_nodes;
  cluster_.partitions.push_back(std::move(partition));
}

Cluster ClusterBuilder::finish() {
  // MaxNodeCount leaves room for nodes that are yet to register.
  cluster_.dynamic_nodes |=
      !keeps_nodes_ && conf_.max_node_cnt != NO_VAL && conf_.max_node_cnt > nodes_;
  Count top_tier = 0;
  for (const Partition& partition : cluster_.partitions)
    top_tier = std::max(top_tier, partition.priority_tier);
  for (Partition& partition : cluster_.partitions)
    partition.preemptible &= partition.priority_tier < top_tier;
  return std::move(cluster_);
}

}  // namespace sgate::slurm
