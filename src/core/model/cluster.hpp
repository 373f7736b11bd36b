// What is the same for every user and seldom changes: settings, node kinds and partitions.
//
// Mirrors the parts of slurm_conf_t, node_record_t and part_record_t that decide what a job gets.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/beyond_model.hpp"
#include "core/model/slurm_behaviour.hpp"
#include "core/model/tres.hpp"

namespace sgate {

struct Memory {
  enum class Per { Node, Cpu };
  Per per = Per::Node;
  Count mib = 0;  // 0 per node asks for all that the node has, as --mem=0 does

  // A default of 0 per CPU, as from DefMemPerCPU=0, has the job counted no memory at all.
  [[nodiscard]] bool is_all() const { return mib == 0 && per == Per::Node; }
  bool operator==(const Memory&) const = default;
};

struct Gres {
  std::string name{}, type{};
  Count count = 0;
  bool consumed = true;  // false for no_consume
  // False for shard and mps, and for Flags=explicit: a whole-node job gets only what it asks for.
  bool comes_with_node = true;

  bool operator==(const Gres&) const = default;
};

// Whether the GRES is a share of a GPU.
constexpr bool is_shared_gres(std::string_view name) { return name == "shard" || name == "mps"; }

// Nodes with the same hardware. They may still differ in name and features.
struct NodeKind {
  Count sockets = 1, cores_per_socket = 1;
  Count threads = 1;  // CPUs per core
  // The next three leave out specialised cores and MemSpecLimit.
  Count cores = 1, cpus = 1, memory = 0;
  Count tmp_disk = 0;
  std::vector<Gres> gres{};
  Count hardware_threads = 1;  // more than `threads` where slurm.conf counts a core as one CPU
  // Kinds that differ only in memory and TmpDisk have the same shape; see Cluster::number_shapes().
  std::optional<std::size_t> shape{};
  // From gres.conf, which only the controller knows; 0 if unknown.
  Count most_cores_of_a_gpu = 0, most_shares_of_a_gpu = 0, most_gpus_of_a_socket = 0;
  Count cores_of_all_gpus = 0;
  Count cores_kept_for_a_gpu = 0;  // RestrictedCoresPerGPU
  Count specialised_memory = 0;    // MemSpecLimit

  [[nodiscard]] Count cores_with_specialised() const { return sockets * cores_per_socket; }
  [[nodiscard]] Count cpus_with_specialised() const { return cores_with_specialised() * threads; }
  [[nodiscard]] Count specialised_cores() const {
    return subtract(cores_with_specialised(), cores);
  }
};

// Up to this many node kinds, the estimator tries every combination of them. With more, it merges
// those that a job cannot tell apart.
constexpr std::size_t kFewKinds = 4;

// Nodes with the same hardware and the same features.
struct NodeGroup {
  std::size_t kind = 0, features = 0;  // positions in Cluster::kinds and Cluster::feature_sets
};

// How many nodes a partition has of one kind or group.
struct NodeCount {
  std::size_t index = 0;  // in Cluster::kinds or Cluster::groups
  Count nodes = 0;
};

// The least that Slurm allocates: CR_CPU, CR_Core, CR_Socket, or whole nodes.
enum class Unit { Cpu, Core, Socket, Node };

// The nodes of a partition.
struct PartitionNodes {
  std::vector<bool> members;  // by node index
  // More than kFewKinds are sorted by shape and then by memory, so that like kinds are neighbours.
  std::vector<NodeCount> kinds;
  std::vector<NodeCount> groups;
  std::size_t first_kind = 0;  // Slurm estimates --mem=0 from the partition's first node
  Count nodes = 0;
  Count cpus = 0;                          // TotalCPUs, which includes the specialised ones
  Count most_cores = 0, most_threads = 1;  // on any one node, with its specialised cores
  Count most_cpus_with_specialised = 0;
  bool has_specialised_cores = false;
  Count least_cpus = 0, most_cpus = 0;  // on any one node, without its specialised cores
  Count least_memory = 0, most_memory = 0, most_gpus = 0, most_sockets = 0;  // on any one node
  Count most_restricted_cores = 0;  // that one node keeps for jobs with its GPUs
  Count trees = 1;                  // of switches, over which its nodes are divided
  Count most_nodes_in_a_tree = kLargestCount, most_cpus_in_a_tree = kLargestCount;

  [[nodiscard]] bool overlaps(const PartitionNodes& other) const;
};

struct Partition : PartitionNodes {
  std::string name, qos, alternate;
  std::vector<std::string> allow_accounts, deny_accounts, allow_qos, deny_qos, allow_groups;
  bool is_default = false, hidden = false, root_only = false, req_resv = false;
  bool state_submit = true;  // UP or DOWN: jobs may be submitted
  bool state_sched = true;   // UP or DRAIN: jobs may start
  bool preemptible = false;  // by the jobs of a partition of a higher tier
  bool has_alloc_nodes = false, oversubscribes = false;
  bool least_loaded_first = false;  // LLN, or CR_LLN for the cluster

  MaybeUnlimited max_time, max_nodes, max_cpus_per_node, max_cpus_per_socket;
  Count min_nodes = 0, priority_tier = 1;
  std::optional<MaybeUnlimited> default_time;

  // Where the partition sets none of these, they hold the cluster's setting.
  Unit unit = Unit::Core;
  bool selects_sockets = false;  // CR_Socket, also where the unit is the node
  bool counts_memory = false;
  Memory default_memory;
  std::optional<Memory> max_memory;
  Count default_cpus_per_gpu = 0, default_memory_per_gpu = 0;
  std::vector<double> billing_weights;  // by TresIndex; without any, a job is billed its CPUs

  // Of its own flags and its select flags. Those that limit placement concern only jobs with GRES.
  Beyond beyond_model = Beyond::Nothing;
};

// EnforcePartLimits
enum class PartitionEnforcement { No, Any, All };

struct PrivateData {
  bool usage = false, partitions = false, nodes = false, jobs = false, reservations = false;
};

// Of topology/block. The lists are empty under any other plugin, and where sgate cannot read them.
struct BlockTopology {
  std::vector<std::vector<std::size_t>> base{};  // the node indices of each BlockName, in its order
  std::vector<Count> sizes{};                    // BlockSizes, ascending
  bool is_absent = false;                        // the cluster is known to be flat or a tree
};

struct Cluster {
  Count generation = 0;  // grows when the controller finds that its nodes or partitions changed
  SlurmBehaviour behaviour;
  // AccountingStorageEnforce
  bool enforces_associations = false, enforces_limits = false, enforces_qos = false;
  bool enforces_safe = false;
  PartitionEnforcement partition_enforcement = PartitionEnforcement::No;
  bool one_task_per_core = false;   // CR_ONE_TASK_PER_CORE
  bool default_dist_block = false;  // CR_CORE_DEFAULT_DIST_BLOCK
  bool bills_max_tres = false;      // PriorityFlags=MAX_TRES
  bool bills_all_gres = false;      // PriorityFlags=MAX_TRES_GRES
  bool select_linear = false, select_cons_res = false;
  bool topology_tree = false;
  bool jobs_set_core_spec = false;        // AllowSpecResourcesUsage
  Beyond beyond_model = Beyond::Nothing;  // of the priority and GRES flags
  bool preempts = false, preempts_by_qos = false;
  bool dynamic_nodes = false;
  Count node_weights = 1;  // how many different values of Weight its nodes have
  PrivateData private_data;
  Count max_array_size = 0, max_job_count = kLargestCount;
  // SchedulerParameters
  Count max_array_tasks = kLargestCount;
  bool ignores_prefer_validation = false, ignores_constraint_validation = false;
  bool shares_span_gpus = false;  // MULTIPLE_SHARING_GRES_PJ

  std::vector<std::string> tres_names;  // by TresIndex
  std::vector<std::string> gres_names;  // GresTypes
  std::vector<NodeKind> kinds;
  std::vector<std::vector<std::string>> feature_sets;
  std::vector<NodeGroup> groups;
  std::vector<std::uint32_t> group_of_node;  // by node index
  std::vector<Partition> partitions;

  // By node index, the number of the node's tree of switches. A job cannot span two trees. It is
  // empty unless topology.conf has several.
  std::vector<std::uint32_t> tree_of_node;
  BlockTopology blocks;

  [[nodiscard]] bool has_cons_tres() const { return !select_linear && !select_cons_res; }
  // What MaxJobCount lets the queue hold.
  [[nodiscard]] Count most_jobs() const {
    return subtract(max_job_count, behaviour.reaches_max_job_count ? 0 : 1);
  }
  [[nodiscard]] const NodeKind& kind_of_node(std::size_t node) const {
    return kinds[groups[group_of_node[node]].kind];
  }
  [[nodiscard]] const Partition* partition(std::string_view name) const;
  [[nodiscard]] const Partition* default_partition() const;

  // For example, ("gres", "gpu", "a100") finds gres/gpu:a100.
  [[nodiscard]] std::optional<TresIndex> find_tres(std::string_view family, std::string_view name,
                                                   std::string_view type = {}) const;

  // Gives each kind its shape. Kinds without one are never merged, which costs only time.
  void number_shapes();
  // Fills in the partition's `kinds`, and its totals, from its `groups`.
  void count_kinds(Partition& partition) const;

  // Fills in what the partition has in any one tree of switches, from its `members`.
  void count_trees(Partition& partition) const;
  // Whether Slurm refuses a constraint with a feature that no node has now.
  [[nodiscard]] bool validates_features() const {
    return !dynamic_nodes && !ignores_constraint_validation;
  }
  // Whether the nodes known now are all that the partition can have until it is reconfigured.
  [[nodiscard]] bool hardware_is_fixed(const Partition& partition) const {
    return !dynamic_nodes && partition.nodes > 0;
  }
};

// Sorts the entries by index, and sums those with the same one.
void sum_by_index(std::vector<NodeCount>& entries);

}  // namespace sgate
