#include "job_submit/job_record.hpp"

namespace sgate::controller {

job_desc_msg_t describe(const job_record_t& job) {
  const auto& details = *job.details;
  job_desc_msg_t desc;
  slurm_init_job_desc_msg(&desc);
  desc.user_id = job.user_id;
  desc.group_id = job.group_id;
  desc.account = job.account;
  desc.partition = job.partition;
  desc.qos = requested_qos(job);
  desc.reservation = job.resv_name;
  desc.features = details.features;
  desc.prefer = details.prefer;
  desc.req_nodes = details.req_nodes;
  desc.exc_nodes = details.exc_nodes;
  desc.licenses = job.licenses;
  desc.bitflags = job.bit_flags;
  desc.time_limit = job.time_limit;
  desc.time_min = job.time_min;
  desc.deadline = job.deadline;

  // The orig_ fields are from before MaxMemPerCPU had its say.
  desc.min_cpus = details.orig_min_cpus;
  desc.cpus_per_task = details.orig_cpus_per_task;
  desc.pn_min_cpus = static_cast<std::uint16_t>(details.orig_pn_min_cpus);
  if ((job.bit_flags & JOB_MEM_SET) != 0) desc.pn_min_memory = details.orig_pn_min_memory;
  desc.pn_min_tmp_disk = details.pn_min_tmp_disk;
  desc.min_nodes = details.min_nodes;
  desc.max_nodes = details.max_nodes;
  desc.num_tasks = details.num_tasks;
  desc.ntasks_per_node = details.ntasks_per_node;
  desc.ntasks_per_tres = details.ntasks_per_tres;
  desc.overcommit = details.overcommit;
  desc.core_spec = details.core_spec;
  desc.task_dist = details.task_dist;
  if (details.whole_node == WHOLE_NODE_REQUIRED) desc.shared = JOB_SHARED_NONE;
  if (const auto* const layout = details.mc_ptr) {
    desc.sockets_per_node = layout->sockets_per_node;
    desc.cores_per_socket = layout->cores_per_socket;
    desc.threads_per_core = layout->threads_per_core;
    desc.ntasks_per_socket = layout->ntasks_per_socket;
    desc.ntasks_per_core = layout->ntasks_per_core;
  }
  desc.tres_per_job = job.tres_per_job;
  desc.tres_per_node = job.tres_per_node;
  desc.tres_per_socket = job.tres_per_socket;
  desc.tres_per_task = job.tres_per_task;
  desc.cpus_per_tres = job.cpus_per_tres;
  desc.mem_per_tres = job.mem_per_tres;
  return desc;
}

std::optional<job_desc_msg_t> updated(job_desc_msg_t job, const job_desc_msg_t& update) {
  using Desc = job_desc_msg_t;
  Desc unset;
  slurm_init_job_desc_msg(&unset);
  bool changed = false;
  const auto take = [&](auto... fields) {
    const auto take_one = [&](auto field) {
      if (update.*field == unset.*field) return;
      job.*field = update.*field;
      changed = true;
    };
    (take_one(fields), ...);
  };
  take(&Desc::account, &Desc::partition, &Desc::qos, &Desc::reservation, &Desc::features,
       &Desc::prefer, &Desc::req_nodes, &Desc::exc_nodes, &Desc::licenses, &Desc::time_limit,
       &Desc::time_min, &Desc::min_cpus, &Desc::cpus_per_task, &Desc::pn_min_cpus,
       &Desc::pn_min_memory, &Desc::pn_min_tmp_disk, &Desc::min_nodes, &Desc::max_nodes,
       &Desc::num_tasks, &Desc::ntasks_per_node, &Desc::ntasks_per_socket, &Desc::shared,
       &Desc::core_spec, &Desc::sockets_per_node, &Desc::cores_per_socket, &Desc::threads_per_core,
       &Desc::tres_per_job, &Desc::tres_per_node, &Desc::tres_per_socket, &Desc::tres_per_task,
       &Desc::cpus_per_tres, &Desc::mem_per_tres);
  if (!changed) return std::nullopt;

  // More nodes bring a task each; more tasks alone bring no CPUs.
  if (update.min_nodes < NO_VAL) {
    if (job.num_tasks != 0) job.num_tasks = std::max(job.num_tasks, update.min_nodes);
    const Count per_task = job.cpus_per_task < NO_VAL16 ? job.cpus_per_task : 1;
    const Count cpus = multiply(std::max(job.num_tasks, update.min_nodes), per_task);
    job.min_cpus = static_cast<std::uint32_t>(
        std::clamp<Count>(cpus, std::min(job.min_cpus, NO_VAL - 1), NO_VAL - 1));
  }
  return job;
}

bool has_exemption(const job_record_t& job) {
  const acct_policy_limit_set_t& set = job.limit_set;
  return set.time == ADMIN_SET_LIMIT || set.qos == ADMIN_SET_LIMIT ||
         (set.tres != nullptr &&
          std::count(set.tres, set.tres + slurmctld_tres_cnt, ADMIN_SET_LIMIT) > 0);
}

}  // namespace sgate::controller
