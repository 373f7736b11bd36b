#include "job_submit/job_record.hpp"

#include <xxhash.h>

#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "slurm/job.hpp"

namespace sgate::controller {

job_desc_msg_t describe(const job_record_t& job) {
  const auto& details = *job.details;
  job_desc_msg_t desc;
  slurm_init_job_desc_msg(&desc);
  slurm::copy_common_fields(desc, job);
  slurm::copy_details(desc, details);
  if (details.mc_ptr != nullptr) {
    slurm::copy_layout(desc, *details.mc_ptr);
    desc.plane_size = details.mc_ptr->plane_size;
  }
  desc.qos = requested_qos(job);
  desc.bitflags = job.bit_flags;
  desc.min_nodes = details.min_nodes;
  desc.num_tasks = details.num_tasks;
  desc.overcommit = details.overcommit;
  desc.task_dist = details.task_dist;
  slurm::drop_implicit_max_nodes(desc);
  // In older releases the value for --exclusive=mcs has the bit of --exclusive too.
  if ((details.whole_node & WHOLE_NODE_REQUIRED) != 0 && details.whole_node != WHOLE_NODE_MCS)
    desc.shared = JOB_SHARED_NONE;

  // The orig_ fields hold the request from before Slurm adjusted it to MaxMemPerCPU.
  desc.min_cpus = details.orig_min_cpus;
  desc.max_cpus = details.orig_max_cpus;
  desc.cpus_per_task = details.orig_cpus_per_task;
  desc.pn_min_cpus = static_cast<std::uint16_t>(details.orig_pn_min_cpus);
  if ((job.bit_flags & JOB_MEM_SET) != 0) desc.pn_min_memory = details.orig_pn_min_memory;
  return desc;
}

Request queued_request(const job_desc_msg_t& description, const job_record_t& job) {
  Request request = slurm::read_request(description);
  request.queued_in = slurm::as_text(job.partition);
  request.submitted = job.details->submit_time;
  request.interactive = job.batch_flag == 0;
  request.defaulted = parse_count(spank_variable(job, kOmittedVariable).value_or("")).value_or(0);
  return request;
}

std::uint64_t digest_of(const job_desc_msg_t& job) {
  constexpr std::uint64_t kSizeFlags = USE_MIN_NODES | SPREAD_JOB | GRES_ENFORCE_BIND;
  std::uint64_t digest = 0;
  const auto take = [&]<class Value>(Value value) {
    if constexpr (std::is_pointer_v<Value>) {
      const std::string_view text = slurm::as_text(value);
      digest = XXH3_64bits_withSeed(text.data(), text.size(), digest + 1);
    } else {
      digest = XXH3_64bits_withSeed(&value, sizeof value, digest);
    }
  };
  for_each_field([&](auto field) { take(job.*field); });
  for (const Count value :
       std::initializer_list<Count>{job.bitflags & kSizeFlags, job.overcommit, job.task_dist,
                                    job.ntasks_per_core, job.ntasks_per_tres, job.plane_size})
    take(value);
  return digest;
}

std::optional<std::string_view> spank_variable(const job_record_t& job, std::string_view name) {
  for (std::uint32_t i = 0; i < job.spank_job_env_size; ++i) {
    const std::string_view variable = slurm::as_text(job.spank_job_env[i]);
    if (variable.starts_with(name) && variable.substr(name.size()).starts_with('='))
      return variable.substr(name.size() + 1);
  }
  return std::nullopt;
}

bool has_time_from_limits(const job_record_t& job) { return job.limit_set.time == 1; }

std::uint32_t pending_tasks(const job_record_t& job) {
  return job.array_recs != nullptr && IS_JOB_PENDING((&job))
             ? std::max(job.array_recs->task_cnt, 1U)
             : 1;
}

bool has_exemption(const job_record_t& job) {
  const acct_policy_limit_set_t& set = job.limit_set;
  return set.time == ADMIN_SET_LIMIT || set.qos == ADMIN_SET_LIMIT ||
         (set.tres != nullptr &&
          std::count(set.tres, set.tres + slurmctld_tres_cnt, ADMIN_SET_LIMIT) > 0);
}

}  // namespace sgate::controller
