#include "core/allocation/as_written.hpp"

namespace sgate {
namespace {

Count least_gpus_of_whole_nodes(const PartitionRequest& job, Count nodes, StepBudget& steps) {
  steps.spend(job.partition.kinds.size() / 8);
  Count least = kLargestCount;
  for (const NodeCount& entry : job.partition.kinds)
    least = std::min(least, gpus_with_node(job, {.kind = &job.cluster.kinds[entry.index]}));
  return multiply(least, job.cluster.behaviour.counts_gres_of_one_whole_node ? 1 : nodes);
}

}  // namespace

AllocationBounds allocation_as_written(const PartitionRequest& job, StepBudget& steps) {
  const Request& request = job.request;
  const JobSize& size = job.size;
  const Count nodes = size.min_nodes;
  // A node beyond the job's tasks may get neither a CPU nor its GRES.
  const Count with_tasks = nodes - job.nodes_beyond_tasks(nodes);
  const Count cpus = request.overcommit || request.tasks_per_gpu
                         ? with_tasks
                         : std::max(with_tasks, size.tasks.value_or(1));

  TresCounts least(job.cluster.tres_names.size());
  least[kNode] = nodes;
  // With --core-spec=0 a job has tasks on specialised cores, which Slurm does not count.
  least[kCpu] = request.core_spec ? with_tasks : cpus;
  if (job.partition.counts_memory && size.memory_per_gpu == 0)
    least[kMemory] = multiply(size.memory.mib, size.memory.per == Memory::Per::Cpu ? cpus : nodes);
  count_licenses_and_gres(least, request, with_tasks, job.cluster);
  if (size.whole_nodes && job.cluster.hardware_is_fixed(job.partition)) {
    const Count for_tasks = divide_up(cpus, job.partition.most_cpus_with_specialised);
    least[kCpu] =
        std::max(least[kCpu], multiply(std::max(nodes, for_tasks), job.partition.least_cpus));
    if (const auto id = job.cluster.find_tres("gres", "gpu"))
      least[*id] = std::max(least[*id], least_gpus_of_whole_nodes(job, nodes, steps));
  }
  count_billing(least, job.partition, job.cluster);
  TresCounts most(least.size(), kLargestCount);
  return {
      .nodes = nodes, .least = std::move(least), .most = std::move(most), .fit = any_node_fit()};
}

}  // namespace sgate
