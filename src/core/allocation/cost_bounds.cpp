#include "core/allocation/cost_bounds.hpp"

#include <cmath>

#include "core/allocation/gres_cores.hpp"

namespace sgate {
namespace {

// What one of the job's CPUs costs on this kind when no core is left partly used.
double rate(const PartitionRequest& job, const NodeFit& fit, Cost cost) {
  const Count cpus = job.size.whole_nodes
                         ? fit.capacity
                         : multiply(job.size.cpus_per_task, fit.threads * fit.kind->cores);
  return static_cast<double>(cost(job, fit, cpus)) / static_cast<double>(cpus);
}

// Under CR_Socket, the most sockets that `cpus` CPUs take on `nodes` nodes. Slurm fills one socket
// after another with tasks of several CPUs. The result is empty where it deals cores out instead.
std::optional<Count> sockets_of_packed_tasks(const PartitionRequest& job, const Fits& fits,
                                             Count nodes, Count cpus) {
  const Request& request = job.request;
  const Count per_task = job.size.cpus_per_task;
  if (per_task == 1 || per_task != request.cpus_per_task || !request.gres.empty() ||
      request.tasks_per_socket || request.sockets_per_node || request.cores_per_socket ||
      request.plane_or_arbitrary || request.fills_sockets() || job.cluster.default_dist_block ||
      job.partition.max_cpus_per_node.limited() || !request.reservation.empty())
    return std::nullopt;
  Count tasks_of_a_socket = kLargestCount;
  for (const NodeFit& fit : fits) {
    const NodeKind& kind = *fit.kind;
    const Count cores = subtract(kind.cores_per_socket, kind.specialised_cores());
    tasks_of_a_socket =
        std::min(tasks_of_a_socket, divide(cores, divide_up(per_task, fit.threads)));
  }
  if (tasks_of_a_socket == 0) return std::nullopt;
  // Each node may end on a socket with a single task.
  return divide(add(divide_up(cpus, per_task), multiply(nodes, tasks_of_a_socket - 1)),
                tasks_of_a_socket);
}

// Whether Slurm fills one socket after another for the job, and each has all its cores to give.
bool fills_whole_sockets(const PartitionRequest& job, const Fits& fits) {
  const Request& request = job.request;
  return request.fills_sockets() && request.can_fill_sockets() && request.reservation.empty() &&
         !request.sockets_per_node && !request.cores_per_socket && !request.core_spec &&
         !job.partition.max_cpus_per_node.limited() &&
         std::ranges::all_of(fits,
                             [](const NodeFit& fit) { return fit.kind->specialised_cores() == 0; });
}

// Under CR_Socket, the most sockets that the job can have a core on. With one CPU for each task,
// Slurm uses all threads of a core before it goes to the next socket, so 2 CPUs on a node with two
// threads take one socket.
Count sockets_with_a_core(const PartitionRequest& job, const NodeFit& fit, Count nodes,
                          Count cpus) {
  if (job.size.cpus_per_task > 1 || has_gres_cpus(job)) return cpus;
  return std::min(cpus, divide(add(cpus, multiply(nodes, fit.threads - 1)), fit.threads));
}

// The CPUs that each node is sure to get. With one task on each, its GPUs per node bring the same
// number to all. So does a --mincpus that is no less than the CPUs of the whole job.
Count sure_cpus_of_a_node(const PartitionRequest& job, Count nodes, Count cpus) {
  if (job.request.gres.empty() && job.size.cpus <= job.size.mincpus &&
      modulo(job.size.mincpus, job.size.cpus_per_task) == 0 &&
      cpus == multiply(nodes, job.size.mincpus))
    return job.size.mincpus;
  const bool one_task_each =
      job.size.tasks.value_or(0) <= job.size.min_nodes && !job.request.tasks_per_gpu;
  const bool follows_gpus = job.size.cpus_per_gpu > 0 && one_task_each && nodes > 1 &&
                            !job.has_gres_per_task() && !has_gres_cpus(job);
  return (follows_gpus ? job.cpus_on_each_node() : std::nullopt).value_or(job.min_cpus_per_node());
}

// Whether no two tasks share a core, so that any division among nodes takes the same cores. That is
// so for -c 4 on cores of two threads, and for -c 3 with --ntasks-per-core=1.
bool tasks_share_no_core(const PartitionRequest& job, const NodeFit& fit) {
  return modulo(job.size.cpus_per_task, fit.threads) == 0 || tasks_own_cores(job, fit);
}

// Whether tasks of one CPU leave a partly used core only on the job's last node. An odd
// MaxCPUsPerNode can leave others, and so can CPUs per GPU beside several tasks.
bool fills_its_cores(const PartitionRequest& job, const NodeFit& fit) {
  const JobSize& size = job.size;
  const bool gpus_fill_cores = modulo(size.cpus_per_gpu, fit.threads) == 0 &&
                               size.tasks.value_or(0) <= size.min_nodes &&
                               !job.request.tasks_per_node;
  return size.cpus_per_task == 1 && !job.request.tasks_per_gpu &&
         modulo(fit.capacity, fit.threads) == 0 && (size.cpus_per_gpu == 0 || gpus_fill_cores);
}

// How many of its nodes the job may get whether or not it needs their CPUs. Slurm adds each other
// node for whole tasks that are still missing.
Count nodes_not_for_cpus(const PartitionRequest& job, Count nodes) {
  const bool adds_only_for_cpus =
      !job.takes_range() && !job.has_gres_per_job() && !job.has_gres_per_task() &&
      !job.has_feature_counts() && job.size.cpus_per_gpu == 0 && !job.request.tasks_per_gpu &&
      !job.request.overcommit && !job.cluster.behaviour.keeps_cores_of_most_tasks;
  return adds_only_for_cpus ? std::min(nodes, job.size.min_nodes) : nodes;
}

}  // namespace

Count total(const Fits& fits, Count NodeFit::*field) {
  Count sum = 0;
  for (const NodeFit& fit : fits) sum += fit.*field;
  return sum;
}

Count least_cost(const PartitionRequest& job, const Fits& fits, Count nodes, Count reach,
                 Count cpus, Cost cost) {
  const auto floor_of = [&](const NodeFit& fit) {
    return cost(job, fit, job.least_cpus_per_node(nodes));
  };
  const Count floors = sum_over(fits, nodes, Pick::Smallest, floor_of);
  if (fits.size() == 1) return std::max(floors, cost(job, fits[0], cpus));

  // The required nodes count in any case. The remaining CPUs go to the kinds where they cost least.
  const Count required = total(fits, &NodeFit::required);
  std::vector<std::pair<double, double>> room;  // rate, CPUs
  double sum = 0;
  auto left = static_cast<double>(cpus);
  for (const NodeFit& fit : fits) {
    const auto paid = static_cast<double>(multiply(fit.required, floor_of(fit)));
    const double each = rate(job, fit, cost);
    const Count usable = std::min(fit.available, subtract(reach, required - fit.required));
    room.emplace_back(each, static_cast<double>(multiply(usable, fit.capacity)) - paid / each);
    sum += paid;
    left -= paid / each;
  }
  std::ranges::sort(room);
  for (const auto& [each, space] : room) {
    const double placed = std::max(0.0, std::min(left, space));
    sum += placed * each;
    left -= placed;
  }
  return std::max(floors, truncate(std::ceil(sum - 1e-6)));
}

Count most_cost(const PartitionRequest& job, const Fits& fits, Count nodes, Count cpus, Cost cost,
                Precision precision) {
  const Count whole = sum_over(fits, nodes, Pick::Largest, [&](const NodeFit& fit) {
    const NodeKind& kind = *fit.kind;
    if (cost == cores_taken) return kind.cores;
    // Slurm counts the job the specialised CPUs of its sockets, although it cannot use them.
    const bool takes_sockets = job.partition.unit == Unit::Socket && !job.size.whole_nodes;
    return takes_sockets ? kind.cpus_with_specialised() : kind.cpus;
  });
  if (job.size.whole_nodes && fits.size() == 1) return multiply(nodes, cost(job, fits[0], 1));
  if (precision == Precision::WholeNodes || job.size.whole_nodes) return whole;
  const bool same_threads = std::ranges::all_of(fits, [&](const NodeFit& fit) {
    return fit.threads == fits[0].threads && (fit.kind->threads == fits[0].kind->threads);
  });
  const Count share = sure_cpus_of_a_node(job, nodes, cpus);
  const bool even = multiply(share, nodes) >= cpus;
  // Under CR_Socket, several CPUs or a GRES may take more sockets of a node than they fill.
  const bool fills_sockets = fills_whole_sockets(job, fits);
  const bool takes_its_share = job.partition.unit != Unit::Socket || fills_sockets ||
                               (share == 1 && job.request.can_fill_sockets());
  if (even && takes_its_share && (nodes == 1 || !first_node_takes_more(job))) {
    return std::min(whole, sum_over(fits, nodes, Pick::Largest, [&](const NodeFit& fit) {
                      return cost(job, fit, std::max(share, gres_cpus(job, fit, nodes)));
                    }));
  }
  const auto packed = job.partition.unit == Unit::Socket
                          ? sockets_of_packed_tasks(job, fits, nodes, cpus)
                          : std::nullopt;
  const bool in_whole_tasks =
      modulo(cpus, job.size.cpus_per_task) == 0 &&
      std::ranges::all_of(fits, [&](const NodeFit& fit) { return tasks_share_no_core(job, fit); });
  // A node that the job gets only because of its node range or its --gpus has one task, which may
  // leave half a core on each other: -N 2-3 -n 99 can get 63, 35 and 1 CPUs.
  const Count extra =
      job.takes_range() || job.has_gres_per_job() ? subtract(nodes, job.size.min_nodes) : 0;
  Count most = 0;
  for (const NodeFit& fit : fits) {
    if (packed) {
      most = std::max(most, multiply(*packed, cost(job, fit, 1)));
      continue;
    }
    const bool whole_cores =
        in_whole_tasks || (same_threads && extra == 0 && fills_its_cores(job, fit));
    Count slack =
        even || whole_cores || fit.threads == 1 ? 0 : multiply(nodes - 1, cost(job, fit, 1));
    // Two such halves make one more core, so 24 CPUs on three nodes take at most 13 cores.
    if (slack > 0 && same_threads && !tasks_share_no_core(job, fit)) {
      const Count padded = add(cpus, multiply(nodes - 1, fit.threads - 1));
      slack = std::min(slack, cost(job, fit, padded) - cost(job, fit, cpus));
    }
    if (job.partition.unit == Unit::Socket) {
      // Unless told to fill them, Slurm deals cores out to all sockets, and then rounds each up.
      // Where it fills them, a socket with specialised cores may leave some tasks to a further one.
      const Count specialised = fit.kind->specialised_cores();
      const bool fits_any_socket =
          cpus <= subtract(fit.kind->cores_per_socket, specialised) * fit.threads;
      const Count each = specialised == 0 || fits_any_socket ? 1 : 2;
      const Count sockets =
          job.request.fills_sockets() && job.request.can_fill_sockets()
              ? std::max(nodes, std::min(multiply(nodes, each), cpus))
              : std::min(multiply(nodes, fit.kind->sockets),
                         same_threads ? sockets_with_a_core(job, fit, nodes, cpus) : cpus);
      slack = multiply(subtract(sockets, 1), cost(job, fit, 1));
      // Where it fills them, each node ends on one core at least: 13 on two nodes take 3 sockets
      // of 6.
      const NodeKind& kind = *fit.kind;
      if (fills_sockets && fits.size() == 1 && fit.threads == 1) {
        const Count filled =
            divide(add(cpus, multiply(nodes, kind.cores_per_socket - 1)), kind.cores_per_socket);
        slack = subtract(multiply(filled, cost(job, fit, 1)), cost(job, fit, cpus));
      }
    }
    const Count for_tasks =
        std::max({multiply(nodes, cost(job, fit, share)), add(cost(job, fit, cpus), slack),
                  add(cost(job, fit, subtract(cpus, multiply(extra, share))),
                      multiply(extra, cost(job, fit, share)))});
    // The first node may take all but cpus_held_back(), and each other still what its GRES bring.
    const Count for_gres = cost(job, fit, gres_cpus(job, fit, nodes));
    const Count beyond = subtract(for_gres, cost(job, fit, cpus_held_back(job)));
    const bool brings_one_task = for_gres <= cost(job, fit, job.size.cpus_per_task);
    const Count others = (brings_one_task ? nodes_not_for_cpus(job, nodes) : nodes) - 1;
    most = std::max({most, multiply(nodes, for_gres), add(for_tasks, multiply(others, beyond))});
  }
  return std::min(most, whole);
}

}  // namespace sgate
