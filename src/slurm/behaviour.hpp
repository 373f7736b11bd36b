// The first Slurm release with each behaviour that sgate follows, and the commit of Slurm's that
// brought it, where that is known. A question mark follows a commit that is only the likely cause.
// core/model/slurm_behaviour.hpp describes those of kBehaviour.
#pragma once

#include "core/model/slurm_behaviour.hpp"
#include "slurm/api.hpp"

namespace sgate::slurm {

constexpr bool since(unsigned major, unsigned minor, unsigned micro = 0) {
  return SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, micro);
}

constexpr SlurmBehaviour kBehaviour{
    .skips_closed_partitions = since(23, 2),         // 85061a777b
    .reaches_max_job_count = since(25, 5, 3),        // b63d4ac6b8
    .qos_lists = since(24, 11),                      // ae61a7c88b
    .accounts_inherit_access = since(23, 2),         // 776edd8395
    .tries_partitions_apart = since(23, 11, 6),      // f25e28ba60
    .min_nodes_defaults_to_one = since(23, 2),       // 3147115bb6
    .refuses_fewer_tasks_than_nodes = since(26, 5),  // 985d6717c1
    .tasks_are_max_nodes = since(26, 5),             // 496893603b
    // It looks like a fault that Slurm will mend, so it is assumed only where it was seen.
    .ends_node_range_at_tasks = since(26, 5) && !since(26, 5, 4),  // 496893603b
    .zero_default_memory_inherits = since(25, 5),                  // 2d5d853549
    .holds_time_against_deadline = since(23, 2),                   // b4110ebe52
    .refuses_unknown_dependency = since(23, 2),                    // 296b68e0f1
    .licenses_only_on_leader = since(23, 2),                       // 2e538328a9
    .checks_components_alone = since(26, 5),                       // faacddcb1e
    .crashes_spreading_gres = since(24, 5) && !since(25, 5),       // 494ff1a752, 26a2f79565
    .spreads_past_max_nodes = since(25, 5),                        // 3882b360b8
    .segments_span_base_blocks = since(25, 11),                    // 34d48f3f2e
    .segments_take_required_nodes = since(25, 11),                 // 9df147bc4e
    .ignores_segment_above_job = since(26, 5),                     // fc76b8aed0
    .counts_gres_of_one_whole_node =
        since(23, 2, 4) && !since(23, 11, 5),                            // d62c31da95, 2138683e6e
    .cpus_follow_tasks = since(24, 11, 1),                               // dd07218fbb
    .fills_tasks_per_node = since(25, 11),                               // b1100f8b74
    .chooses_from_nodelist = since(23, 2),                               // bf70d9d986
    .forgets_exclude_with_nodelist = since(23, 2) && !since(23, 11, 6),  // 9105dc1f9e
    .more_nodes_than_tasks = since(22, 5, 9),                            // 3b8302ed63?
    .adds_nodes_for_gpus = since(24, 5) && !since(26, 5),                // f5c69b356f?
    .mincpus_counts_usable_threads = since(24, 11, 1),
    .cpus_beyond_those_of_gpus = since(23, 2),
    .tasks_keep_to_cpus_of_gpus = since(23, 11),     // 7e67f511fa, eb3da1b093
    .whole_nodes_count_gpus_asked = since(24, 5),    // c036a0998d?
    .linear_memory_follows_threads = since(23, 11),  // 8efed6ee4c
    .trims_cores_to_tasks = since(23, 2, 5),         // 8e5bc32269
    .holds_back_cpus_of_later_nodes = since(23, 11),
    .binding_outweighs_overcommit = since(23, 11),
    .binds_a_task_to_each_gpu = since(23, 2, 2) && !since(23, 11),  // 10322fa246?
    .keeps_cores_of_most_tasks = since(24, 11, 1),                  // 4decfde744
    .most_tasks_are_the_jobs = since(25, 11),                       // 5ad7699067
    .stalls_overcommit_with_cpus_per_task = since(24, 11, 1),       // dd07218fbb
    .stalls_more_cpus_than_gpus_bring = since(23, 2),
    .stalls_sockets_short_of_memory = since(23, 2),
    .gpus_raise_estimate = since(24, 5),                                 // eeb557761e
    .gpu_default_in_estimate = since(25, 5),                             // 4145cc3183
    .adds_up_gpus_of_other_nodes = since(26, 5),                         // 295100b5f6?
    .exclusive_memory_by_largest_node = since(24, 11),                   // 977c78f476
    .memory_keeps_cpus_per_task = since(24, 5, 2) && !since(24, 11, 1),  // e7f4ce2fdb, 1fe40cd63a
    .memory_resets_task_size = since(24, 11, 4),                         // 7abc03ec6c
    .tests_nodes_despite_partition_limits = since(24, 11),               // 2b290d05f7
    .queues_over_partition_cpus =
        (since(24, 11, 6) && !since(25, 5)) || since(25, 5, 1),      // 2030529574
    .queues_over_partition_node_limits = since(25, 11, 2),           // a6b55a8113
    .linear_ignores_gres_options = since(23, 11) && !since(24, 11),  // e18ac697d9, b447392ecb
    .qos_keeps_min_nodes_off = since(26, 5),                         // b893c211b4
    .spreads_cores_for_job_gres = since(23, 2),
    .spreads_cores_for_any_gres = since(25, 11),  // 5ad7699067?
    .specialised_cpus_count_as_used =
        since(24, 11, 1) && !since(25, 5, 3),  // 690d9e5f1c, 2dce2cc18e
    .owner_needs_all_cpus = !since(24, 5),     // 0812721655
    .core_spec_passes_max_memory = since(23, 11),
    .empty_partition_is_default = since(25, 11),
    .counts_need_brackets = since(23, 2),
    .starts_jobs_on_no_nodes = !since(26, 5),
};

// The rest concern how settings and a job's fields are read, which the core does not see.

// SchedulerParameters has ignore_constraint_validation.
constexpr bool kHasIgnoreConstraintValidation = since(24, 11);  // e7949f6317
// Before, MaxCPUsPerSocket only kept a job off the sockets of which the partition used that much.
constexpr bool kMaxCpusPerSocketHoldsWhenIdle = since(24, 11, 1);  // 527c676c41
// Slurm spells a GPU gres/gpu. Before, it took `TresPerJob=gres/gpu:1` and gave the job no GPU.
constexpr bool kGresHasSlash = since(23, 11);  // 53ec8d6697
// A job from slurmrestd or libslurm that names no CPU count gets the CPUs of its tasks.
constexpr bool kMissingCpusFollowTasks = since(23, 2, 1);  // f36e6c2ff6
// One that names no tasks gets those of its ntasks_per_tres or ntasks_per_node, even without nodes.
constexpr bool kMissingTasksFollowOneNode = since(23, 2);
// Tasks that follow from GPU options, or that an update gives a job with GRES, bring their CPUs.
constexpr bool kTasksOfGresBringCpus = since(25, 5);  // c3307bb1c6
// sbatch sends the nodes that --ntasks and --ntasks-per-node need as the lowest node count.
constexpr bool kSbatchCountsNodesOfTasks = since(23, 11, 2);  // 581408e91a
// The queue shows Slurm's estimate of a job's nodes as the top of its node range.
constexpr bool kShowsEstimateAsMaxNodes = since(23, 11) && !since(26, 5);  // 74cdfe1784
// An update of the tasks sets the CPUs, and one of the nodes keeps the tasks per node.
constexpr bool kUpdatedTasksSetCpus = since(23, 2);  // 5446431ef4, debd7c076a
// An update of the GRES adds to those of the job, and only an empty one takes them away.
constexpr bool kUpdateAddsToGres = !since(23, 2);
// A job with --cpus-per-gpu never starts once an update has lowered that, or its GPUs.
constexpr bool kUpdateKeepsCpusOfGpus = since(24, 11);
// Any update can set a job's tasks to its nodes x --ntasks-per-node.
constexpr bool kAnyUpdateRecountsTasks = since(23, 2) && !since(25, 11);  // 35cc9135c4
// An update of the QOS that names no time sets the time limit to the MaxWall of that QOS.
constexpr bool kQosUpdateSetsTime =
    (since(25, 5, 6) && !since(25, 11)) ||
    (since(25, 11, 1) && !since(25, 11, 5));  // 93cf06a373, 72768616dc

}  // namespace sgate::slurm
