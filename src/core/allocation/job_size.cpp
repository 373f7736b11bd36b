#include "core/allocation/job_size.hpp"

#include "core/util/strings.hpp"

namespace sgate {
namespace {

// Slurm meets MaxMemPerCPU by giving the job more CPUs, whereas a job over MaxMemPerNode never
// starts.
void apply_max_memory(JobSize& size, const Request& request, const Partition& partition,
                      const Cluster& cluster, Bound bound) {
  const Memory most = *partition.max_memory;
  const bool known = cluster.hardware_is_fixed(partition);
  Count asked = size.memory.mib;
  if (size.memory.is_all() && known) asked = cluster.kinds[partition.first_kind].memory;

  if (most.per == Memory::Per::Cpu) {
    const Count cpus = divide_up(asked, most.mib);
    if (size.memory.per == Memory::Per::Cpu && cpus > 1) {
      size.memory.mib = divide_up(asked, cpus);
      size.may_be_larger = cluster.behaviour.memory_keeps_cpus_per_task && request.cpus_per_task &&
                           request.tasks_per_node && bound == Bound::Lower;
      if (size.may_be_larger) return;
      size.cpus_per_task = multiply(size.cpus_per_task, cpus);
      if (size.tasks) {
        size.cpus = multiply(*size.tasks, size.cpus_per_task);
      } else {
        size.mincpus = size.cpus_per_task;
      }
      size.memory_added_cpus = true;
    } else if (size.memory.per == Memory::Per::Node && cpus > size.mincpus) {
      size.mincpus = cpus;
      if (request.tasks_per_node) {
        size.cpus_per_task = divide_up(cpus, *request.tasks_per_node);
      } else if (size.tasks > Count{0} && cluster.behaviour.memory_resets_task_size) {
        size.cpus_per_task = divide_up(multiply(cpus, size.min_nodes), *size.tasks);
        size.cpus = multiply(size.cpus_per_task, *size.tasks);
        size.mincpus = divide(size.cpus, size.min_nodes);
      } else if (cluster.behaviour.memory_resets_task_size) {
        size.cpus_per_task = cpus;
        size.cpus = std::max(size.cpus, cpus);
      }
      size.memory_added_cpus = true;
    }
    return;
  }

  if (size.memory.per == Memory::Per::Cpu) {
    Count tasks = request.tasks_per_node.value_or(1);
    if (size.tasks && request.max_nodes)
      tasks = std::max(tasks, divide_up(*size.tasks, *request.max_nodes));
    Count cpus = std::max(multiply(tasks, size.cpus_per_task), size.mincpus);
    // Under select/linear a job can start before Slurm has marked it as taking whole nodes.
    if (known && (request.exclusive || (partition.unit == Unit::Node && !cluster.select_linear)))
      cpus = cluster.behaviour.exclusive_memory_by_largest_node
                 ? partition.most_cpus_with_specialised
                 : cluster.kinds[partition.first_kind].cpus_with_specialised();
    asked = multiply(asked, cpus);
  }
  if (asked > most.mib)
    size.over_max_memory = never(Cause::MaxMemPerNode, partition.name, "mem", most.mib, asked);
}

}  // namespace

Count lowest_node_count(const Request& request, const Resolution& resolution,
                        const Cluster& cluster) {
  const Qos* const qos = resolution.qos.empty() ? nullptr : resolution.qos[0];
  const bool lifted =
      cluster.behaviour.qos_keeps_min_nodes_off && qos != nullptr && qos->partition_min_nodes;
  const Count floor = lifted ? 0 : resolution.lowest_min_nodes;
  const Count asked = std::max(request.fewest_nodes(), resolution.listed_nodes);
  return request.max_nodes.value_or(floor) >= floor ? std::max(asked, floor) : asked;
}

Count cpus_per_gpu(const Request& request, const Partition& partition) {
  return request.cpus_per_gpu > 0 || request.cpus_per_task ? request.cpus_per_gpu
                                                           : partition.default_cpus_per_gpu;
}

JobSize size_job(const Request& request, const Resolution& resolution, const Partition& partition,
                 const Cluster& cluster, Bound bound) {
  JobSize size;
  size.min_nodes = lowest_node_count(request, resolution, cluster);
  if (request.max_nodes) size.max_nodes = MaybeUnlimited(*request.max_nodes);
  size.tasks = request.tasks;
  size.cpus_per_task = request.cpus_per_task.value_or(1);
  size.cpus = requested_cpus(request, resolution);
  size.mincpus = std::max(request.mincpus.value_or(1), size.cpus_per_task);
  if (request.tasks_per_node && !request.overcommit && size.tasks > Count{1}) {
    size.mincpus = std::max(size.mincpus, multiply(*request.tasks_per_node, size.cpus_per_task));
  }
  size.tasks_per_core = request.tasks_per_core.value_or(
      cluster.one_task_per_core ? MaybeUnlimited(1) : MaybeUnlimited::unlimited());
  size.whole_nodes = request.exclusive || partition.unit == Unit::Node ||
                     (request.core_spec && cluster.jobs_set_core_spec);
  if (bound == Bound::Upper && !cluster.behaviour.tries_partitions_apart)
    size.whole_nodes |= resolution.lists_exclusive_partition;
  size.feature_counts = resolution.feature_counts;

  size.memory = request.memory.value_or(partition.default_memory);
  if (size.memory.mib == 0 && request.memory) size.memory.per = Memory::Per::Node;
  if (partition.max_memory) apply_max_memory(size, request, partition, cluster, bound);

  for (const GresRequest& gres : request.gres) {
    if (!gres.is_gpu()) continue;
    size.cpus_per_gpu = cpus_per_gpu(request, partition);
    // With GPUs per task, DefCpuPerGPU sizes the tasks, and may do so despite --cpus-per-gpu.
    if (!request.cpus_per_task && (request.cpus_per_gpu == 0 || bound == Bound::Upper)) {
      size.cpus_per_task =
          std::max(size.cpus_per_task, multiply(gres.per_task, partition.default_cpus_per_gpu));
    }
    // With --ntasks-per-gpu, Slurm may give the job only the CPUs of its tasks.
    if (request.tasks_per_gpu && bound == Bound::Lower) size.cpus_per_gpu = 0;
    if (!request.memory && !cluster.select_linear) {
      size.memory_per_gpu =
          request.memory_per_gpu > 0 ? request.memory_per_gpu : partition.default_memory_per_gpu;
    }
  }
  return size;
}

bool names_tasks_of_cores_or_sockets(const Request& request, const JobSize& size) {
  return request.tasks_per_socket || size.tasks_per_core.limited();
}

Count gres_total(const GresRequest& gres, const Request& request, Count nodes) {
  // With --gpus-per-socket Slurm may use one socket of each node, whatever --sockets-per-node says.
  return std::max({gres.per_job, multiply(gres.per_node, nodes), multiply(gres.per_socket, nodes),
                   multiply(gres.per_task, request.tasks.value_or(1))});
}

Count gpu_total(const Request& request, Count nodes) {
  Count typed = 0;
  Count untyped = 0;
  for (const GresRequest& gres : request.gres) {
    if (!gres.is_gpu()) continue;
    Count& total = gres.type.empty() ? untyped : typed;
    total = add(total, gres_total(gres, request, nodes));
  }
  return std::max(typed, untyped);
}

void count_licenses_and_gres(TresCounts& counts, const Request& request, Count nodes,
                             const Cluster& cluster) {
  for (const LicenseRequest& license : request.licenses) {
    if (const auto id = cluster.find_tres("license", license.name)) counts[*id] = license.count;
  }
  for (const GresRequest& gres : request.gres) {
    const Count total = gres_total(gres, request, nodes);
    if (const auto id = cluster.find_tres("gres", gres.name)) {
      counts[*id] = gres.is_gpu() ? gpu_total(request, nodes) : std::max(counts[*id], total);
    }
    if (gres.type.empty()) continue;
    if (const auto id = cluster.find_tres("gres", gres.name, gres.type)) counts[*id] = total;
  }
}

void count_billing(TresCounts& counts, const Partition& partition, const Cluster& cluster) {
  if (partition.billing_weights.empty()) {
    counts[kBilling] = counts[kCpu];
    return;
  }
  double largest = 0;
  double sum = 0;
  for (TresIndex id = 0; id < std::min(counts.size(), partition.billing_weights.size()); ++id) {
    if (id == kBilling) continue;
    const double charge = static_cast<double>(counts[id]) * partition.billing_weights[id];
    const bool of_a_node = id == kCpu || id == kMemory || id == kNode ||
                           (cluster.tres_names[id].starts_with("gres/") && !cluster.bills_all_gres);
    if ((cluster.bills_max_tres || cluster.bills_all_gres) && of_a_node) {
      largest = std::max(largest, charge);
    } else {
      sum += charge;
    }
  }
  counts[kBilling] = truncate(largest + sum);
}

}  // namespace sgate
