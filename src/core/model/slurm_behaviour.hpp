// The ways in which Slurm releases differ in what they accept and allocate, one flag for each. With
// all flags off this is Slurm 22.05. slurm/behaviour.hpp says from which release each holds.
#pragma once

namespace sgate {

struct SlurmBehaviour {
  // The release is newer than any on which sgate has been run, so the flags below may be wrong.
  bool is_untested = false;

  // Of a list of partitions, Slurm passes over those whose AllowGroups keep the user out.
  bool skips_closed_partitions = false;
  // The queue may hold MaxJobCount jobs, not only fewer.
  bool reaches_max_job_count = false;
  // A job may name several QOS, as in --qos=a,b.
  bool qos_lists = false;
  // AllowAccounts and DenyAccounts also cover the accounts below those that they name.
  bool accounts_inherit_access = false;

  // An exclusive partition that is tried first no longer makes the job exclusive in its others.
  bool tries_partitions_apart = false;
  // A job that names no node count is held against MinNodes as if it asked for one node.
  bool min_nodes_defaults_to_one = false;
  // A job with fewer tasks than its nodes is refused.
  bool refuses_fewer_tasks_than_nodes = false;
  // A job that names no maximum node count gets its task count as one.
  bool tasks_are_max_nodes = false;
  // That count is also the top of its node range, so the job never starts in a partition whose
  // MaxNodes is lower.
  bool ends_node_range_at_tasks = false;
  // A partition's DefMemPerCPU=0 stands for the cluster's default, not for no memory.
  bool zero_default_memory_inherits = false;
  // A job whose --time ends after its --deadline is refused. Before, it was queued and cancelled.
  bool holds_time_against_deadline = false;
  // afterok and afternotok must name a job that the controller still has.
  bool refuses_unknown_dependency = false;

  // Only the first component of a heterogeneous job may ask for licenses.
  bool licenses_only_on_leader = false;
  // At submission, each component of a heterogeneous job is held by itself against all limits, also
  // those that other jobs meet only when they are scheduled.
  bool checks_components_alone = false;
  // slurmctld crashes when it picks a node for a job with --spread-job and GRES per job or task.
  bool crashes_spreading_gres = false;
  // With --spread-job, a job gets a node more than its tasks or max_nodes for each further weight.
  bool spreads_past_max_nodes = false;

  // Under topology/block, a --segment may be larger than a base block.
  bool segments_span_base_blocks = false;
  // A job of several segments may have a --nodelist, if that names all its nodes.
  bool segments_take_required_nodes = false;
  // A --segment that is larger than the job is ignored. Before, the job was refused.
  bool ignores_segment_above_job = false;

  // Against limits, a job on several whole nodes is counted the GRES of only one of them.
  bool counts_gres_of_one_whole_node = false;

  // A job gets CPUs for its tasks and no more: -n 9 --ntasks-per-node=5 gets 9 CPUs, not 10.
  bool cpus_follow_tasks = false;
  // The exception to that: each node has room for a full --ntasks-per-node again.
  bool fills_tasks_per_node = false;
  // A --nodelist that is longer than the job's lowest node count is a list to choose from.
  bool chooses_from_nodelist = false;
  // A job with both --nodelist and --exclude loses the second, and a list to choose from as well.
  bool forgets_exclude_with_nodelist = false;
  // A job that needs GRES from many nodes may start on more nodes than it has tasks.
  bool more_nodes_than_tasks = false;
  // It does so even if idle nodes, one for each task, would not have its --gpus.
  bool adds_nodes_for_gpus = false;
  // With one task to a core, threads that no task can use do not count towards --mincpus.
  bool mincpus_counts_usable_threads = false;
  // With --gpus and --cpus-per-gpu, a node can supply more CPUs than those of its GPUs.
  bool cpus_beyond_those_of_gpus = false;
  // A job with CPUs per GPU gets no more tasks on a node than those CPUs, unless it must.
  bool tasks_keep_to_cpus_of_gpus = false;
  // On a whole node, those are the GPUs that it asks for on each node, and no longer all of them.
  bool whole_nodes_count_gpus_asked = false;
  // Under select/linear, --threads-per-core lowers the CPUs that get --mem-per-cpu.
  bool linear_memory_follows_threads = false;
  // Before it deals cores to sockets, Slurm keeps only the lowest cores that whole tasks can fill.
  // A node then offers the job no more CPUs than those.
  bool trims_cores_to_tasks = false;

  // When it sizes a job's first node, Slurm leaves each later node its least CPUs, not one core.
  bool holds_back_cpus_of_later_nodes = false;
  // Despite --overcommit, each task of a job that is bound to its GRES may get its --cpus-per-task.
  bool binding_outweighs_overcommit = false;
  // Bound to its --gpus, a job gets the CPUs of a task or more for each GPU that a node could give.
  bool binds_a_task_to_each_gpu = false;
  // A job that is bound to its GRES, or has CPUs per GPU, keeps on each node the cores of as many
  // tasks as the node could hold.
  bool keeps_cores_of_most_tasks = false;
  // Under keeps_cores_of_most_tasks, a node counts no more tasks than the job's --ntasks.
  bool most_tasks_are_the_jobs = false;

  // Each of these three requests pends for ever, although the hardware fits it.
  bool stalls_overcommit_with_cpus_per_task = false;
  bool stalls_more_cpus_than_gpus_bring = false;  // more CPUs than GPUs x --cpus-per-gpu
  // CR_Socket with --mem-per-cpu, on a node that lacks the memory for all its CPUs.
  bool stalls_sockets_short_of_memory = false;

  // The CPU count that is checked at submission includes --cpus-per-gpu.
  bool gpus_raise_estimate = false;
  // The memory that is checked at submission follows DefMemPerGPU.
  bool gpu_default_in_estimate = false;
  // For a job with --gpus on one node, Slurm adds up the GPUs of the nodes that it passes over. It
  // may then pick a node with too few and never start the job, or pass over DefMemPerGPU.
  bool adds_up_gpus_of_other_nodes = false;
  // For MaxMemPerNode, an exclusive job has the CPUs of the partition's largest node, not its
  // first.
  bool exclusive_memory_by_largest_node = false;
  // --mem-per-cpu over MaxMemPerCPU raises the job's CPU total, but not a given --cpus-per-task.
  bool memory_keeps_cpus_per_task = false;
  // When MaxMemPerCPU adds CPUs to a node, Slurm divides them among its tasks anew.
  bool memory_resets_task_size = false;
  // Under EnforcePartLimits=NO, a job over a partition's limits is still refused if no nodes fit
  // it.
  bool tests_nodes_despite_partition_limits = false;
  // An exception to that: a job that asks for more CPUs than the partition has is queued untested.
  bool queues_over_partition_cpus = false;
  // Another: a job over the partition's size, MinNodes or MaxNodes is queued
  // untested.
  bool queues_over_partition_node_limits = false;
  // select/linear lets a job in with options such as --gpus, and ignores them.
  bool linear_ignores_gres_options = false;
  // The QOS flag PartitionMinNodes keeps a job from being raised to the partition's MinNodes.
  bool qos_keeps_min_nodes_off = false;
  // Despite --ntasks-per-socket, a job's cores are spread over all sockets if it asks for GRES per
  // job or per task; and with the second flag, for any GRES.
  bool spreads_cores_for_job_gres = false, spreads_cores_for_any_gres = false;
  // In the test at submission, a node's specialised cores count against MaxCPUsPerNode.
  bool specialised_cpus_count_as_used = false;
  // Like --exclusive, --exclusive=user and =mcs rule out a node with more CPUs than MaxCPUsPerNode.
  bool owner_needs_all_cpus = false;
  // For MaxMemPerNode, a job with --core-spec no longer counts as exclusive.
  bool core_spec_passes_max_memory = false;
  // --partition= with no name stands for the default partition, and is no longer refused.
  bool empty_partition_is_default = false;
  // A feature count beside other features must be in brackets: [a*1&b*1], and not a*1&b*1.
  bool counts_need_brackets = false;
  // If no node is free, backfill starts a job with --nodes=0-4 on none, and slurmctld then crashes.
  bool starts_jobs_on_no_nodes = false;
};

}  // namespace sgate
