#include "core/verdict/node_doubts.hpp"

namespace sgate {
namespace {

class Doubts {
 public:
  Doubts(const PartitionRequest& job, const AllocationBounds& allocation,
         const Resolution& resolution)
      : job_(job),
        request_(job.request),
        size_(job.size),
        slurm_(job.cluster.behaviour),
        resolution_(resolution),
        fit_(allocation.fit),
        kind_(*allocation.fit.kind),
        nodes_(allocation.nodes),
        mixed_(allocation.mixed) {}

  [[nodiscard]] bool any() const {
    const bool is_unusual = request_.beyond_model != Beyond::Nothing || request_.tasks_per_gpu;
    return (is_unusual && (spans_sockets() || nodes_ > 1 || !request_.gres.empty())) ||
           is_left_to_slurm() || about_the_choice_of_nodes() || about_binding() ||
           about_max_cpus_per_node() || about_tasks() || about_restricted_cores() ||
           about_sockets() || about_gres() || about_cpus_of_gpus();
  }

 private:
  [[nodiscard]] bool spans_sockets() const {
    return divide_up(job_.cpus_asked(nodes_), nodes_) > kind_.cores_per_socket;
  }

  // Of the jobs whose nodes no verdict covers, the model follows only those with --core-spec or
  // --thread-spec, and takes each thread of the latter for a core.
  [[nodiscard]] bool is_left_to_slurm() const {
    if (!resolution_.only_nodes_are_unsure) return false;
    if (!resolution_.only_core_spec_is_unsure) return true;
    const Count spare = subtract(multiply(nodes_, fit_.capacity), job_.cpus_asked(nodes_));
    return request_.core_spec->threads && kind_.threads > 1 &&
           spare < multiply(multiply(nodes_, request_.core_spec->count), kind_.threads);
  }

  [[nodiscard]] bool about_the_choice_of_nodes() const {
    // Slurm picks a tree of switches before it knows whether the job fits that one.
    const bool may_get_a_small_tree =
        nodes_ > 1 && job_.partition.trees > 1 &&
        (job_.cluster.node_weights > 1 || !request_.constraint.empty() ||
         !resolution_.excluded_nodes.empty() || !request_.gres.empty() ||
         job_.partition.max_cpus_per_node.limited() || size_.cpus_per_task > 1);
    // With switches, select/linear can refuse a job that only the partition's larger nodes hold.
    const bool may_get_small_nodes = job_.cluster.select_linear && job_.cluster.topology_tree &&
                                     size_.cpus > multiply(nodes_, job_.partition.least_cpus);
    // Slurm takes no node count but those of the list. For --contiguous it may leave out the GPUs.
    const bool misses_its_list = request_.node_count_from(nodes_) != nodes_;
    const bool counts_gres_of_job = job_.has_gres_per_job() || job_.has_gres_per_task();
    const bool is_in_a_row =
        job_.heeds_contiguous() &&
        (counts_gres_of_job ||
         (nodes_ > 1 && (job_.cluster.select_linear || !job_.cluster.blocks.is_absent)));
    // Segments are held against the sizes of the blocks, and not against which nodes suit the job.
    const bool has_open_segments =
        request_.segment > 0 && nodes_ > 1 &&
        (job_.cluster.blocks.base.empty() || fit_.available < job_.partition.nodes ||
         nodes_ > size_.min_nodes || !resolution_.required_nodes.empty() ||
         !request_.node_counts.empty());
    // The nodes of a --nodelist may take all of the job's --gpus, and leave none for a further
    // node.
    const Count listed = resolution_.required_nodes.size();
    const bool adds_to_list = job_.has_gres_per_job() && listed > 0 && nodes_ > listed;
    return may_get_a_small_tree || may_get_small_nodes || misses_its_list || is_in_a_row ||
           has_open_segments || adds_to_list || job_.has_feature_counts() ||
           !is_plain(request_.prefer);
  }

  // A job that is bound to its GPUs is sure only of the cores next to one of them.
  [[nodiscard]] bool about_binding() const {
    if (!request_.enforces_binding || request_.gres.empty()) return false;
    const Count cores = cores_taken(job_, fit_, divide_up(job_.cpus_asked(nodes_), nodes_));
    return request_.gres.size() > 1 || mixed_ || (nodes_ > 1 && request_.gres[0].per_node == 0) ||
           request_.gres[0].per_socket > 0 || request_.sockets_per_node ||
           request_.cores_per_socket ||
           (kind_.most_cores_of_a_gpu > 0 &&
            (size_.whole_nodes || size_.memory_added_cpus ||
             add(cores, kind_.specialised_cores()) > kind_.most_cores_of_a_gpu));
  }

  // The limit may be held against more CPUs than the job asks for: those of -B, of whole cores or
  // sockets, or of a whole node with its specialised cores.
  [[nodiscard]] bool about_max_cpus_per_node() const {
    const MaybeUnlimited limit = job_.partition.max_cpus_per_node;
    const Count named_cores =
        multiply(request_.sockets_per_node.value_or(1), request_.cores_per_socket.value_or(1));
    return !limit.allows(named_cores) || lacks_cpus_as_owner(job_, kind_) ||
           job_.loses_part_of_a_core(kind_) ||
           (job_.partition.unit == Unit::Socket && !limit.allows(kind_.cpus) &&
            (size_.cpus > divide(kind_.cpus, kind_.sockets) || kind_.specialised_cores() > 0)) ||
           (size_.whole_nodes && !job_.cluster.select_linear &&
            !limit.allows(kind_.cpus_with_specialised()));
  }

  // Under RestrictedCoresPerGPU a job gets the cores of a GPU only together with that GPU.
  [[nodiscard]] bool about_restricted_cores() const {
    const Count restricted = job_.partition.most_restricted_cores;
    const Count cores = cores_taken(job_, fit_, divide_up(job_.cpus_asked(nodes_), nodes_));
    return restricted > 0 && add(cores, restricted) > kind_.cores &&
           gpu_total(request_, nodes_) < multiply(nodes_, gres_on_node(kind_, "gpu", {}));
  }

  [[nodiscard]] bool about_tasks() const {
    const Count per_task = size_.cpus_per_task;
    // A node must have the CPUs of --mincpus, and yet is given only those of its tasks.
    const Count tasks_of_a_node =
        request_.tasks_per_node.value_or(nodes_ == 1 ? request_.tasks.value_or(1) : 1);
    const bool outdoes_its_tasks =
        slurm_.cpus_follow_tasks && request_.mincpus > multiply(tasks_of_a_node, per_task);
    // Newer releases refuse -c 3 --ntasks-per-core=2 on cores of two threads.
    const bool splits_cores = slurm_.trims_cores_to_tasks && size_.tasks_per_core.limited() &&
                              size_.tasks_per_core.value() > 1 && per_task > kind_.threads &&
                              modulo(per_task, kind_.threads) != 0;
    // Beside GRES, Slurm looks for a CPU for each task that a node must hold, despite --overcommit.
    const bool overcommits_a_node =
        request_.overcommit && !request_.gres.empty() &&
        (request_.tasks_per_socket || request_.max_nodes == Count{1} ||
         job_.cluster.select_linear) &&
        multiply(request_.tasks_per_socket.value_or(request_.tasks.value_or(1)), per_task) >
            fit_.capacity;
    // For a job with GRES, the model also counts a node's last CPUs, which are too few for a task.
    const bool needs_odd_cpus =
        !request_.gres.empty() && !request_.overcommit &&
        multiply(nodes_, fit_.capacity - modulo(fit_.capacity, per_task)) < size_.cpus && !mixed_;
    return needs_odd_cpus || outdoes_its_tasks || splits_cores || overcommits_a_node ||
           divide_up(request_.tasks.value_or(0), request_.tasks_per_node.value_or(0)) > nodes_ ||
           multiply(request_.tasks_per_node.value_or(1), per_task) > fit_.capacity;
  }

  [[nodiscard]] bool about_sockets() const {
    const bool has_gres = !request_.gres.empty();
    // With -B, Slurm may use fewer of a node's CPUs.
    const bool names_cores = request_.sockets_per_node || request_.cores_per_socket;
    // GRES that are bound to cores may leave a job only one socket of each node.
    const bool binds_gres =
        has_gres && (job_.cluster.select_linear || job_.partition.beyond_model != Beyond::Nothing);
    // So may --ntasks-per-socket, for a job with GRES or, in newer releases, with several nodes.
    const bool fills_one_socket =
        request_.tasks_per_socket &&
        (slurm_.trims_cores_to_tasks
             ? has_gres || (nodes_ > 1 && !tasks_of_a_socket_fit(job_, fit_))
             : (spans_sockets() || nodes_ > 1) && has_gres);
    // Slurm may want room on the node for a full --ntasks-per-socket, even under --overcommit.
    const bool outgrows_a_node =
        multiply(request_.tasks_per_socket.value_or(0), size_.cpus_per_task) > fit_.capacity;
    // Under CR_Socket, a socket with a specialised core may be of no use to the job.
    const bool needs_specialised_socket = job_.partition.unit == Unit::Socket &&
                                          kind_.specialised_cores() > 0 &&
                                          (has_gres || names_cores || spans_sockets());
    return (names_cores && size_.cpus > kind_.cores) || (binds_gres && spans_sockets()) ||
           fills_one_socket || outgrows_a_node || needs_specialised_socket;
  }

  // Each node must get at least one of each GRES, and must have enough for all the tasks of a
  // socket. Shards and mps must all come from one GPU.
  [[nodiscard]] bool about_gres() const {
    const Count gpus = std::max<Count>(gres_on_node(kind_, "gpu", {}), 1);
    return std::ranges::any_of(request_.gres, [&](const GresRequest& gres) {
      const Count of_node = gres_on_node(kind_, gres.name, gres.type);
      return (request_.max_nodes && gres_total(gres, request_, nodes_) < nodes_) ||
             multiply(gres.per_task, request_.tasks_per_socket.value_or(0)) > of_node ||
             (is_shared_gres(gres.name) && gres.per_node > divide(of_node, gpus));
    });
  }

  [[nodiscard]] bool about_cpus_of_gpus() const {
    if (size_.cpus_per_gpu == 0) return false;
    if (fit_.short_of_gpus) return true;
    const Count gpus = gpu_total(request_, nodes_);
    // A node's memory can leave it too few CPUs for all its GPUs.
    if (gpus > multiply(nodes_, divide(fit_.capacity, size_.cpus_per_gpu)) ||
        cpus_for_all_gpus(job_, kind_) > kind_.cpus)
      return true;
    if (size_.cpus <= multiply(gpus, size_.cpus_per_gpu) || job_.names_tasks_that_fit(kind_.cores))
      return false;
    // A node may give no more CPUs than its GPUs bring. In newer releases DefCpuPerGPU does that
    // too.
    const bool counts_gpus_of_job =
        (request_.tasks_per_node || nodes_ > 1) && job_.has_gres_per_job();
    return (slurm_.stalls_more_cpus_than_gpus_bring && nodes_ > 1) ||
           (request_.cpus_per_gpu > 0 &&
            (counts_gpus_of_job || size_.cpus > multiply(nodes_, kind_.cores)));
  }

  const PartitionRequest& job_;
  const Request& request_;
  const JobSize& size_;
  const SlurmBehaviour& slurm_;
  const Resolution& resolution_;
  const NodeFit& fit_;
  const NodeKind& kind_;
  Count nodes_;
  bool mixed_;
};

}  // namespace

bool may_lack_nodes(const PartitionRequest& job, const AllocationBounds& allocation,
                    const Resolution& resolution) {
  return Doubts(job, allocation, resolution).any();
}

bool lacks_cpus_as_owner(const PartitionRequest& job, const NodeKind& kind) {
  return job.request.exclusive_to_owner && !job.cluster.select_linear &&
         job.cluster.behaviour.owner_needs_all_cpus &&
         !job.partition.max_cpus_per_node.allows(kind.cpus);
}

}  // namespace sgate
