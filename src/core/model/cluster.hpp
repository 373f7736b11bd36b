// What is the same for every user and seldom changes: settings, node kinds and partitions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/tres.hpp"

namespace sgate {

// Where Slurm releases differ in what they allow. The shells fill it in.
struct Dialect {
  bool qos_lists = false;                // a job may name several QOS
  bool accounts_inherit_access = false;  // AllowAccounts and DenyAccounts cover sub-accounts
  bool components_share_nodes = false;   // of a heterogeneous job
  bool exact_task_counts = false;        // a job gets CPUs for its tasks, and no more
  bool gpus_raise_estimate = false;      // the submit-time CPU count includes --cpus-per-gpu
  bool memory_resets_task_size = false;  // MaxMemPerCPU shares a node's CPUs out anew to its tasks
  bool tries_nodes_despite_bounds = false;  // at submission, under EnforcePartLimits=NO
  bool gpu_default_in_estimate = false;     // the submit-time memory follows DefMemPerGPU
  bool qos_keeps_min_nodes_off = false;  // PartitionMinNodes keeps a job from being raised to them
};

struct Memory {
  enum class Per { Node, Cpu };
  Per per = Per::Node;
  Count mib = 0;  // 0 per node is all that the node has
};

struct Gres {
  std::string name, type;
  Count count = 0;
  bool consumed = true;

  friend bool operator==(const Gres& a, const Gres& b) {
    return a.name == b.name && a.type == b.type && a.count == b.count && a.consumed == b.consumed;
  }
};

// Nodes that a job cannot tell apart but by name and features.
struct NodeKind {
  Count sockets = 1, cores_per_socket = 1;
  Count threads = 1;  // CPUs per core
  Count cores = 1;    // without those set aside for the system, as are CPUs and memory
  Count cpus = 1;
  Count memory = 0, tmp_disk = 0;
  std::vector<Gres> gres;
  Count hardware_threads = 1;  // more than `threads` where a CPU is a whole core
};

struct NodeGroup {
  std::size_t kind = 0, features = 0;  // positions in Cluster::kinds and Cluster::feature_sets
};

struct Share {
  std::size_t index = 0;
  Count nodes = 0;
};

enum class Unit { Cpu, Core, Socket, Node };  // the least that Slurm hands to a job

struct Partition {
  std::string name, qos, alternate;
  std::vector<std::string> allow_accounts, deny_accounts, allow_qos, deny_qos, allow_groups;
  bool is_default = false, hidden = false, takes_jobs = true, schedules = true;
  bool root_only = false, needs_reservation = false, limits_hosts = false;
  bool oversubscribes = false;

  Cap max_time, max_nodes, max_cpus_per_node;
  Count min_nodes = 0;
  std::optional<Cap> default_time;

  // The cluster's settings are already folded into these.
  Unit unit = Unit::Core;
  bool counts_memory = false;
  Memory default_memory;
  std::optional<Memory> max_memory;
  Count default_cpus_per_gpu = 0, default_memory_per_gpu = 0;
  std::vector<double> billing_weights;  // by ResourceId; none bills one per CPU

  std::vector<bool> members;  // by node index
  std::vector<Share> groups, kinds;
  std::size_t first_kind = 0;  // of its first node, from which Slurm makes estimates
  Count nodes = 0, cpus = 0;
};

enum class PartitionEnforcement { No, Any, All };

struct PrivateData {
  bool usage = false, partitions = false, nodes = false, jobs = false;
};

struct Cluster {
  Count edition = 0;  // counts the pictures that one controller has made
  Dialect dialect;
  bool enforces_associations = false, enforces_limits = false, enforces_qos = false;
  bool safe_budgets = false;
  PartitionEnforcement partition_enforcement = PartitionEnforcement::No;
  bool one_task_per_core = false;
  bool fills_sockets = false;           // CR_CORE_DEFAULT_DIST_BLOCK
  bool bills_largest_resource = false;  // PriorityFlags=MAX_TRES
  bool preempts = false;
  bool dynamic_nodes = false;
  PrivateData private_data;
  Count max_array_size = 0;

  std::vector<std::string> resources;  // by ResourceId
  std::vector<std::string> gres_names;
  std::vector<NodeKind> kinds;
  std::vector<std::vector<std::string>> feature_sets;
  std::vector<NodeGroup> groups;
  std::vector<std::uint32_t> group_of_node;  // by node index
  std::vector<Partition> partitions;

  [[nodiscard]] const Partition* partition(std::string_view name) const;
  [[nodiscard]] const Partition* default_partition() const;

  // "gres", "gpu", "a100" finds gres/gpu:a100.
  [[nodiscard]] std::optional<ResourceId> resource(std::string_view family, std::string_view name,
                                                   std::string_view type = {}) const;

  // Whether the nodes known now are all that the partition will ever have.
  [[nodiscard]] bool hardware_is_fixed(const Partition& partition) const {
    return !dynamic_nodes && partition.nodes > 0;
  }
};

// Adds `nodes` to the share with that index, making it if need be.
void add_share(std::vector<Share>& shares, std::size_t index, Count nodes);

}  // namespace sgate
