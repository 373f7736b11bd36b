// Builds the core's picture of a cluster from Slurm's configuration, nodes and partitions.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "slurm/api.hpp"

namespace sgate::slurm {

struct NodeFields {
  Count sockets = 0, cores_per_socket = 0, threads = 0, cpus = 0, usable_cpus = 0;
  Count memory = 0, specialised_memory = 0, tmp_disk = 0;
  std::string_view gres, features;
  bool dynamic = false;
  std::uint32_t weight = 0;
  // Only the controller knows the GRES_CONF_ flags: those of all the node's GRES together, and the
  // names of the GRES with Flags=explicit, in a list with commas.
  std::uint32_t gres_flags = 0;
  std::string explicit_gres{};
  Count most_cores_of_a_gpu = 0, most_shares_of_a_gpu = 0, most_gpus_of_a_socket = 0;
  Count cores_of_all_gpus = 0, cores_kept_for_a_gpu = 0;
};

// The controller's node record and the public one differ only in what they call the sockets.
template <class Node>
NodeFields node_fields(const Node& node, Count sockets) {
  return {sockets,
          node.cores,
          node.threads,
          node.cpus,
          node.cpus_efctv,
          subtract(node.real_memory, node.mem_spec_limit),
          node.mem_spec_limit,
          node.tmp_disk,
          as_text(node.gres),
          as_text(node.features),
          (node.node_state & NODE_STATE_DYNAMIC_NORM) != 0,
          node.weight};
}

// The same for a partition record, whose strings the copy borrows.
template <class Record>
partition_info_t partition_fields(const Record& record) {
  partition_info_t info{};
  info.name = record.name;
  info.allow_accounts = record.allow_accounts;
  info.allow_alloc_nodes = record.allow_alloc_nodes;
  info.allow_groups = record.allow_groups;
  info.allow_qos = record.allow_qos;
  info.alternate = record.alternate;
  info.billing_weights_str = record.billing_weights_str;
  info.cr_type = record.cr_type;
  info.def_mem_per_cpu = record.def_mem_per_cpu;
  info.default_time = record.default_time;
  info.deny_accounts = record.deny_accounts;
  info.deny_qos = record.deny_qos;
  info.flags = record.flags;
  info.job_defaults_list = record.job_defaults_list;
  info.max_cpus_per_node = record.max_cpus_per_node;
#if SGATE_SLURM_AT_LEAST(23, 2)
  info.max_cpus_per_socket = record.max_cpus_per_socket;
#endif
  info.max_mem_per_cpu = record.max_mem_per_cpu;
  info.max_nodes = record.max_nodes;
  info.max_share = record.max_share;
  info.max_time = record.max_time;
  info.preempt_mode = record.preempt_mode;
  info.priority_tier = record.priority_tier;
  info.min_nodes = record.min_nodes;
  info.qos_char = record.qos_char;
  info.state_up = record.state_up;
  return info;
}

class ClusterBuilder {
 public:
  ClusterBuilder(const slurm_conf_t& conf, std::vector<std::string> tres_names,
                 std::size_t node_slots);

  // Takes over the nodes of an earlier build, in place of add_node().
  void keep_nodes(const Cluster& earlier);
  // All nodes come before the first partition. Their strings must outlive the builder.
  void add_node(std::size_t index, const NodeFields& node);
  void set_topology(std::vector<std::uint32_t> tree_of_node, BlockTopology blocks) {
    if (cluster_.topology_tree) cluster_.tree_of_node = std::move(tree_of_node);
    cluster_.blocks = std::move(blocks);
  }
  void add_partition(const partition_info_t& info, const std::vector<std::size_t>& nodes);
  // For a partition with the same nodes as one that was built before.
  void add_partition(const partition_info_t& info, const Partition& same_nodes);
  [[nodiscard]] const std::vector<Partition>& partitions() const { return cluster_.partitions; }
  Cluster finish();

 private:
  using KindKey = std::tuple<Count, Count, Count, Count, Count, Count, Count, Count,
                             std::string_view, std::string>;

  [[nodiscard]] Partition read_settings(const partition_info_t& info) const;

  const slurm_conf_t& conf_;
  Cluster cluster_;
  Count nodes_ = 0;
  bool keeps_nodes_ = false;
  std::set<std::uint32_t> weights_;
  std::map<KindKey, std::size_t> kinds_;
  std::map<std::string_view, std::size_t> feature_sets_;
  std::map<std::pair<std::size_t, std::size_t>, std::uint32_t> groups_;
};

}  // namespace sgate::slurm
