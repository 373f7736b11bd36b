// The one table of what sgate models. tests/cluster/test_coverage.py holds it against the headers
// of the Slurm that it is built for, and fails for a field or flag that is missing here.
#include "slurm/coverage.hpp"

#include <array>

namespace sgate::slurm {
namespace {

constexpr Beyond kModelled = Beyond::Nothing;
constexpr Beyond kIrrelevant =
    Beyond::Nothing;  // to what a job gets, and whether it can ever start
constexpr Beyond kLimitsPlacement = Beyond::Placement;
constexpr Beyond kLeftToSlurm = Beyond::Verdict;

using Job = job_desc_msg_t;

struct Fields {
  std::string_view names;
  Beyond beyond;
  bool (*is_given)(const Job&) = nullptr;  // needed only beyond the model
};

bool is_set(const char* text) { return !as_text(text).empty(); }
bool is_set(std::uint16_t value) { return value != 0 && value < NO_VAL16; }
bool is_set(std::uint32_t value) { return value != 0 && value < NO_VAL; }

template <auto... kFields>
bool any_given(const Job& job) {
  return (is_set(job.*kFields) || ...);
}

// clang-format off
constexpr auto kFields = std::to_array<Fields>({
    {"account admin_comment alloc_sid argc argv array_inx batch_features bitflags core_spec "
     "cpu_bind_type cpus_per_task cpus_per_tres crontab_entry deadline env_size environment "
     "exc_nodes features group_id het_job_offset job_id licenses max_nodes mem_per_tres min_cpus "
     "min_nodes ntasks_per_core ntasks_per_node ntasks_per_socket ntasks_per_tres num_tasks "
     "overcommit partition plane_size pn_min_cpus pn_min_memory pn_min_tmp_disk prefer "
     "priority qos reboot req_nodes reservation script shared sockets_per_node "
     "cores_per_socket threads_per_core spank_job_env spank_job_env_size step_id submit_line "
     "task_dist time_limit time_min tres_per_job tres_per_node tres_per_socket tres_per_task "
     "immediate user_id work_dir",
     kModelled},
    {"acctg_freq alloc_node alloc_resp_port alloc_tls_cert begin_time burst_buffer "
     "cluster_features clusters comment container container_id container_type cpu_bind "
     "cpu_freq_gov cpu_freq_max cpu_freq_min delay_boot dependency end_time env_hash "
     "fed_siblings_active fed_siblings_viable id job_id_str kill_on_node_fail "
     "mail_type mail_user mcs_label mem_bind mem_bind_type mem_update_delay mem_update_margin "
     "name nice oom_kill_step open_mode origin_cluster other_port power_flags profile "
     "req_context requeue resp_host restart_cnt resv_port_cnt script_buf script_hash "
     "select_jobinfo selinux_context site_factor std_err std_in std_out tres_bind tres_freq "
     "wait4switch wait_all_nodes warn_flags warn_signal warn_time wckey x11 x11_magic_cookie "
     "x11_target x11_target_port",
     kIrrelevant},
    // slurmctld fills these in after the hook.
    {"array_bitmap licenses_tot tres_req_cnt", kIrrelevant},
    // --switches only delays a job, by max_switch_wait at most.
    {"req_switch", kIrrelevant},
    // The model has these in part; see Request::limits_placement().
    {"contiguous job_size_str segment_size", kModelled},
    {"extra network", kLimitsPlacement, any_given<&Job::extra, &Job::network>},
    {"boards_per_node max_cpus ntasks_per_board sockets_per_board", kLimitsPlacement,
     any_given<&Job::boards_per_node, &Job::max_cpus, &Job::ntasks_per_board,
               &Job::sockets_per_board>},
});

// Flags are given by the position of their bit, since most releases lack some of the names. A name
// is without the start that its kind shares, such as QOS_FLAG_. A few bits have had two meanings.
struct Flag {
  std::string_view name;
  unsigned bit;
  Beyond beyond;
};

constexpr auto kJobFlags = std::to_array<Flag>({
    {"KILL_INV_DEP", 0, kIrrelevant},
    {"NO_KILL_INV_DEP", 1, kIrrelevant},
    {"HAS_STATE_DIR", 2, kIrrelevant},
    {"BACKFILL_TEST", 3, kIrrelevant},
    {"GRES_ENFORCE_BIND", 4, kModelled},
    {"TEST_NOW_ONLY", 5, kIrrelevant},
    {"JOB_SEND_ENV", 6, kIrrelevant},
    {"GRACE_PREEMPT", 7, kIrrelevant},
    {"SPREAD_JOB", 8, kModelled},
    {"USE_MIN_NODES", 9, kModelled},
    {"JOB_KILL_HURRY", 10, kIrrelevant},
    {"TRES_STR_CALC", 11, kIrrelevant},
    {"SIB_JOB_FLUSH", 12, kIrrelevant},
    {"HET_JOB_FLAG", 13, kIrrelevant},
    {"JOB_NTASKS_SET", 14, kModelled},
    {"JOB_CPUS_SET", 15, kModelled},
    {"BF_WHOLE_NODE_TEST", 16, kIrrelevant},
    {"TOP_PRIO_TMP", 17, kIrrelevant},
    {"JOB_ACCRUE_OVER", 18, kIrrelevant},
    {"GRES_DISABLE_BIND", 19, kModelled},
    {"JOB_WAS_RUNNING", 20, kIrrelevant},
    {"RESET_ACCRUE_TIME", 21, kIrrelevant},
    {"CRON_JOB", 22, kModelled},
    {"JOB_MEM_SET", 23, kModelled},
    {"JOB_RESIZED", 24, kIrrelevant},
    {"EXTERNAL_JOB", 24, kLeftToSlurm},
    {"USE_DEFAULT_ACCT", 25, kIrrelevant},
    {"USE_DEFAULT_PART", 26, kIrrelevant},
    {"USE_DEFAULT_QOS", 27, kIrrelevant},
    {"USE_DEFAULT_WCKEY", 28, kIrrelevant},
    {"JOB_DEPENDENT", 29, kIrrelevant},
    {"JOB_MAGNETIC", 30, kIrrelevant},
    {"JOB_PART_ASSIGNED", 31, kIrrelevant},
    {"BACKFILL_SCHED", 32, kIrrelevant},
    {"BACKFILL_LAST", 33, kIrrelevant},
    {"TASKS_CHANGED", 34, kIrrelevant},
    {"JOB_SEND_SCRIPT", 35, kIrrelevant},
    {"RESET_LIC_TASK", 36, kIrrelevant},
    {"RESET_LIC_JOB", 37, kIrrelevant},
    {"GRES_ONE_TASK_PER_SHARING", 38, kLimitsPlacement},
    {"GRES_MULT_TASKS_PER_SHARING", 39, kIrrelevant},
    {"GRES_ALLOW_TASK_SHARING", 40, kIrrelevant},
    {"STEPMGR_ENABLED", 41, kIrrelevant},
    {"HETJOB_PURGE", 42, kIrrelevant},
    {"SPREAD_SEGMENTS", 43, kLimitsPlacement},
    {"CONSOLIDATE_SEGMENTS", 44, kLimitsPlacement},
    {"EXPEDITED_REQUEUE", 45, kIrrelevant},
    {"NEED_MORE_FEATURES", 46, kIrrelevant},
    {"JOB_IMPLICIT_MAX_NODES", 47, kModelled},
    {"BF_CURRENT_JOB_NOT_UPDATED", 51, kIrrelevant},
});

constexpr auto kSelectFlags = std::to_array<Flag>({
    {"CPU", 0, kModelled},
    {"SOCKET", 1, kModelled},
    {"CORE", 2, kModelled},
    {"BOARD", 3, kLeftToSlurm},
    {"MEMORY", 4, kModelled},
    {"OTHER_CONS_RES", 5, kIrrelevant},
    {"LINEAR", 5, kModelled},
    {"ENFORCE_BINDING_GRES", 6, kLimitsPlacement},
    {"ONE_TASK_PER_SHARING_GRES", 7, kLimitsPlacement},
    {"ONE_TASK_PER_CORE", 8, kModelled},
    {"PACK_NODES", 9, kIrrelevant},
    {"LL_SHARED_GRES", 10, kIrrelevant},
    {"OTHER_CONS_TRES", 11, kIrrelevant},
    {"NO_DIST_TOPO_BLOCK", 11, kIrrelevant},
    {"CORE_DEFAULT_DIST_BLOCK", 12, kModelled},
    {"LLN", 14, kModelled},
    {"LINEAR", 15, kModelled},
    {"MULTIPLE_SHARING_GRES_PJ", 15, kIrrelevant},
});

constexpr auto kPriorityFlags = std::to_array<Flag>({
    {"ACCRUE_ALWAYS", 0, kIrrelevant},
    {"MAX_TRES", 1, kModelled},
    {"SIZE_RELATIVE", 2, kIrrelevant},
    {"DEPTH_OBLIVIOUS", 3, kIrrelevant},
    {"CALCULATE_RUNNING", 4, kIrrelevant},
    {"FAIR_TREE", 5, kIrrelevant},
    {"INCR_ONLY", 6, kIrrelevant},
    {"NO_NORMAL_ASSOC", 7, kIrrelevant},
    {"NO_NORMAL_PART", 8, kIrrelevant},
    {"NO_NORMAL_QOS", 9, kIrrelevant},
    {"NO_NORMAL_TRES", 10, kIrrelevant},
    {"MAX_TRES_GRES", 11, kModelled},
});

constexpr auto kQosFlags = std::to_array<Flag>({
    {"PART_MIN_NODE", 0, kModelled},
    {"PART_MAX_NODE", 1, kModelled},
    {"PART_TIME_LIMIT", 2, kModelled},
    {"ENFORCE_USAGE_THRES", 3, kIrrelevant},
    {"NO_RESERVE", 4, kModelled},
    {"REQ_RESV", 5, kModelled},
    {"DENY_LIMIT", 6, kModelled},
    {"OVER_PART_QOS", 7, kModelled},
    {"NO_DECAY", 8, kIrrelevant},
    {"USAGE_FACTOR_SAFE", 9, kModelled},
    {"RELATIVE", 10, kModelled},
    {"RELATIVE_SET", 11, kModelled},
    {"PART_QOS", 12, kIrrelevant},
    {"DELETED", 13, kIrrelevant},
    {"NOTSET", 28, kIrrelevant},
    {"ADD", 29, kIrrelevant},
    {"REMOVE", 30, kIrrelevant},
});

constexpr auto kPartitionFlags = std::to_array<Flag>({
    {"DEFAULT", 0, kModelled},
    {"HIDDEN", 1, kModelled},
    {"NO_ROOT", 2, kIrrelevant},
    {"ROOT_ONLY", 3, kModelled},
    {"REQ_RESV", 4, kModelled},
    {"LLN", 5, kModelled},
    {"EXCLUSIVE_USER", 6, kIrrelevant},
    {"PDOI", 7, kIrrelevant},
    {"DEFAULT_CLR", 8, kIrrelevant},
    {"HIDDEN_CLR", 9, kIrrelevant},
    {"NO_ROOT_CLR", 10, kIrrelevant},
    {"ROOT_ONLY_CLR", 11, kIrrelevant},
    {"REQ_RESV_CLR", 12, kIrrelevant},
    {"LLN_CLR", 13, kIrrelevant},
    {"EXC_USER_CLR", 14, kIrrelevant},
    {"PDOI_CLR", 15, kIrrelevant},
    {"EXCLUSIVE_TOPO", 16, kIrrelevant},
    {"EXC_TOPO_CLR", 17, kIrrelevant},
    {"SCHED_FAILED", 18, kIrrelevant},
    {"SCHED_CLEARED", 19, kIrrelevant},
});

constexpr auto kGresFlags = std::to_array<Flag>({
    {"HAS_MULT", 0, kIrrelevant},
    {"HAS_FILE", 1, kIrrelevant},
    {"HAS_TYPE", 2, kModelled},
    {"COUNT_ONLY", 3, kIrrelevant},
    {"LOADED", 4, kIrrelevant},
    {"ENV_NVML", 5, kIrrelevant},
    {"ENV_RSMI", 6, kIrrelevant},
    {"ENV_OPENCL", 7, kIrrelevant},
    {"ENV_DEF", 8, kIrrelevant},
    {"SHARED", 9, kModelled},
    {"ONE_SHARING", 10, kIrrelevant},
    {"ENV_ONEAPI", 11, kIrrelevant},
    {"EXPLICIT", 12, kModelled},
    {"FROM_STATE", 13, kIrrelevant},
    {"GLOBAL_INDEX", 14, kIrrelevant},
    {"UUID", 14, kIrrelevant},
    {"AUTODETECT", 15, kIrrelevant},
    {"UPDATE_CONFIG", 16, kIrrelevant},
    {"MIG", 17, kIrrelevant},
});
// clang-format on

// The flags of one table as masks, so that a submission costs no walk over it.
struct Masks {
  std::uint64_t known = 0, placement = 0, verdict = 0;
};

constexpr Masks masks_of(const auto& table) {
  Masks masks;
  for (const Flag& flag : table) {
    const std::uint64_t bit = std::uint64_t{1} << flag.bit;
    masks.known |= bit;
    if (flag.beyond == Beyond::Placement) masks.placement |= bit;
    if (flag.beyond == Beyond::Verdict) masks.verdict |= bit;
  }
  return masks;
}

// By FlagsOf.
constexpr std::array kMasks{masks_of(kJobFlags),       masks_of(kSelectFlags),
                            masks_of(kPriorityFlags),  masks_of(kQosFlags),
                            masks_of(kPartitionFlags), masks_of(kGresFlags)};

}  // namespace

Beyond beyond_model(FlagsOf owner, std::uint64_t flags) {
  const Masks& masks = kMasks.at(static_cast<std::size_t>(owner));
  if ((flags & (masks.verdict | ~masks.known)) != 0) return Beyond::Verdict;
  return (flags & masks.placement) != 0 ? Beyond::Placement : Beyond::Nothing;
}

Beyond beyond_model(const job_desc_msg_t& job) {
  Beyond beyond = beyond_model(FlagsOf::Job, job.bitflags);
  for (const Fields& fields : kFields) {
    if (fields.beyond > beyond && fields.is_given(job)) beyond = fields.beyond;
  }
  return beyond;
}

}  // namespace sgate::slurm
