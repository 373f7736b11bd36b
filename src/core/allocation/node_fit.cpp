#include "core/allocation/node_fit.hpp"

#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr Count kPlenty = Count{1} << 40U;
// Stands in for nodes that sgate cannot know, such as dynamic ones.
const NodeKind kAnyNode{.cores_per_socket = kPlenty, .cores = kPlenty, .cpus = kPlenty};

Count usable_threads(const PartitionRequest& job, const NodeKind& kind) {
  // select/linear counts all the CPUs of a node, whatever the job says about threads.
  if (job.cluster.select_linear || (job.cluster.one_task_per_core && job.size.cpus_per_gpu > 0))
    return kind.threads;
  return std::min({kind.threads, multiply(job.size.tasks_per_core.value(), job.size.cpus_per_task),
                   job.request.threads_per_core.value_or(kind.threads)});
}

Count cpus_on_cores(const PartitionRequest& job, const NodeFit& fit, Count cores) {
  if (!tasks_own_cores(job, fit)) return multiply(cores, fit.threads);
  const Count cores_per_task = divide_up(job.size.cpus_per_task, fit.threads);
  return multiply(divide(cores, cores_per_task), job.size.cpus_per_task) +
         modulo(cores, cores_per_task) * fit.threads;
}

Count cpus_by_tasks_per_core(const PartitionRequest& job, const NodeKind& kind) {
  const MaybeUnlimited tasks = job.size.tasks_per_core;
  return tasks.limited() ? multiply(kind.cores, multiply(tasks.value(), job.size.cpus_per_task))
                         : 0;
}

// The tests of _build_node_list(), which are the only ones for which Slurm prints a cause. They
// count specialised cores and memory in, so a job that lacks only those gets no such line.
std::optional<Shortfall> check_node_config(const PartitionRequest& job, const NodeKind& kind) {
  const Request& request = job.request;
  constexpr std::string_view kLayout =
      "Socket, core and/or thread specification can not be satisfied";
  if (job.size.mincpus > std::max(kind.cpus, cpus_by_tasks_per_core(job, kind))) {
    const bool has_line = job.size.mincpus > kind.cpus_with_specialised();
    return {{"cpu", kind.cpus, job.size.mincpus,
             has_line ? "CPU count per node can not be satisfied" : ""}};
  }
  if (job.size.memory.mib > kind.memory) {
    const Count cpus = job.size.memory.per == Memory::Per::Cpu ? job.min_cpus_per_node() : 1;
    const bool has_line = job.size.memory.mib > kind.memory + kind.specialised_memory;
    return {{"mem", kind.memory, multiply(job.size.memory.mib, cpus),
             has_line ? "Memory specification can not be satisfied" : ""}};
  }
  if (request.tmp_disk > kind.tmp_disk) {
    return {{"tmp", kind.tmp_disk, request.tmp_disk,
             "Temporary disk specification can not be satisfied"}};
  }
  if (request.sockets_per_node > kind.sockets)
    return {{"sockets", kind.sockets, *request.sockets_per_node, kLayout}};
  if (request.cores_per_socket > kind.cores_per_socket) {
    return {{"cores per socket", kind.cores_per_socket, *request.cores_per_socket, kLayout}};
  }
  if (request.threads_per_core > std::max(kind.threads, kind.hardware_threads)) {
    return {{"threads per core", kind.threads, *request.threads_per_core, kLayout}};
  }
  return std::nullopt;
}

// Slurm rounds MaxCPUsPerSocket down to whole cores. select/linear knows no sockets.
Count usable_cores_of_a_socket(const PartitionRequest& job, const NodeKind& kind) {
  const MaybeUnlimited cpus = job.partition.max_cpus_per_socket;
  if (!cpus.limited() || job.cluster.select_linear || &kind == &kAnyNode)
    return kind.cores_per_socket;
  return std::min(kind.cores_per_socket, divide(cpus.value(), kind.threads));
}

Count usable_cores(const PartitionRequest& job, const NodeKind& kind) {
  const Count lost = job.loses_specialised_sockets
                         ? divide_up(kind.specialised_cores(), kind.cores_per_socket)
                         : 0;
  const Count cores =
      std::min({subtract(kind.cores, job.cores_of_others), job.most_cores_of_a_node,
                subtract(kind.sockets, lost) * usable_cores_of_a_socket(job, kind)});
  return job.keeps_next_to_gpus ? std::min(cores, cores_next_to_gpus(job, kind)) : cores;
}

// On some releases a node of 8 CPUs offers 6 to a job with -c 3 and no GRES, and just those of its
// --ntasks-per-node. The job's --mincpus is held against that offer, which `uncapped` gives before
// MaxCPUsPerNode lowers it. A whole node is left as it is, since the job is counted all its CPUs.
std::optional<Shortfall> fit_whole_tasks(const PartitionRequest& job, NodeFit& fit,
                                         Count uncapped) {
  const JobSize& size = job.size;
  const Request& request = job.request;
  if (!job.cluster.behaviour.trims_cores_to_tasks || request.overcommit || !request.gres.empty() ||
      size.whole_nodes || size.memory_added_cpus || fit.capacity < size.cpus_per_task)
    return std::nullopt;
  fit.capacity -= modulo(fit.capacity, size.cpus_per_task);
  // With one task to a core, the other threads of its cores may count as well. If such a task has
  // several CPUs, Slurm may also pass over --ntasks-per-node here.
  const bool own_cores = size.tasks_per_core == MaybeUnlimited(1);
  const Count tasks = own_cores && size.cpus_per_task > 1
                          ? kLargestCount
                          : request.tasks_per_node.value_or(kLargestCount);
  const Count offer = std::min(divide(uncapped, size.cpus_per_task), tasks) * size.cpus_per_task;
  if (size.mincpus <= multiply(offer, own_cores ? fit.kind->threads : 1) ||
      !job.mincpus_exceeds_tasks())
    return std::nullopt;
  return {{"cpu", offer, size.mincpus}};
}

std::optional<Shortfall> fit_cpus(const PartitionRequest& job, NodeFit& fit) {
  const NodeKind& kind = *fit.kind;
  const Count usable = usable_cores(job, kind);
  if (job.cluster.select_linear) {
    if (usable < kind.cores) return {{kCores, usable, kind.cores}};
    // select/linear knows neither sockets nor MaxCPUsPerNode, and takes --ntasks-per-core at its
    // word: with 2, a node of 12 CPUs holds 24 tasks.
    fit.capacity = std::max(kind.cpus, cpus_by_tasks_per_core(job, kind));
    return std::nullopt;
  }
  const MaybeUnlimited partition_cap = job.partition.max_cpus_per_node;
  if (job.size.whole_nodes && !partition_cap.allows(kind.cpus) && !job.may_pass_max_cpus_per_node())
    return {{"cpu", partition_cap.value(), kind.cpus}};
  const Count named_cores =
      multiply(job.request.sockets_per_node.value_or(1), job.request.cores_per_socket.value_or(1));
  if (named_cores > kind.cores && job.request.cores_per_socket)
    return {{kCores, kind.cores, named_cores}};
  if (const Count cores = usable_cores_of_a_socket(job, kind); job.request.cores_per_socket > cores)
    return {{"cores per socket", cores, *job.request.cores_per_socket}};
  fit.capacity = cpus_on_cores(job, fit, usable);
  if (const auto tasks = job.request.tasks_per_socket) {
    const Count on_socket = kind.cores_per_socket * kind.threads;
    if (*tasks > on_socket) return {{"tasks per socket", on_socket, *tasks}};
    if (!job.request.overcommit && job.request.tasks_per_node > multiply(*tasks, kind.sockets))
      return {{"tasks", *tasks * kind.sockets, *job.request.tasks_per_node}};
    const Count cores = divide_up(multiply(*tasks, job.size.cpus_per_task), fit.threads);
    fit.capacity = std::min(fit.capacity, multiply(cores * fit.threads, kind.sockets));
  }
  const Count used = job.counts_specialised_cpus ? kind.specialised_cores() * kind.threads : 0;
  const Count uncapped = fit.capacity;
  fit.capacity = std::min(uncapped, subtract(partition_cap.value(), used));
  if (auto shortfall = fit_whole_tasks(job, fit, uncapped)) return shortfall;

  const Count needs = multiply(job.tasks_to_have_room_for(), job.size.cpus_per_task);
  if (needs > fit.capacity) return {{"cpu", fit.capacity, needs}};
  if (job.cluster.behaviour.mincpus_counts_usable_threads && tasks_own_cores(job, fit) &&
      job.request.gres.empty() && !job.size.whole_nodes && !job.size.memory_added_cpus &&
      job.size.mincpus > uncapped)
    return {{"cpu", uncapped, job.size.mincpus}};
  if (job.size.mincpus > kind.cores * fit.threads)
    return {{"cpu", kind.cores * fit.threads, job.size.mincpus}};
  return std::nullopt;
}

std::optional<Shortfall> fit_memory(const PartitionRequest& job, NodeFit& fit) {
  const JobSize& size = job.size;
  if (!job.partition.counts_memory || size.memory_per_cpu() == 0) return std::nullopt;
  const Count memory = fit.kind->memory;
  const Count needs =
      multiply(cpus_given_memory(job, fit, job.min_cpus_per_node()), size.memory.mib);
  // At submission a whole node needs memory only for the threads that the job uses.
  if (needs > memory)
    return {{"mem",
             memory,
             needs,
             {},
             size.whole_nodes && multiply(fit.capacity, size.memory.mib) <= memory}};
  if (size.whole_nodes) return std::nullopt;
  // The scheduler wants memory for each CPU of --mincpus, even if the job then gets fewer.
  if (const Count for_mincpus = multiply(job.request.mincpus.value_or(1), size.memory.mib);
      for_mincpus > memory && !size.memory_added_cpus)
    return {{"mem", memory, for_mincpus, {}, true}};

  Count cpus = divide(memory, size.memory.mib);
  if (job.partition.unit != Unit::Cpu) {
    // Slurm leaves room for every thread of a task's core, even for those that get no memory.
    const bool core_each = size.tasks_per_core == MaybeUnlimited(1) && size.cpus_per_task == 1;
    const Count threads = fit.kind->threads;
    Count cores =
        divide(cpus, core_each ? threads
                               : std::min(threads, job.request.threads_per_core.value_or(threads)));
    if (job.partition.unit == Unit::Socket && !core_each && !job.request.threads_per_core)
      cores -= modulo(cores, fit.kind->cores_per_socket);
    cpus = cpus_on_cores(job, fit, cores);
  }
  fit.short_of_memory = cpus < fit.capacity;
  fit.capacity = std::min(fit.capacity, cpus);
  fit.capacity -= modulo(fit.capacity, size.cpus_per_task);
  if (fit.capacity >= job.min_cpus_per_node()) return std::nullopt;
  return {{"mem", memory,
           multiply(multiply(job.min_cpus_per_node(), fit.kind->threads), size.memory.mib)}};
}

std::optional<Shortfall> fit_gres(const PartitionRequest& job, NodeFit& fit,
                                  const GresRequest& gres) {
  const Request& request = job.request;
  const Count needs = std::max({Count{1}, gres.per_node, gres.per_socket,
                                multiply(gres.per_task, request.tasks_per_node.value_or(1))});
  const Count has = gres_on_node(*fit.kind, gres.name, gres.type);
  if (needs > has) return {{gres.spelling, has, needs}};
  if (gres.is_gpu()) {
    const Count cpus = multiply(needs, job.size.cpus_per_gpu);
    if (cpus > fit.capacity) return {{"cpu", fit.capacity, cpus}};
    // With --gpus and --cpus-per-gpu, a node adds no CPUs but those of its GPUs.
    if (request.cpus_per_gpu > 0 && gres.per_job > 0 &&
        !job.cluster.behaviour.cpus_beyond_those_of_gpus) {
      fit.capacity = std::min(fit.capacity, multiply(has, request.cpus_per_gpu));
    }
    if (const auto tasks = fit.kind != &kAnyNode ? job.most_tasks_beside(has) : std::nullopt) {
      // Slurm may count all the threads of the cores that those tasks take.
      const bool core_each = job.size.tasks_per_core == MaybeUnlimited(1) ||
                             job.cluster.one_task_per_core || request.enforces_binding;
      const Count most =
          multiply(core_each ? *tasks : divide_up(*tasks, fit.threads), fit.kind->threads);
      fit.short_of_gpus = most < std::min(fit.capacity, job.size.cpus);
      if (fit.short_of_gpus) fit.capacity = most;
    }
    const Count memory = multiply(job.size.whole_nodes ? has : needs, job.size.memory_per_gpu);
    if (job.partition.counts_memory && memory > fit.kind->memory)
      return {{"mem", fit.kind->memory, memory}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Shortfall> fit_node(const PartitionRequest& job, NodeFit& fit) {
  // Slurm passes over a node of which --core-spec would leave no core.
  const auto& spec = job.request.core_spec;
  if (const Count cores = fit.kind->cores_with_specialised();
      job.sets_core_spec() && !spec->threads && spec->count >= cores)
    return {{kCores, cores, spec->count + 1}};
  if (auto shortfall = check_node_config(job, *fit.kind)) return shortfall;
  fit.threads = usable_threads(job, *fit.kind);
  fit.least_memory = fit.kind->memory;
  if (auto shortfall = fit_cpus(job, fit)) return shortfall;
  const auto of_memory = fit_memory(job, fit);
  if (of_memory && !of_memory->passes_at_submission) return of_memory;
  for (const GresRequest& gres : job.request.gres) {
    if (auto shortfall = fit_gres(job, fit, gres)) return shortfall;
  }
  return of_memory;
}

bool wastes_threads(const PartitionRequest& job, const NodeFit& fit) {
  return job.size.tasks_per_core == MaybeUnlimited(1) &&
         modulo(job.size.cpus_per_task, fit.threads) != 0 && !job.cluster.select_linear;
}

bool tasks_own_cores(const PartitionRequest& job, const NodeFit& fit) {
  // Tasks that MaxMemPerCPU has enlarged to a share of --mem may or may not share a core.
  const bool may_share = !job.for_site_rule && job.size.memory_added_cpus &&
                         job.size.memory.per == Memory::Per::Node && job.size.cpus_per_task > 1;
  return wastes_threads(job, fit) && !job.request.tasks_per_socket && job.size.cpus_per_gpu == 0 &&
         !may_share;
}

bool tasks_of_a_socket_fit(const PartitionRequest& job, const NodeFit& fit) {
  const Count cores = multiply(job.request.tasks_per_socket.value_or(1),
                               divide_up(job.size.cpus_per_task, fit.threads));
  return !job.request.tasks_per_node && job.partition.unit != Unit::Socket &&
         add(cores, fit.kind->specialised_cores()) <= fit.kind->cores_per_socket;
}

Count cores_taken(const PartitionRequest& job, const NodeFit& fit, Count cpus) {
  if (job.size.whole_nodes) return multiply(divide_up(cpus, fit.capacity), fit.kind->cores);
  const Count per_task = job.size.cpus_per_task;
  Count cores = divide_up(cpus, fit.threads);
  if (tasks_own_cores(job, fit)) {
    cores = add(multiply(divide(cpus, per_task), divide_up(per_task, fit.threads)),
                divide_up(modulo(cpus, per_task), fit.threads));
  }
  if (job.partition.unit != Unit::Socket || fit.kind == &kAnyNode) return cores;
  // A socket is handed out with its specialised cores.
  const Count socket = fit.kind->cores_per_socket;
  return multiply(divide_up(cores, socket), socket);
}

Count cpus_counted(const PartitionRequest& job, const NodeFit& fit, Count cpus) {
  if (job.partition.unit == Unit::Cpu && !job.size.whole_nodes) return cpus;
  return multiply(cores_taken(job, fit, cpus), fit.kind->threads);
}

Count cpus_given_memory(const PartitionRequest& job, const NodeFit& fit, Count cpus) {
  if (job.partition.unit == Unit::Cpu && !job.size.whole_nodes) return cpus;
  const Count threads = fit.kind->threads;
  if (job.cluster.select_linear && !job.cluster.behaviour.linear_memory_follows_threads)
    return multiply(cores_taken(job, fit, cpus), threads);
  return multiply(cores_taken(job, fit, cpus),
                  std::min(threads, job.request.threads_per_core.value_or(threads)));
}

Count cores_on_like_nodes(const PartitionRequest& job, const NodeFit& fit, Count nodes) {
  return std::max(cores_taken(job, fit, job.cpus_asked(nodes)),
                  multiply(nodes, cores_taken(job, fit, job.min_cpus_per_node())));
}

NodeFit any_node_fit() { return {.kind = &kAnyNode, .available = kPlenty, .capacity = kPlenty}; }

Count gres_on_node(const NodeKind& kind, std::string_view name, std::string_view type) {
  if (&kind == &kAnyNode) return kPlenty;
  Count count = 0;
  for (const Gres& gres : kind.gres) {
    // A node may learn its types only when its slurmd registers.
    if (gres.name == name && (type.empty() || gres.type.empty() || iequals(gres.type, type)))
      count = add(count, gres.count);
  }
  return count;
}

Count cores_next_to_gpus(const PartitionRequest& job, const NodeKind& kind) {
  if (kind.cores_of_all_gpus == 0) return kind.cores_with_specialised();
  const GresRequest& gres = *job.request.only_gpu_entry();
  const Count gpus = gres.per_node > 0 ? gres.per_node : gres.per_job > 0 ? gres.per_job : kPlenty;
  return std::min(kind.cores_of_all_gpus, multiply(gpus, kind.most_cores_of_a_gpu));
}

Count gpus_with_node(const PartitionRequest& job, const NodeFit& fit) {
  const bool shares_gpus = std::ranges::any_of(
      job.request.gres, [](const GresRequest& gres) { return is_shared_gres(gres.name); });
  // Under select/linear a job gets only the GRES that it asks for.
  if (!job.size.whole_nodes || shares_gpus || job.cluster.select_linear) return 0;
  Count gpus = 0;
  for (const Gres& gres : fit.kind->gres) {
    if (gres.name == "gpu" && gres.consumed && gres.comes_with_node) gpus += gres.count;
  }
  return gpus;
}

Count cpus_for_all_gpus(const PartitionRequest& job, const NodeKind& kind) {
  return job.size.whole_nodes ? multiply(gres_on_node(kind, "gpu", {}), job.size.cpus_per_gpu) : 0;
}

Count gres_capacity(const PartitionRequest& job, const NodeFit& fit, const GresRequest& gres) {
  Count count = gres_on_node(*fit.kind, gres.name, gres.type);
  if (gres.per_node > 0) return std::min(count, gres.per_node);
  const Count cpus = job.cluster.select_linear
                         ? fit.kind->cpus
                         : job.partition.max_cpus_per_node.clip(fit.kind->cpus);
  if (gres.is_gpu() && job.size.cpus_per_gpu > 0)
    count = std::min(count, divide(cpus, job.size.cpus_per_gpu));
  if (gres.is_gpu() && job.size.memory_per_gpu > 0 && job.partition.counts_memory &&
      fit.kind != &kAnyNode) {
    count = std::min(count, divide(fit.kind->memory, job.size.memory_per_gpu));
  }
  return count;
}

}  // namespace sgate
