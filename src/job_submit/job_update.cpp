#include "job_submit/job_update.hpp"

#include "core/util/strings.hpp"
#include "job_submit/job_record.hpp"
#include "slurm/behaviour.hpp"
#include "slurm/job.hpp"

namespace sgate::controller {
namespace {

std::uint32_t as_field(Count count) {
  return static_cast<std::uint32_t>(std::min<Count>(count, NO_VAL - 1));
}

// A --tres-per-task may name CPUs alone.
bool has_gres(const job_desc_msg_t& job) {
  return slurm::given(job.ntasks_per_tres) ||
         std::ranges::any_of(
             std::array{job.tres_per_job, job.tres_per_node, job.tres_per_socket,
                        job.tres_per_task},
             [](const char* text) { return contains(slurm::as_text(text), "gres"); });
}

// A new node count brings a task for each node, or the job's --ntasks-per-node.
void derive_tasks(job_desc_msg_t& job, const job_desc_msg_t& update) {
  if (update.num_tasks != NO_VAL) job.bitflags |= JOB_NTASKS_SET;
  if (update.min_nodes >= NO_VAL) return;
  const bool has_one_node_count =
      job.max_nodes == job.min_nodes || job.max_nodes == 0 || job.max_nodes == NO_VAL;
  if (slurm::kUpdatedTasksSetCpus && update.num_tasks == NO_VAL && has_one_node_count &&
      job.ntasks_per_node != 0 && job.ntasks_per_node < NO_VAL16)
    job.num_tasks = as_field(multiply(job.min_nodes, job.ntasks_per_node));
  if (job.num_tasks != 0) job.num_tasks = std::max(job.num_tasks, job.min_nodes);
}

// Slurm takes the first of these that applies: more CPUs for a new node count, NumCPUs,
// MinCPUsNode on each node, and one CPU for each of a new number of tasks.
std::uint32_t derive_cpus(const job_desc_msg_t& job, const job_desc_msg_t& before,
                          const job_desc_msg_t& update) {
  const Count on_nodes = multiply(slurm::given(job.pn_min_cpus).value_or(1), job.min_nodes);
  if (update.min_nodes < NO_VAL) {
    const Count of_tasks = multiply(std::max(job.num_tasks, job.min_nodes),
                                    slurm::given(job.cpus_per_task).value_or(1));
    if (std::max(of_tasks, on_nodes) > job.min_cpus) return as_field(std::max(of_tasks, on_nodes));
  }
  if (update.min_cpus != NO_VAL) return update.min_cpus;
  if (update.pn_min_cpus != NO_VAL16 && update.pn_min_cpus != 0) return as_field(on_nodes);
  return slurm::kUpdatedTasksSetCpus && job.num_tasks != before.num_tasks ? job.num_tasks
                                                                          : job.min_cpus;
}

}  // namespace

std::size_t options_given(const job_desc_msg_t& update) {
  return ~slurm::read_request(update).omitted() |
         (update.min_nodes != NO_VAL ? bit_of(Required::Nodes) : 0);
}

std::optional<job_desc_msg_t> updated(job_desc_msg_t job, const job_desc_msg_t& update) {
  job_desc_msg_t unset;
  slurm_init_job_desc_msg(&unset);
  const job_desc_msg_t before = job;
  bool changed = false;
  for_each_field([&](auto field) {
    if (update.*field == unset.*field) return;
    job.*field = update.*field;
    changed = true;
  });
  // Slurm derives tasks and GPUs from this, and keeps no note of it; see needs_an_operator().
  if (slurm::given(update.ntasks_per_tres)) job.ntasks_per_tres = update.ntasks_per_tres;
  if (!changed && job.ntasks_per_tres == before.ntasks_per_tres) return std::nullopt;
  // Slurm moves a job to its new partition first, and may then deny the user a change of sharing.
  if (before.shared == JOB_SHARED_NONE) job.shared = JOB_SHARED_NONE;
  if (update.min_nodes == INFINITE) job.min_nodes = before.min_nodes;  // NumNodes=ALL
  derive_tasks(job, update);
  job.min_cpus = derive_cpus(job, before, update);
  // Slurm checks the GRES anew when they or the tasks change, and gives each task its CPUs.
  if (slurm::kTasksOfGresBringCpus && (job.num_tasks != before.num_tasks || has_gres(update)) &&
      has_gres(job))
    job.min_cpus =
        std::max(job.min_cpus,
                 as_field(multiply(job.num_tasks, slurm::given(job.cpus_per_task).value_or(1))));
  return job;
}

bool would_recount_tasks(const job_desc_msg_t& job, const job_desc_msg_t& update) {
  const std::uint16_t each = job.ntasks_per_node != 0 ? job.ntasks_per_node : job.ntasks_per_tres;
  // A job that an earlier update gave more tasks than its nodes hold can start only by the recount.
  const Count nodes = slurm::kSbatchCountsNodesOfTasks ? job.min_nodes : job.max_nodes;
  if (each == job.ntasks_per_node && nodes != 0 && job.num_tasks > multiply(nodes, each))
    return false;
  return slurm::kAnyUpdateRecountsTasks && update.num_tasks == NO_VAL &&
         update.min_nodes == NO_VAL && each != 0 && each < NO_VAL16 && job.num_tasks != 0 &&
         job.num_tasks != multiply(job.min_nodes, each);
}

bool needs_an_operator(const job_desc_msg_t& update, const job_record_t& job) {
  const auto& details = *job.details;
  const auto changes = [](std::uint16_t given, std::uint16_t present) {
    return given != NO_VAL16 && given != present;
  };
  const bool has_set_priority = job.direct_set_prio != 0 && job.priority != 0;
  const bool sets_priority =
      update.priority != 0 && update.priority < NO_VAL && update.priority != job.priority;
  return sets_priority || slurm::given(update.ntasks_per_tres) || update.shared != NO_VAL16 ||
         update.core_spec != NO_VAL16 || update.deadline != 0 ||
         (update.contiguous != NO_VAL16 && update.contiguous >= details.contiguous) ||
         changes(update.ntasks_per_node, details.ntasks_per_node) ||
         (details.mc_ptr != nullptr &&
          changes(update.ntasks_per_socket, details.mc_ptr->ntasks_per_socket)) ||
         (update.nice < NICE_OFFSET && update.nice != details.nice && !has_set_priority);
}

}  // namespace sgate::controller
