// A request in one of its partitions, and what follows from its options alone: how many nodes it
// can have, and how many CPUs it takes on them. Nothing here depends on the node kinds.
//
// Mirrors get_node_cnts() and _get_req_features() of slurmctld/node_scheduler.c, and the counts of
// CPUs and nodes that _eval_nodes() of plugins/select/cons_tres/job_test.c works off.
#pragma once

#include "core/allocation/job_size.hpp"

namespace sgate {

struct PartitionRequest {
  const Request& request;
  const Partition& partition;
  const Cluster& cluster;
  JobSize size;
  // Set for site rules. They go by today's nodes even where dynamic nodes may join later, and they
  // take feature counts and --core-spec into account, which a verdict leaves to Slurm.
  bool for_site_rule = false;
  // The next five leave the job fewer of a node's cores. No verdict rests on them.
  Count most_cores_of_a_node = kLargestCount;
  Count cores_of_others = 0;
  bool keeps_next_to_gpus = false;
  bool loses_specialised_sockets = false;  // as under CR_Socket, which takes them to be in use
  bool counts_specialised_cpus = false;    // see SlurmBehaviour::specialised_cpus_count_as_used

  [[nodiscard]] bool cpus_follow_tasks() const;  // see SlurmBehaviour
  // The fewest CPUs that the job puts on any of its nodes.
  [[nodiscard]] Count min_cpus_per_node() const;
  // Whether --mincpus asks more of a node than the tasks that it must hold can use.
  [[nodiscard]] bool mincpus_exceeds_tasks() const;
  // Whether Slurm may leave a node without some of the CPUs that MaxMemPerCPU adds to its tasks:
  // -N2 -n2 -c3 with twice the memory allowed gets 6 CPUs on one node and 3 on the other.
  [[nodiscard]] bool may_miss_added_cpus() const;
  // The fewest CPUs that Slurm gives it on one of `nodes`, where it has too few tasks to fill all.
  [[nodiscard]] Count least_cpus_per_node(Count nodes) const;
  // Whether Slurm gives the job as many nodes as it may have, not as few as it needs.
  [[nodiscard]] bool takes_range() const;
  [[nodiscard]] Count nodes_for_tasks() const;  // by --ntasks-per-node
  // Under select/cons_tres a node must have room for the tasks of a full socket or core, however
  // few the job has. So `--ntasks-per-core=2 -c 10` needs a node with 20 CPUs.
  [[nodiscard]] Count tasks_to_have_room_for() const;
  // How many of the job's `nodes` get no CPU, as the second does of `-n 1` under MinNodes=2. Older
  // releases give that one CPUs too, except under --overcommit.
  [[nodiscard]] Count nodes_beyond_tasks(Count nodes) const;
  // Whether a node that gets no CPU is left no core either. Slurm takes the cores back when it
  // deals tasks out to sockets, so not under CR_CPU or a block distribution.
  [[nodiscard]] bool frees_cores_without_tasks() const;
  // How many of its nodes get no task and yet keep all their cores. With --distribution=plane=4,
  // the third node of a job with 8 tasks is one.
  [[nodiscard]] Count nodes_with_idle_cores(Count nodes) const;
  [[nodiscard]] Count lowest_nodes() const;
  [[nodiscard]] Count highest_nodes() const;
  [[nodiscard]] Count cpus_asked(Count nodes) const;
  // The same as an upper bound for site rules, which also covers options beyond the model.
  [[nodiscard]] Count most_cpus(Count nodes) const;
  // The most GPUs that its options bring on that many nodes. A whole node brings its own as well.
  [[nodiscard]] Count most_gpus(Count nodes) const;
  // The most sockets over which its --gpus-per-socket count. --sockets-per-node is only a minimum.
  [[nodiscard]] Count most_sockets(Count nodes) const;
  // Under SlurmBehaviour::cpus_follow_tasks: the CPUs that the job keeps of those that it waited
  // for.
  [[nodiscard]] std::optional<Count> cpus_for_tasks(Count nodes) const;
  // The result is empty unless all nodes of the job are sure to get the same number of CPUs.
  [[nodiscard]] std::optional<Count> cpus_on_each_node() const;
  // Whether Slurm asks a node with GRES for room for all the tasks of the job.
  [[nodiscard]] bool has_all_tasks_on_one_node() const;
  // Under SlurmBehaviour::tasks_keep_to_cpus_of_gpus: the most tasks that the job gets on a node
  // with so many of its GPUs. With DefCpuPerGPU=2, `-n 8 --gres=gpu:1` thus takes four nodes.
  [[nodiscard]] std::optional<Count> most_tasks_beside(Count gpus) const;
  // Whether a node of so many cores gives the job a CPU for each task, whatever its GPUs bring.
  [[nodiscard]] bool names_tasks_that_fit(Count cores) const;
  // Whether its distribution over sockets is block, by its own option or by the cluster's default.
  [[nodiscard]] bool has_blocks_over_sockets() const;
  [[nodiscard]] bool has_feature_counts() const;
  [[nodiscard]] bool has_gres_per_job() const;
  [[nodiscard]] bool has_gres_per_task() const;
  // Whether its --core-spec or --thread-spec takes the place of the nodes' specialised cores.
  [[nodiscard]] bool sets_core_spec() const {
    return request.core_spec && cluster.jobs_set_core_spec && !cluster.select_linear;
  }

  // select/cons_res may look only at the cores of the job's GRES. So it can give a job a whole node
  // that has more CPUs than MaxCPUsPerNode.
  [[nodiscard]] bool may_pass_max_cpus_per_node() const {
    return cluster.select_cons_res && !request.gres.empty();
  }
  // select/cons_res gives a job only the cores that gres.conf puts next to its GPUs.
  [[nodiscard]] bool is_bound_by_cons_res() const {
    const GresRequest* const gres = request.only_gpu_entry();
    return cluster.select_cons_res && gres != nullptr && gres->is_gpu() &&
           (request.enforces_binding || !request.disables_binding);
  }
  // Under select/cons_res the search by switches comes first, and passes over --contiguous.
  [[nodiscard]] bool heeds_contiguous() const {
    return request.contiguous && !(cluster.select_cons_res && cluster.topology_tree);
  }
  // A MaxCPUsPerNode that ends inside a core can leave a job less than it says. With two threads,
  // 15 leaves 14 under select/cons_res, and under select/cons_tres it can leave a job with GRES 1.
  [[nodiscard]] bool loses_part_of_a_core(const NodeKind& kind) const {
    const MaybeUnlimited limit = partition.max_cpus_per_node;
    return !limit.allows(kind.cpus) && modulo(limit.value(), kind.threads) != 0 &&
           (cluster.select_cons_res || !request.gres.empty());
  }
};

// One for each of the job's partitions, as site rules need them. They point into `request`.
std::vector<PartitionRequest> requests_for_rules(const Request& request,
                                                 const Resolution& resolution,
                                                 const Cluster& cluster);

}  // namespace sgate
