// A queued job, put back into the form in which it was submitted.
#pragma once

#include "core/model/request.hpp"
#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

// Calls `visit` for each field that an update can change and that bears on a limit or a rule.
template <class Visit>
void for_each_field(Visit visit) {
  using Desc = job_desc_msg_t;
  std::apply(
      [&](auto... fields) { (visit(fields), ...); },
      std::tuple(&Desc::account, &Desc::partition, &Desc::qos, &Desc::reservation, &Desc::features,
                 &Desc::prefer, &Desc::req_nodes, &Desc::exc_nodes, &Desc::licenses,
                 &Desc::time_limit, &Desc::time_min, &Desc::begin_time, &Desc::min_cpus,
                 &Desc::max_cpus, &Desc::cpus_per_task, &Desc::pn_min_cpus, &Desc::pn_min_memory,
                 &Desc::pn_min_tmp_disk, &Desc::min_nodes, &Desc::max_nodes, &Desc::num_tasks,
                 &Desc::ntasks_per_node, &Desc::ntasks_per_socket, &Desc::shared, &Desc::core_spec,
                 &Desc::sockets_per_node, &Desc::cores_per_socket, &Desc::threads_per_core,
                 &Desc::tres_per_job, &Desc::tres_per_node, &Desc::tres_per_socket,
                 &Desc::tres_per_task, &Desc::cpus_per_tres, &Desc::mem_per_tres, &Desc::contiguous,
                 &Desc::req_switch));
#if SGATE_SLURM_AT_LEAST(23, 2)
  visit(&Desc::job_size_str);
#endif
}

// The description borrows the record's strings. The job must have details.
job_desc_msg_t describe(const job_record_t& job);

// The request of a description of that job, with what only its record knows.
Request queued_request(const job_desc_msg_t& description, const job_record_t& job);

// Equal for descriptions that come to the same request.
std::uint64_t digest_of(const job_desc_msg_t& job);

// One of the gate's marks in the job's SPANK environment.
std::optional<std::string_view> spank_variable(const job_record_t& job, std::string_view name);

// Whether Slurm, not the user, chose the job's time limit from a MaxWall.
bool has_time_from_limits(const job_record_t& job);

// How many jobs the record stands for.
std::uint32_t pending_tasks(const job_record_t& job);

// Whether an operator has exempted the job from some limit.
bool has_exemption(const job_record_t& job);

}  // namespace sgate::controller
