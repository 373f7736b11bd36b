#include "core/rules/simple_bound.hpp"

#include "core/allocation/gres_cores.hpp"

namespace sgate {

bool may_get_idle_cores(const PartitionRequest& job) {
  return job.size.whole_nodes || job.partition.unit == Unit::Socket || has_gres_cpus(job) ||
         job.nodes_with_idle_cores(job.highest_nodes()) > 0;
}

SimpleBound::SimpleBound(const Request& request, const Resolution& resolution,
                         const Cluster& cluster)
    : jobs_(requests_for_rules(request, resolution, cluster)) {
  resolution.steps->spend(jobs_.size() * 2);
}

Count SimpleBound::fewest_nodes() const {
  // A listed partition without GPUs must not make one node seem enough for any number of them.
  Count gpus_of_a_node = 0;
  for (const PartitionRequest& job : jobs_)
    gpus_of_a_node = std::max(gpus_of_a_node, job.partition.most_gpus);

  Count fewest = kLargestCount;
  for (const PartitionRequest& job : jobs_) {
    Count needs = divide_up(job.size.cpus, job.partition.most_cpus_with_specialised);
    if (job.partition.counts_memory) {
      const Count memory = multiply(job.size.cpus, job.size.memory_per_cpu());
      needs = std::max(needs, divide_up(memory, job.partition.most_memory));
    }
    if (job.partition.nodes > 0)
      needs = std::max(needs, divide_up(gpu_total(job.request, 1), gpus_of_a_node));
    fewest = std::min(fewest, std::max(job.lowest_nodes(), std::min(needs, job.highest_nodes())));
  }
  return fewest;
}

Count SimpleBound::most_nodes() const {
  Count most = 0;
  for (const PartitionRequest& job : jobs_)
    most = std::max({most, job.lowest_nodes(), job.highest_nodes()});
  return most;
}

SizeCounts SimpleBound::size_on(Count width) const {
  SizeCounts most;
  for (const PartitionRequest& job : jobs_) {
    const Partition& partition = job.partition;
    Count nodes = std::min(width, job.highest_nodes());
    if (job.cluster.hardware_is_fixed(partition)) nodes = std::min(nodes, partition.nodes);
    nodes = std::max(nodes, job.lowest_nodes());
    Count cores = job.most_cpus(nodes);
    if (partition.nodes > 0) {
      const Count all = multiply(nodes, partition.most_cores);
      cores = may_get_idle_cores(job) ? all : std::min(cores, all);
    }
    most = most.at_least(
        {nodes, cores,
         std::max(job.most_gpus(nodes), job.size.whole_nodes && !job.cluster.select_linear
                                            ? multiply(nodes, partition.most_gpus)
                                            : 0)});
  }
  return most;
}

SizeCounts SimpleBound::requested() const {
  const PartitionRequest& job = jobs_[0];
  return {job.lowest_nodes(), divide_up(job.size.cpus, job.partition.most_threads),
          gpu_total(job.request, job.lowest_nodes())};
}

}  // namespace sgate
