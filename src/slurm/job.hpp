// Slurm's job descriptions as core requests, and core errors as Slurm's.
#pragma once

#include "core/model/finding.hpp"
#include "core/model/request.hpp"
#include "slurm/api.hpp"

namespace sgate::slurm {

// Slurm takes 0, NO_VAL and INFINITE alike as "not set" in these fields.
inline std::optional<Count> given(std::uint16_t value) {
  if (value == 0 || value >= NO_VAL16) return std::nullopt;
  return value;
}

inline std::optional<Count> given(std::uint32_t value) {
  if (value == 0 || value >= NO_VAL) return std::nullopt;
  return value;
}

// The controller's job record and the public one spell these groups of fields alike.
template <class Job>
void copy_common_fields(job_desc_msg_t& desc, const Job& job) {
  desc.user_id = job.user_id;
  desc.group_id = job.group_id;
  desc.name = job.name;
  desc.account = job.account;
  desc.partition = job.partition;
  desc.reservation = job.resv_name;
  desc.licenses = job.licenses;
  desc.time_limit = job.time_limit;
  desc.time_min = job.time_min;
  desc.deadline = job.deadline;
  desc.req_switch = job.req_switch;
  desc.tres_per_job = job.tres_per_job;
  desc.tres_per_node = job.tres_per_node;
  desc.tres_per_socket = job.tres_per_socket;
  desc.tres_per_task = job.tres_per_task;
  desc.cpus_per_tres = job.cpus_per_tres;
  desc.mem_per_tres = job.mem_per_tres;
}

template <class Details>
void copy_details(job_desc_msg_t& desc, const Details& details) {
  desc.features = details.features;
  desc.prefer = details.prefer;
  desc.req_nodes = details.req_nodes;
  desc.exc_nodes = details.exc_nodes;
  desc.max_nodes = details.max_nodes;
  desc.pn_min_tmp_disk = details.pn_min_tmp_disk;
  desc.ntasks_per_node = details.ntasks_per_node;
  desc.ntasks_per_tres = details.ntasks_per_tres;
  desc.core_spec = details.core_spec;
  desc.contiguous = details.contiguous;
}

template <class Layout>
void copy_layout(job_desc_msg_t& desc, const Layout& layout) {
  desc.sockets_per_node = layout.sockets_per_node;
  desc.cores_per_socket = layout.cores_per_socket;
  desc.threads_per_core = layout.threads_per_core;
  desc.ntasks_per_socket = layout.ntasks_per_socket;
  desc.ntasks_per_core = layout.ntasks_per_core;
}

// From 26.05, Slurm gives a queued job its task count as max_nodes. That is no range of the user's.
void drop_implicit_max_nodes(job_desc_msg_t& queued);

// The request points into the description's strings.
Request read_request(const job_desc_msg_t& job);

// As near to what was submitted as a queued job's public record allows.
Request read_request(const slurm_job_info_t& job);

int error_number(ErrorCode code);

}  // namespace sgate::slurm
