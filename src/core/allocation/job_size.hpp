// A request with one partition's defaults filled in, as Slurm's scheduler sees it.
//
// Mirrors slurmctld/job_mgr.c: _copy_job_desc_to_job_record(), _valid_pn_min_mem() and
// calc_job_billable_tres(); and assoc_mgr_tres_weighted() of common/assoc_mgr.c.
#pragma once

#include "core/limits/resolve.hpp"

namespace sgate {

struct JobSize {
  Count min_nodes = 1;
  MaybeUnlimited max_nodes;
  std::optional<Count> tasks;
  Count cpus_per_task = 1;
  Count cpus = 1;     // of the whole job
  Count mincpus = 1;  // the CPUs that each of its nodes must have free
  MaybeUnlimited tasks_per_core;
  bool whole_nodes = false;

  Memory memory;
  Count memory_per_gpu = 0;  // if set, Slurm ignores `memory`
  Count cpus_per_gpu = 0;

  JobFeatureCounts feature_counts;

  bool memory_added_cpus = false;  // through MaxMemPerCPU
  bool may_be_larger = false;      // Slurm may add CPUs to these, by rules that are not modelled
  std::optional<Finding> over_max_memory;

  // The result is 0 for a job whose memory is per node or per GPU.
  [[nodiscard]] Count memory_per_cpu() const {
    return memory_per_gpu == 0 && memory.per == Memory::Per::Cpu ? memory.mib : 0;
  }
};

// The job's lowest node count, raised by its node list and by MinNodes.
Count lowest_node_count(const Request& request, const Resolution& resolution,
                        const Cluster& cluster);

// Where the size is not certain, a verdict needs the least that it can be, and a cap the most.
enum class Bound { Lower, Upper };

JobSize size_job(const Request& request, const Resolution& resolution, const Partition& partition,
                 const Cluster& cluster, Bound bound = Bound::Lower);

// How many of a GRES the job takes on that many nodes.
Count gres_total(const GresRequest& gres, const Request& request, Count nodes);
Count gpu_total(const Request& request, Count nodes);

// Fills in the licenses and GRES that the job asks for.
void count_licenses_and_gres(TresCounts& counts, const Request& request, Count nodes,
                             const Cluster& cluster);
// Fills in billing, from all the other TRES in `counts`.
void count_billing(TresCounts& counts, const Partition& partition, const Cluster& cluster);

// --cpus-per-gpu, or else DefCpuPerGPU, which does not apply beside --cpus-per-task.
Count cpus_per_gpu(const Request& request, const Partition& partition);

// Whether the job has a count of tasks per core or socket, as under CR_ONE_TASK_PER_CORE. Slurm
// asks a node with GRES for only that many tasks, even if the job has --nodes=1.
bool names_tasks_of_cores_or_sockets(const Request& request, const JobSize& size);

}  // namespace sgate
