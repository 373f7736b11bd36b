#include "core/rules/shape.hpp"

#include <algorithm>

#include "core/allocation/gres_cores.hpp"
#include "core/rules/simple_bound.hpp"

namespace sgate {
namespace {

// What a job has on one node, at least and at most.
struct Range {
  Count least = 0, most = 0;
};

// What one allocation comes to as a whole.
struct Totals {
  Count nodes = 1;
  Count cpus = 1;        // the fewest that the job gets
  Count spare_cpus = 0;  // the most that its nodes could hold beyond those
  Count most_cores = kLargestCount;
  Count most_gpus_of_a_node = kLargestCount;
  SizeCounts least{};
};

Count gpus_per_job(const Request& request) {
  Count gpus = 0;
  for (const GresRequest& gres : request.gres) gpus = add(gpus, gres.is_gpu() ? gres.per_job : 0);
  return gpus;
}

class ShapeBuilder {
 public:
  ShapeBuilder(const PartitionRequest& job, const Totals& totals) : job_(job), totals_(totals) {
    shape_.least = totals.least;
    shape_.least_memory = kLargestCount;
  }

  // Any of the job's nodes may be one of these.
  void add(const NodeFit& fit) {
    const Range gpus = gpus_on(fit);
    const Range cpus = cpus_on(fit, gpus);
    const Count dealt = cpus_after_dealing(fit, cpus.most);
    const Count lost = specialised_cores_taken(fit, cpus.least);
    const Range cores{cores_taken(job_, fit, cpus.least) - lost, cores_taken(job_, fit, dealt)};
    // A whole node brings the memory of all its GPUs, also of explicit ones that it does not bring.
    const Count gpus_with_memory = job_.size.whole_nodes && gpus.most > 0
                                       ? std::max(gpus.most, gres_on_node(*fit.kind, "gpu", {}))
                                       : gpus.most;
    const Range memory{subtract(memory_on(fit, cpus.least, gpus.least, fit.least_memory),
                                multiply(lost * fit.kind->threads, job_.size.memory_per_cpu())),
                       memory_on(fit, dealt, gpus_with_memory, fit.kind->memory)};
    shape_.least_memory = std::min(shape_.least_memory, memory.least);
    shape_.most_memory = std::max(shape_.most_memory, memory.most);
    // Nodes that have not registered yet have no size to fill.
    const Count all = fit.kind == any_node_fit().kind ? cores.least : fit.kind->cores;
    if (subtract(all, cores.least) >= subtract(shape_.cores_of_node, shape_.cores_filled)) {
      shape_.cores_filled = cores.least;
      shape_.cores_of_node = all;
    }
    shape_.cores_per_gpu = std::max(shape_.cores_per_gpu, divide_up(cores.most, gpus.least));
    const bool follows_gpus = job_.size.memory_per_gpu > 0 && gpus_with_memory == gpus.most;
    shape_.memory_per_gpu =
        std::max(shape_.memory_per_gpu,
                 follows_gpus ? job_.size.memory_per_gpu : divide_up(memory.most, gpus.least));
    threads_with_memory_ = std::max(
        threads_with_memory_,
        std::min(fit.kind->threads, job_.request.threads_per_core.value_or(kLargestCount)));
    most_lost_cores_ = std::max(most_lost_cores_, lost);
    has_node_without_gpus_ |= gpus.least == 0;
    if (gpus.least > 0) fewest_gpus_ = std::min(fewest_gpus_.value_or(gpus.least), gpus.least);
    add_sockets(fit, cpus.most, gpus.most);
  }

  // The ratios are of the job's totals, which may be lower than those of its worst node.
  Shape finish() {
    shape_.least.cores = std::max(
        subtract(shape_.least.cores, multiply(totals_.nodes, most_lost_cores_)),
        std::min(shape_.least.cores, divide_up(totals_.cpus, job_.partition.most_threads)));
    // Of several whole nodes, a single one may bring GPUs.
    const Count gpus = std::max(totals_.least.gpus, fewest_gpus_.value_or(0));
    const JobSize& size = job_.size;
    if (gpus == 0) return shape_;
    // Some of its nodes may have no GPU, so only the totals tell.
    if (has_node_without_gpus_ || std::max(totals_.nodes, job_.nodes_for_tasks()) > gpus) {
      shape_.cores_per_gpu = kLargestCount;
      if (size.memory_per_gpu == 0) shape_.memory_per_gpu = kLargestCount;
    }
    shape_.cores_per_gpu = std::min(shape_.cores_per_gpu, divide_up(totals_.most_cores, gpus));
    Count memory = multiply(totals_.nodes, shape_.most_memory);
    if (size.memory_per_cpu() > 0) {
      const Count cpus =
          job_.partition.unit == Unit::Cpu && !may_get_idle_cores(job_) && !fills_a_core()
              ? job_.most_cpus(totals_.nodes)
              : multiply(totals_.most_cores, threads_with_memory_);
      memory = std::min(memory, multiply(cpus, size.memory.mib));
    }
    shape_.memory_per_gpu = std::min(shape_.memory_per_gpu, divide_up(memory, gpus));
    return shape_;
  }

 private:
  // Under CR_Socket, those that the job is counted with its sockets but cannot use.
  [[nodiscard]] Count specialised_cores_taken(const NodeFit& fit, Count cpus) const {
    if (job_.partition.unit != Unit::Socket || job_.size.whole_nodes) return 0;
    return std::min(fit.kind->specialised_cores(),
                    subtract(cores_taken(job_, fit, cpus), divide_up(cpus, fit.threads)));
  }

  // Even under CR_CPU, an overcommitted job with GRES can get all the threads of its core.
  [[nodiscard]] bool fills_a_core() const {
    return job_.request.overcommit && !job_.request.gres.empty() && job_.size.tasks > Count{1};
  }

  [[nodiscard]] Range gpus_on(const NodeFit& fit) const {
    if (const Count all = gpus_with_node(job_, fit)) return {all, all};
    const Count total = job_.most_gpus(totals_.nodes);
    if (total == 0) return {};
    // What a further node is sure to add is what each node has.
    const Count each =
        totals_.nodes == 1 ? gpu_total(job_.request, 1) : std::max<Count>(gpus_of_each_node(), 1);
    const Count others = multiply(totals_.nodes - 1, each);
    // A node also has those of the job's GPUs that its other nodes cannot hold.
    const Count least =
        std::max(each, subtract(gpu_total(job_.request, totals_.nodes),
                                multiply(totals_.nodes - 1, totals_.most_gpus_of_a_node)));
    return {least,
            std::max(least, std::min(subtract(total, others), gres_on_node(*fit.kind, "gpu", {})))};
  }

  [[nodiscard]] Count gpus_of_each_node() const {
    Count gpus = 0;
    for (const GresRequest& gres : job_.request.gres) {
      const Count for_tasks =
          multiply(gres.per_task, divide(job_.min_cpus_per_node(), job_.size.cpus_per_task));
      if (gres.is_gpu()) gpus = std::max({gpus, gres.per_node, gres.per_socket, for_tasks});
    }
    return gpus;
  }

  [[nodiscard]] Range cpus_on(const NodeFit& fit, const Range& gpus) const {
    const JobSize& size = job_.size;
    const Count nodes = totals_.nodes;
    const Count floor = job_.least_cpus_per_node(nodes);
    Range cpus{
        std::max(floor, nodes == 1 ? totals_.cpus : subtract(fit.capacity, totals_.spare_cpus)),
        subtract(job_.most_cpus(nodes), multiply(nodes - 1, floor))};
    if (const auto each = job_.cpus_on_each_node()) {
      cpus.most = *each;
      if (totals_.cpus >= multiply(nodes, *each)) cpus.least = *each;
    } else if (const auto tasks = job_.request.tasks_per_node) {
      cpus.most = std::min(cpus.most, std::max({multiply(*tasks, size.cpus_per_task), size.mincpus,
                                                multiply(gpus.most, size.cpus_per_gpu)}));
    }
    const Count for_gres = gres_cpus(job_, fit, nodes);
    if ((for_gres > 0 && size.cpus_per_gpu > 0 && !job_.request.tasks_per_node) ||
        first_node_takes_more(job_)) {
      cpus.most = std::max(
          cpus.most, subtract(job_.most_cpus(nodes), multiply(nodes - 1, cpus_held_back(job_))));
    }
    // Slurm may give a node the job's --mincpus although they are more than MaxCPUsPerNode.
    const Count room =
        std::max(fit.capacity, std::min(size.mincpus, fit.kind->cores * fit.threads));
    cpus.most = std::max({fills_a_core() ? fit.threads : 1, std::min(cpus.most, room), for_gres});
    return {std::min(cpus.least, cpus.most), cpus.most};
  }

  // Under CR_Socket, the specialised cores of a socket that Slurm fills are of no use to the job.
  [[nodiscard]] Count with_specialised(const NodeFit& fit, Count cpus) const {
    if (job_.partition.unit != Unit::Socket || fit.kind == any_node_fit().kind) return cpus;
    const Count all = fit.kind->cores_with_specialised() * fit.threads;
    return cpus <= 1 ? cpus
                     : std::min(sgate::add(cpus, fit.kind->specialised_cores() * fit.threads),
                                std::max(all, cpus));
  }

  // Under CR_Socket, Slurm deals a job's cores out to the sockets, and then gives it each of them
  // whole. Without GRES it keeps each task on one socket, or fills the sockets in turn if told to.
  [[nodiscard]] Count cpus_after_dealing(const NodeFit& fit, Count cpus) const {
    if (job_.partition.unit != Unit::Socket || fit.kind == any_node_fit().kind) return cpus;
    const Request& request = job_.request;
    const Count of_a_socket = fit.kind->cores_per_socket * fit.threads;
    Count sockets = cpus;
    if (request.gres.empty()) {
      if (job_.has_blocks_over_sockets() && request.can_fill_sockets())
        return with_specialised(fit, cpus);
      const Count per_task = job_.size.cpus_per_task;
      sockets = per_task > 1 && per_task <= of_a_socket && !request.tasks_per_socket
                    ? divide_up(divide_up(cpus, per_task), divide(of_a_socket, per_task))
                    : divide_up(cpus, fit.threads);
    }
    return std::max(cpus, std::min(sockets, fit.kind->sockets) * of_a_socket);
  }

  [[nodiscard]] Count memory_on(const NodeFit& fit, Count cpus, Count gpus, Count all) const {
    const JobSize& size = job_.size;
    if (size.memory_per_gpu > 0) return multiply(gpus, size.memory_per_gpu);
    if (size.memory.mib == 0) return all;
    return multiply(size.memory.mib,
                    size.memory.per == Memory::Per::Cpu ? cpus_given_memory(job_, fit, cpus) : 1);
  }

  // For a job with GRES, Slurm first cuts the free cores of all sockets down to what the node's
  // most tasks need. With --ntasks-per-socket those are the tasks of every socket, so nothing is
  // cut.
  [[nodiscard]] bool may_keep_its_cores(const NodeFit& fit) const {
    const Request& request = job_.request;
    const Count tasks =
        multiply(request.tasks_per_socket.value_or(request.tasks.value_or(1)), fit.kind->sockets);
    const SlurmBehaviour& slurm = job_.cluster.behaviour;
    const auto is_per_node = [](const GresRequest& gres) {
      return gres.per_job + gres.per_task == 0;
    };
    if (slurm.spreads_cores_for_any_gres ||
        (slurm.spreads_cores_for_job_gres && !std::ranges::all_of(request.gres, is_per_node)))
      return false;
    return totals_.nodes == 1 && !request.tasks_per_node && !request.tasks_per_gpu &&
           job_.size.cpus_per_gpu == 0 && !wastes_threads(job_, fit) &&
           std::ranges::all_of(request.gres, [&](const GresRequest& gres) {
             return multiply(gres.per_task, tasks) <= gres_on_node(*fit.kind, gres.name, gres.type);
           });
  }

  void add_sockets(const NodeFit& fit, Count cpus, Count gpus) {
    const Count cores = cores_taken(job_, fit, with_specialised(fit, cpus));
    const Request& request = job_.request;
    const NodeKind& kind = *fit.kind;
    if (kind.sockets == 1) return;
    const Count size = divide_up(kind.cores, kind.sockets);
    const Count named = request.sockets_per_node.value_or(1);
    const bool takes_all = job_.size.whole_nodes || job_.nodes_with_idle_cores(totals_.nodes) > 0;
    Count most = std::min(kind.sockets, takes_all ? kind.sockets : std::min(cores, cpus));
    // With --gpus-per-socket the job has a core on each socket that it names, however few its CPUs.
    if (request.has_gres_per_socket()) most = std::max(most, std::min(named, kind.sockets));
    Count if_packed = most;
    // Held to its GPUs, a job gets only the cores that are next to them.
    const bool binds_to_sockets = gpus > 0 && !takes_all && kind.most_cores_of_a_gpu <= size &&
                                  cores <= gpus * kind.most_cores_of_a_gpu;
    // Older releases pick a node's cores as if it were to get all of the job's --gpus.
    const Count offered = job_.cluster.behaviour.holds_back_cpus_of_later_nodes
                              ? 0
                              : std::min(gres_on_node(kind, "gpu", {}), gpus_per_job(request));
    if (binds_to_sockets)
      if_packed = std::min(kind.sockets, std::max(gpus, std::min(offered, cores)));
    if (request.enforces_binding && !request.gres.empty()) {
      if (binds_to_sockets) most = if_packed;
    } else if (!takes_all && !request.plane_or_arbitrary &&
               (request.gres.empty() || may_keep_its_cores(fit))) {
      const bool by_socket = job_.partition.unit == Unit::Socket;
      const Count ceiling =
          request.tasks_per_socket
              ? divide_up(multiply(*request.tasks_per_socket, job_.size.cpus_per_task), fit.threads)
              : size;
      const auto sockets_of = [&](Count share) {
        return std::min(most, std::max(named, divide_up(cores, std::min(share, ceiling))));
      };
      const bool packs = request.tasks_per_socket && !by_socket ? !wastes_threads(job_, fit)
                                                                : request.fills_sockets();
      if (packs || !request.tasks_per_socket) if_packed = std::min(if_packed, sockets_of(size));
      if (packs && (request.gres.empty() || request.tasks_per_socket))
        most = sockets_of(by_socket ? size : request.cores_per_socket.value_or(1));
    }
    shape_.sockets = std::max(shape_.sockets, most);
    shape_.sockets_if_packed = std::max(shape_.sockets_if_packed, std::min(most, if_packed));
    shape_.cores_to_pack = std::max(shape_.cores_to_pack, cores);
  }

  const PartitionRequest& job_;
  Totals totals_;
  Shape shape_;
  Count threads_with_memory_ = 1;
  Count most_lost_cores_ = 0;         // see specialised_cores_taken()
  std::optional<Count> fewest_gpus_;  // on a node that has some
  bool has_node_without_gpus_ = false;
};

}  // namespace

std::vector<PartitionRequest> requests_for_shapes(const Request& request,
                                                  const Resolution& resolution,
                                                  const Cluster& cluster) {
  std::vector<PartitionRequest> jobs = requests_for_rules(request, resolution, cluster);
  // A job that lists an exclusive partition may or may not stay exclusive in the others.
  for (std::size_t i = 0; resolution.lists_exclusive_partition && i < resolution.partitions.size();
       ++i) {
    PartitionRequest shared = jobs[i];
    shared.size.whole_nodes = size_job(request, resolution, shared.partition, cluster).whole_nodes;
    if (shared.size.whole_nodes != jobs[i].size.whole_nodes) jobs.push_back(shared);
  }
  // A try in a partition with DefMemPerGPU leaves the job with --mem=0 in one that has none.
  const auto has_memory_per_gpu = [](const PartitionRequest& job) {
    return job.size.memory_per_gpu > 0;
  };
  const bool may_lose_default = std::ranges::any_of(jobs, has_memory_per_gpu);
  for (std::size_t i = 0, count = jobs.size(); may_lose_default && i < count; ++i) {
    if (!has_memory_per_gpu(jobs[i])) jobs.emplace_back(PartitionRequest(jobs[i])).size.memory = {};
  }
  // The scheduler may drop a --prefer, and with it the nodes that its counts bring.
  const bool may_drop_counts =
      !request.prefer.empty() && resolution.feature_counts.required.fewest_nodes > 1;
  for (std::size_t i = 0, count = jobs.size(); may_drop_counts && i < count; ++i)
    jobs.emplace_back(PartitionRequest(jobs[i])).size.feature_counts.required = {};
  return jobs;
}

Shape shape_of(const AllocationEstimator& estimator, const NodeSet& node_set, Count nodes) {
  const AllocationBounds bounds = estimator.allocation(node_set, nodes, MaybeUnlimited(nodes));
  const Count cpus = estimator.cpus_granted(node_set, nodes);
  Count most_gpus = 0;
  for (const NodeFit& fit : node_set.fits)
    most_gpus = std::max(most_gpus, gres_on_node(*fit.kind, "gpu", {}));
  ShapeBuilder builder(
      estimator.job(),
      {.nodes = nodes,
       .cpus = cpus,
       .spare_cpus = subtract(AllocationEstimator::most_room(node_set, nodes), cpus),
       .most_cores = estimator.choice().hardware_known ? bounds.most_cores : bounds.least_cores,
       .most_gpus_of_a_node = most_gpus,
       .least = {nodes, bounds.least_cores, estimator.least_gpus(node_set, nodes)}});
  for (const NodeFit& fit : node_set.fits) builder.add(fit);
  return builder.finish();
}

Shape shape_on(const PartitionRequest& job, const NodeFit& fit, Count nodes) {
  const Count cpus = job.cpus_asked(nodes);
  const Count cores = cores_on_like_nodes(job, fit, nodes);
  const Count gpus =
      std::max(gpu_total(job.request, nodes), multiply(nodes, gpus_with_node(job, fit)));
  ShapeBuilder builder(job, {.nodes = nodes,
                             .cpus = cpus,
                             .spare_cpus = subtract(multiply(nodes, fit.capacity), cpus),
                             .most_cores = cores,
                             .most_gpus_of_a_node = gres_on_node(*fit.kind, "gpu", {}),
                             .least = {nodes, cores, gpus}});
  builder.add(fit);
  return builder.finish();
}

// The partition is taken to have two kinds: its largest node with a core for each CPU, and the same
// with all threads in use.
Shape simple_shape(const PartitionRequest& job, Count nodes) {
  const Partition& partition = job.partition;
  if (partition.nodes == 0) return shape_on(job, any_node_fit(), nodes);
  const Count sockets = partition.most_sockets;
  const NodeKind largest{
      .sockets = sockets,
      .cores_per_socket = divide_up(partition.most_cores, sockets),
      .threads = partition.most_threads,
      .cores = partition.most_cores,
      .cpus = partition.most_cores * partition.most_threads,
      .memory = partition.most_memory,
      .gres = {{.name = "gpu", .count = partition.most_gpus, .comes_with_node = false}}};
  const Count cpus = job.cpus_asked(nodes);
  ShapeBuilder builder(job, {.nodes = nodes,
                             .cpus = cpus,
                             .spare_cpus = subtract(multiply(nodes, largest.cpus), cpus),
                             .most_cores = may_get_idle_cores(job) ? multiply(nodes, largest.cores)
                                                                   : job.most_cpus(nodes),
                             .least = {nodes, std::max(nodes, divide_up(cpus, largest.threads)),
                                       gpu_total(job.request, nodes)}});
  for (const Count threads : {Count{1}, largest.threads})
    builder.add({.kind = &largest,
                 .threads = threads,
                 .capacity = largest.cores * threads,
                 .least_memory = partition.least_memory});
  return builder.finish();
}

std::vector<Request> on_few_sockets(Request request, const Resolution& resolution, Count cores,
                                    Count sockets) {
  Request bound = request;
  bound.enforces_binding = true;
  const auto hands_out_sockets = [](const Partition* partition) {
    return partition->unit == Unit::Socket;
  };
  if (!request.tasks_per_socket) request.socket_distribution = SocketDistribution::Block;
  if (!std::ranges::all_of(resolution.partitions, hands_out_sockets))
    request.cores_per_socket =
        std::max(request.cores_per_socket.value_or(1), divide_up(cores, sockets));
  if (request.gres.empty()) return {request};
  if (!request.tasks_per_socket)
    request.tasks_per_socket = std::max<Count>(divide_up(request.tasks.value_or(1), sockets), 1);
  // Slurm 24.11 can crash on a job that is both spread and bound.
  if (request.spread_job) return {request};
  return {request, bound};
}

}  // namespace sgate
