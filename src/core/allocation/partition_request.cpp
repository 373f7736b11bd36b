#include "core/allocation/partition_request.hpp"

namespace sgate {

bool PartitionRequest::cpus_follow_tasks() const {
  return cluster.behaviour.cpus_follow_tasks &&
         !(cluster.behaviour.fills_tasks_per_node && request.tasks_per_node);
}

Count PartitionRequest::min_cpus_per_node() const {
  const bool filled = !request.overcommit &&
                      (!cpus_follow_tasks() ||
                       modulo(size.tasks.value_or(0), request.tasks_per_node.value_or(1)) == 0);
  return multiply(filled ? request.tasks_per_node.value_or(1) : 1, size.cpus_per_task);
}

bool PartitionRequest::mincpus_exceeds_tasks() const {
  return size.mincpus > multiply(request.tasks_per_node.value_or(1), size.cpus_per_task);
}

bool PartitionRequest::may_miss_added_cpus() const {
  return size.memory_added_cpus && !cluster.behaviour.cpus_follow_tasks;
}

Count PartitionRequest::least_cpus_per_node(Count nodes) const {
  if (may_miss_added_cpus())
    return divide(min_cpus_per_node(), size.cpus_per_task) * request.cpus_per_task.value_or(1);
  if (!size.tasks || !request.tasks_per_node || request.tasks_follow_nodes)
    return min_cpus_per_node();
  const bool fills_them =
      cpus_follow_tasks()
          ? *size.tasks >= multiply(nodes, *request.tasks_per_node)
          : modulo(*size.tasks, *request.tasks_per_node) == 0 || !has_gres_per_job();
  return fills_them ? min_cpus_per_node() : size.cpus_per_task;
}

bool PartitionRequest::has_all_tasks_on_one_node() const {
  return request.max_nodes == Count{1} && !names_tasks_of_cores_or_sockets(request, size);
}

std::optional<Count> PartitionRequest::most_tasks_beside(Count gpus) const {
  const GresRequest* const gres = request.only_gpu_entry();
  // A node gets the tasks that it must hold, whatever its GPUs bring.
  const bool names_its_tasks = request.tasks_per_node || request.tasks_per_gpu ||
                               request.plane_or_arbitrary || request.max_nodes_is_hidden ||
                               has_all_tasks_on_one_node();
  if (!cluster.behaviour.tasks_keep_to_cpus_of_gpus || size.cpus_per_gpu == 0 || gres == nullptr ||
      gres->per_task + gres->per_socket > 0 || names_its_tasks || request.overcommit ||
      size.memory_added_cpus || partition.selects_sockets || cluster.select_linear)
    return std::nullopt;
  // A node of its --nodelist can get more if the job is bound to its GPUs.
  if (request.enforces_binding && !request.required_nodes.empty()) return std::nullopt;
  if (!size.whole_nodes || gres->per_node == 0 || cluster.behaviour.whole_nodes_count_gpus_asked)
    gpus = std::min(gpus, gres->per_node > 0 ? gres->per_node : gres->per_job);
  return std::max({multiply(gpus, size.cpus_per_gpu), size.mincpus,
                   request.tasks_per_socket.value_or(0),
                   size.tasks_per_core.limited() ? size.tasks_per_core.value() : 0});
}

bool PartitionRequest::names_tasks_that_fit(Count cores) const {
  return (has_all_tasks_on_one_node() || request.tasks_per_node) && request.gres.size() == 1 &&
         !has_gres_per_job() && !has_gres_per_task() && !request.overcommit &&
         request.tasks_per_node.value_or(size.cpus) <= cores;
}

bool PartitionRequest::has_blocks_over_sockets() const {
  return request.fills_sockets() ||
         (cluster.default_dist_block && request.socket_distribution == SocketDistribution::Default);
}

bool PartitionRequest::has_feature_counts() const {
  return size.feature_counts.possible[0].terms + size.feature_counts.possible[1].terms > 0;
}

bool PartitionRequest::has_gres_per_job() const {
  return std::ranges::any_of(request.gres,
                             [](const GresRequest& gres) { return gres.per_job > 0; });
}

bool PartitionRequest::has_gres_per_task() const {
  return std::ranges::any_of(request.gres,
                             [](const GresRequest& gres) { return gres.per_task > 0; });
}

bool PartitionRequest::takes_range() const {
  return request.spread_job || (size.max_nodes.limited() && !request.use_min_nodes);
}

Count PartitionRequest::nodes_for_tasks() const {
  const Count nodes = divide_up(size.tasks.value_or(0), request.tasks_per_node.value_or(0));
  // A whole-node job may start on fewer nodes than --ntasks-per-node implies.
  return size.whole_nodes ? size.max_nodes.clip(nodes) : nodes;
}

Count PartitionRequest::tasks_to_have_room_for() const {
  if (request.tasks_per_node || request.overcommit || !cluster.has_cons_tres())
    return request.tasks_per_node.value_or(1);
  return request.tasks_per_socket.value_or(
      size.tasks_per_core.limited() ? size.tasks_per_core.value() : 1);
}

Count PartitionRequest::nodes_beyond_tasks(Count nodes) const {
  if (!size.tasks || request.tasks_follow_nodes || request.tasks_per_gpu ||
      !(cpus_follow_tasks() || request.overcommit))
    return 0;
  return subtract(nodes, std::max<Count>(*size.tasks, 1));
}

bool PartitionRequest::frees_cores_without_tasks() const {
  return !has_blocks_over_sockets() && !request.plane_or_arbitrary && partition.unit != Unit::Cpu &&
         !size.whole_nodes;
}

Count PartitionRequest::nodes_with_idle_cores(Count nodes) const {
  if (request.plane_size && size.tasks)
    return subtract(nodes, divide_up(*size.tasks, *request.plane_size));
  // For a job with GRES, a node has been cut down to the cores of a task before that.
  const bool is_cut_down = !request.gres.empty() && partition.unit != Unit::Socket;
  if (frees_cores_without_tasks() || is_cut_down) return 0;
  return nodes_beyond_tasks(has_feature_counts() ? nodes : size.min_nodes);
}

Count PartitionRequest::lowest_nodes() const {
  // With GPUs per job or per task, Slurm stops adding nodes once it has the CPUs. An overcommitted
  // job needs few, and a whole node or its GPUs may bring more than --ntasks-per-node does.
  const bool counts_gres_of_job = has_gres_per_job() || has_gres_per_task();
  const bool may_take_fewer = (request.overcommit && (size.whole_nodes || counts_gres_of_job)) ||
                              (!for_site_rule && size.cpus_per_gpu > 0 && has_gres_per_job()) ||
                              (!for_site_rule && size.whole_nodes && counts_gres_of_job);
  return std::max({size.min_nodes, may_take_fewer ? 0 : nodes_for_tasks(),
                   for_site_rule ? size.feature_counts.required.fewest_nodes : 0});
}

Count PartitionRequest::highest_nodes() const {
  // Without a node range, Slurm adds nodes only while CPUs or GRES are missing.
  const bool has_range = (size.max_nodes.limited() && !request.max_nodes_is_a_cap) ||
                         (request.spread_job && size.tasks);
  Count useful =
      std::max({size.min_nodes, nodes_for_tasks(), divide_up(size.cpus, min_cpus_per_node())});
  Count highest = size.tasks ? std::max(*size.tasks, size.min_nodes) : kLargestCount;
  // With --ntasks-per-node or -per-gpu the tasks follow the nodes, so -N 2-3 has tasks for three.
  if (cluster.behaviour.more_nodes_than_tasks &&
      (request.tasks_per_node || request.tasks_per_gpu) && request.max_nodes)
    highest = kLargestCount;
  // With --ntasks-per-gpu, sbatch may send the tasks of one node's GPUs, and the CPUs of --ntasks.
  if (request.tasks_per_gpu) highest = std::max(highest, divide(size.cpus, size.cpus_per_task));
  for (const GresRequest& gres : request.gres) {
    useful = std::max(useful, gres.per_job);
    if (gres.per_task > 0 && !request.tasks_per_node)
      useful = std::max(useful, size.tasks.value_or(0));
    if (cluster.behaviour.more_nodes_than_tasks && !size.max_nodes.limited())
      highest = std::max(highest, gres.per_job);
    if (gres.per_job > 0 && size.max_nodes.limited())
      highest = std::min(highest, std::max(gres.per_job, size.min_nodes));
  }
  if (!has_range) highest = std::min(highest, useful);

  // Each feature count brings its nodes, or as many as the job's GRES need if those are more.
  const bool spreads_gres =
      std::ranges::any_of(request.gres, [](const GresRequest& gres) { return gres.per_node == 0; });
  Count for_features = 0;
  for (const FeatureCounts& counts : size.feature_counts.possible)
    for_features = std::max(
        for_features, add(counts.sum, spreads_gres ? multiply(counts.terms, highest - 1) : 0));
  // The nodes of a count serve the job too, so a job for one CPU adds none of its own.
  if (for_site_rule && for_features > 0)
    highest = add(for_features,
                  highest - (size.min_nodes > 1 || !request.required_nodes.empty() ? 0 : 1));
  return size.max_nodes.clip(highest);
}

Count PartitionRequest::cpus_asked(Count nodes) const {
  const Count per_node = multiply(nodes, min_cpus_per_node());
  // An overcommitted job asks for more only through `scontrol update NumCPUs`.
  if (request.overcommit) return std::max(per_node, for_site_rule ? request.min_cpus : 0);
  if (request.tasks_per_node && size.cpus_per_task > 1 && !cpus_follow_tasks()) return per_node;
  const bool partial_node = request.tasks_per_node && cpus_follow_tasks();
  const Count cpus =
      std::max({size.cpus, per_node, partial_node ? 0 : multiply(nodes, size.mincpus),
                multiply(gpu_total(request, nodes), size.cpus_per_gpu)});
  return cpus - modulo(cpus, size.cpus_per_task);
}

Count PartitionRequest::most_cpus(Count nodes) const {
  Count cpus = cpus_asked(nodes);
  if (!request.tasks_per_node && !size.memory_added_cpus)
    cpus = std::min(cpus, cpus_for_tasks(nodes).value_or(cpus));
  // Despite --overcommit, these releases may give each task its --cpus-per-task.
  const bool is_bound = cluster.behaviour.binding_outweighs_overcommit &&
                        request.enforces_binding && !request.gres.empty();
  if (request.overcommit && request.cpus_per_task &&
      (cluster.behaviour.cpus_follow_tasks || is_bound))
    cpus = std::max(cpus, multiply(size.tasks.value_or(1), size.cpus_per_task));
  // If it leaves threads idle, one with -B or --mincpus gets a core for each thread of one.
  const bool leaves_threads =
      cluster.one_task_per_core ||
      request.threads_per_core.value_or(kLargestCount) < partition.most_threads;
  if (request.overcommit && leaves_threads && request.tasks > Count{1} &&
      (request.sockets_per_node || request.cores_per_socket || mincpus_exceeds_tasks()))
    cpus = std::max(cpus, multiply(nodes, partition.most_threads));
  if (request.tasks_per_gpu && (request.max_nodes || !request.required_nodes.empty())) {
    const Count tasks = multiply(most_gpus(nodes), *request.tasks_per_gpu);
    cpus = std::max(cpus, multiply(tasks, size.cpus_per_task));
  }
  // Such a job may have all its tasks on its first node, and --spread-job still adds others.
  if (request.tasks_per_gpu && request.spread_job)
    cpus = std::max(cpus, add(size.cpus, multiply(nodes - 1, size.cpus_per_task)));
  for (const GresRequest& gres : request.gres)
    cpus =
        std::max(cpus, multiply(multiply(gres.per_socket, most_sockets(nodes)), size.cpus_per_gpu));
  return cpus;
}

Count PartitionRequest::most_sockets(Count nodes) const {
  const Count named = multiply(nodes, request.sockets_per_node.value_or(1));
  const Count all = multiply(nodes, partition.most_sockets);
  // Each further socket takes one of the job's CPUs, unless its GPUs bring their own.
  const bool brings_cpus = size.cpus_per_gpu > 0 || request.enforces_binding || size.whole_nodes;
  return std::max(named, brings_cpus ? all : std::min(all, cpus_asked(nodes)));
}

Count PartitionRequest::most_gpus(Count nodes) const {
  // A job that is bound to its GPUs can get those of each task that its --mincpus has room for.
  const Count room =
      request.enforces_binding && !cluster.behaviour.cpus_follow_tasks
          ? std::min(divide_up(size.mincpus, size.cpus_per_task), partition.most_gpus)
          : 1;
  const Count tasks = std::max(size.tasks.value_or(0),
                               multiply(nodes, std::max(request.tasks_per_node.value_or(1), room)));
  Count typed = 0;
  Count untyped = 0;
  for (const GresRequest& gres : request.gres) {
    if (!gres.is_gpu()) continue;
    // Slurm gives each of the job's nodes one GPU at least.
    const Count most =
        std::max({nodes, gres_total(gres, request, nodes),
                  multiply(gres.per_socket, most_sockets(nodes)), multiply(gres.per_task, tasks)});
    Count& total = gres.type.empty() ? untyped : typed;
    total = add(total, most);
  }
  return std::max(typed, untyped);
}

std::optional<Count> PartitionRequest::cpus_for_tasks(Count nodes) const {
  if (!cpus_follow_tasks() || size.cpus_per_gpu > 0 || !(size.tasks || request.tasks_per_node))
    return std::nullopt;
  const Count tasks = size.tasks.value_or(multiply(nodes, request.tasks_per_node.value_or(1)));
  return multiply(std::max(tasks, nodes), size.cpus_per_task);
}

std::optional<Count> PartitionRequest::cpus_on_each_node() const {
  if (highest_nodes() <= 1) return cpus_asked(1);
  const auto& gres = request.gres;
  const bool even_gpus = std::ranges::all_of(
      gres, [](const GresRequest& one) { return one.per_job == 0 || one.per_task > 0; });
  if (request.plane_or_arbitrary || (size.cpus_per_gpu > 0 && !even_gpus)) return std::nullopt;
  Count each =
      std::max(min_cpus_per_node(), size.mincpus - modulo(size.mincpus, size.cpus_per_task));
  for (const GresRequest& one : gres)
    each = std::max(each, one.is_gpu() ? multiply(one.per_node, size.cpus_per_gpu) : 0);
  if (cpus_asked(lowest_nodes()) != multiply(lowest_nodes(), each)) return std::nullopt;
  return each;
}

std::vector<PartitionRequest> requests_for_rules(const Request& request,
                                                 const Resolution& resolution,
                                                 const Cluster& cluster) {
  std::vector<PartitionRequest> jobs;
  jobs.reserve(resolution.partitions.size());
  for (const Partition* partition : resolution.partitions) {
    jobs.push_back({.request = request,
                    .partition = *partition,
                    .cluster = cluster,
                    .size = size_job(request, resolution, *partition, cluster, Bound::Upper),
                    .for_site_rule = true});
  }
  return jobs;
}

}  // namespace sgate
