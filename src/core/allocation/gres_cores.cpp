#include "core/allocation/gres_cores.hpp"

namespace sgate {
namespace {

bool names_a_node_for_each_task(const PartitionRequest& job) {
  const Request& request = job.request;
  return request.tasks && request.tasks == job.size.min_nodes && request.tasks == request.max_nodes;
}

// A GRES without Cores= in gres.conf counts as being on every socket.
Count sockets_with_gres(const PartitionRequest& job, const NodeKind& kind) {
  const Request& request = job.request;
  if (kind.most_cores_of_a_gpu == 0 || kind.most_cores_of_a_gpu > kind.cores_per_socket)
    return kind.sockets;
  const Count tasks = request.tasks_per_node.value_or(request.tasks.value_or(kind.sockets));
  Count sockets = 0;
  for (const GresRequest& gres : request.gres) {
    const bool is_shared = is_shared_gres(gres.name);
    if (gres.per_socket > 0 || !(gres.is_gpu() || is_shared)) return kind.sockets;
    const bool of_one_gpu = is_shared && !job.cluster.shares_span_gpus && gres.per_node > 0;
    sockets = add(
        sockets,
        of_one_gpu ? 1 : std::max({gres.per_node, gres.per_job, multiply(gres.per_task, tasks)}));
  }
  return std::min(sockets, kind.sockets);
}

// Whether a job that is bound to its GRES gets a core on each of their sockets, even for one task.
// Older releases do that only where its tasks cannot take all the free cores of a node, as with -n1
// or with tasks of several cores. The gate may itself hold the job to one node.
bool gets_a_core_of_each_socket(const PartitionRequest& job, const NodeFit& fit, Count nodes) {
  const Request& request = job.request;
  return job.cluster.behaviour.keeps_cores_of_most_tasks || job.size.cpus_per_task > fit.threads ||
         request.tasks_per_node || request.tasks_per_gpu ||
         names_tasks_of_cores_or_sockets(request, job.size) || job.has_gres_per_task() ||
         request.has_gres_per_socket() || request.sockets_per_node > Count{1} ||
         !request.queued_in.empty() ||
         (request.tasks && (nodes == 1 || *request.tasks <= job.size.min_nodes));
}

Count most_tasks(const PartitionRequest& job, const NodeFit& fit) {
  const Request& request = job.request;
  Count tasks = divide(fit.capacity, job.size.cpus_per_task);
  if (job.cluster.behaviour.most_tasks_are_the_jobs)
    tasks = std::min(tasks, request.tasks.value_or(tasks));
  for (const GresRequest& gres : request.gres) {
    if (gres.per_task > 0)
      tasks = std::min(tasks, divide(gres_capacity(job, fit, gres), gres.per_task));
    if (gres.is_gpu() && request.tasks_per_gpu) {
      const Count of_node = gres_on_node(*fit.kind, gres.name, gres.type);
      tasks = std::min(tasks, multiply(of_node, *request.tasks_per_gpu));
    }
  }
  return tasks;
}

// Slurm sizes a node before it knows how many of the job's --gpus will be there.
Count cpus_of_most_gpus(const PartitionRequest& job, const NodeFit& fit, Count nodes) {
  Count cpus = 0;
  for (const GresRequest& gres : job.request.gres) {
    if (!gres.is_gpu()) continue;
    const Count has = gres_on_node(*fit.kind, gres.name, gres.type);
    // No GPU is kept back for a node that only the job's tasks will turn out to need.
    const bool tasks_add_nodes = job.size.cpus > multiply(gres.per_job, job.size.cpus_per_gpu);
    const Count foreseen = tasks_add_nodes ? std::min(nodes, job.size.min_nodes) : nodes;
    const Count of_job = gres.per_socket > 0 ? has : subtract(gres.per_job, foreseen - 1);
    const Count gpus = std::max(gres.per_node, std::min(has, of_job));
    cpus = std::max(cpus, multiply(gpus, job.size.cpus_per_gpu));
    if (gres.per_job > 0 && job.size.cpus_per_gpu == 0 &&
        job.cluster.behaviour.binds_a_task_to_each_gpu) {
      const Count each = std::max(job.size.cpus_per_task, divide_up(job.size.cpus, gres.per_job));
      cpus = std::max(cpus, multiply(std::min(has, gres.per_job), each));
    }
  }
  return cpus;
}

// Under CR_ONE_TASK_PER_CORE, a job with CPUs per GPU uses all threads of its cores. But newer
// releases give it a core for each of its --ntasks-per-node, and for each CPU of its GPUs. The
// newest give no more of the latter than the job has tasks.
Count cores_of_one_task_per_core(const PartitionRequest& job, const NodeFit& fit, Count nodes) {
  const SlurmBehaviour& slurm = job.cluster.behaviour;
  if (!slurm.keeps_cores_of_most_tasks || !job.cluster.one_task_per_core ||
      job.size.cpus_per_gpu == 0)
    return 0;
  Count for_gpus = cpus_of_most_gpus(job, fit, nodes);
  if (slurm.most_tasks_are_the_jobs)
    for_gpus = std::min(for_gpus, job.request.tasks.value_or(for_gpus));
  return std::max(job.request.tasks_per_node.value_or(0), for_gpus);
}

}  // namespace

bool gets_cores_for_most_tasks(const PartitionRequest& job) {
  const Request& request = job.request;
  if (!job.cluster.behaviour.keeps_cores_of_most_tasks || request.gres.empty() ||
      request.tasks_per_node || job.size.whole_nodes)
    return false;
  const bool knows_its_tasks = request.tasks &&
                               !names_tasks_of_cores_or_sockets(request, job.size) &&
                               (request.max_nodes == Count{1} || request.tasks == Count{1} ||
                                names_a_node_for_each_task(job));
  return !knows_its_tasks &&
         (job.size.cpus_per_gpu > 0 ? job.has_gres_per_task() : request.enforces_binding);
}

bool has_gres_cpus(const PartitionRequest& job) {
  const bool by_gpus = job.cluster.behaviour.keeps_cores_of_most_tasks && job.size.cpus_per_gpu > 0;
  return !job.request.gres.empty() && !job.size.whole_nodes && !job.cluster.select_cons_res &&
         (job.request.enforces_binding || by_gpus);
}

Count gres_cpus(const PartitionRequest& job, const NodeFit& fit, Count nodes) {
  if (!has_gres_cpus(job) || fit.kind == any_node_fit().kind) return 0;
  const NodeKind& kind = *fit.kind;
  Count cpus = std::max(job.min_cpus_per_node(), cpus_of_most_gpus(job, fit, nodes));
  if (gets_cores_for_most_tasks(job))
    cpus = std::max(cpus, multiply(most_tasks(job, fit), job.size.cpus_per_task));
  // The last node gets the cores of a full --ntasks-per-node, though it has fewer tasks.
  if (job.cluster.behaviour.keeps_cores_of_most_tasks &&
      (job.request.enforces_binding || job.has_gres_per_task()))
    cpus = std::max(cpus, multiply(job.request.tasks_per_node.value_or(1), job.size.cpus_per_task));
  // So it does despite --overcommit, and the only node of a job gets those of all its tasks.
  if (job.cluster.behaviour.keeps_cores_of_most_tasks && job.request.overcommit) {
    const Count tasks = job.request.tasks_per_node.value_or(
        job.request.max_nodes == Count{1} ? job.size.tasks.value_or(1) : 1);
    cpus = std::max(cpus, multiply(tasks, job.size.cpus_per_task));
  }
  // Each socket with its GRES gets those of a full --ntasks-per-socket.
  if (job.cluster.behaviour.keeps_cores_of_most_tasks && job.request.enforces_binding &&
      !job.request.tasks_per_node)
    cpus = std::max(cpus, multiply(multiply(job.request.tasks_per_socket.value_or(0),
                                            sockets_with_gres(job, kind)),
                                   job.size.cpus_per_task));
  // With CPUs per GPU, a node gets those of one full --ntasks-per-socket.
  if (job.cluster.behaviour.keeps_cores_of_most_tasks && !job.request.tasks_per_node)
    cpus =
        std::max(cpus, multiply(job.request.tasks_per_socket.value_or(0), job.size.cpus_per_task));
  Count cores = std::max(divide_up(cpus, fit.threads), cores_of_one_task_per_core(job, fit, nodes));
  if (job.request.enforces_binding) {
    // The job gets no core on a socket without its GRES.
    const Count sockets = sockets_with_gres(job, kind);
    const Count all = sockets * kind.cores_per_socket;
    const Count least = gets_a_core_of_each_socket(job, fit, nodes) ? sockets : 1;
    cores = job.partition.unit == Unit::Socket ? all : std::min(std::max(cores, least), all);
  }
  return std::min(cores, kind.cores) * fit.threads;
}

bool first_node_takes_more(const PartitionRequest& job) {
  const Request& request = job.request;
  const bool knows_its_tasks =
      request.tasks_per_node || (names_a_node_for_each_task(job) && request.required_nodes.empty());
  return has_gres_cpus(job) && !job.cluster.behaviour.holds_back_cpus_of_later_nodes &&
         !knows_its_tasks;
}

Count cpus_held_back(const PartitionRequest& job) {
  if (!job.cluster.behaviour.holds_back_cpus_of_later_nodes) return 1;
  Count gpus = 1;
  for (const GresRequest& gres : job.request.gres)
    gpus = std::max(gpus, gres.is_gpu() ? gres.per_node : 0);
  return std::max(job.min_cpus_per_node(), multiply(gpus, job.size.cpus_per_gpu));
}

}  // namespace sgate
