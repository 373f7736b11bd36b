#include "core/allocation/estimator.hpp"

#include <array>

#include "core/model/constraint.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

// Up to kFewKinds kinds, each subset is a NodeSet. With more, all mixtures share one looser
// NodeSet. The non-empty subsets of kFewKinds kinds as bit masks, with the smallest subsets first.
constexpr std::array<unsigned, 15> kCombinations{1, 2, 4, 8, 3, 5, 6, 9, 10, 12, 7, 11, 13, 14, 15};

Precision modelled_unless(bool unknown) {
  return unknown ? Precision::WholeNodes : Precision::Modelled;
}

// Where the nodes have enough GPUs, it is the memory or the CPUs of each GPU that do not fit.
Finding what_gpus_lack(const PartitionRequest& job, const Fits& fits, Finding finding) {
  const auto gres = std::ranges::find(job.request.gres, finding.resource, &GresRequest::spelling);
  const auto on_nodes = [&](auto amount) {
    return sum_over(fits, finding.nodes, Pick::Largest,
                    [&](const NodeFit& fit) { return amount(*fit.kind); });
  };
  if (gres == job.request.gres.end() || on_nodes([&](const NodeKind& kind) {
                                          return gres_on_node(kind, gres->name, gres->type);
                                        }) < finding.requested)
    return finding;
  for (const auto& [resource, field, each] :
       {std::tuple("mem", &NodeKind::memory, job.size.memory_per_gpu),
        {"cpu", &NodeKind::cpus, job.size.cpus_per_gpu}}) {
    const Count has = on_nodes([field = field](const NodeKind& kind) { return kind.*field; });
    if (multiply(finding.requested, each) <= has) continue;
    finding.resource = resource;
    finding.value = has;
    finding.requested = multiply(finding.requested, each);
    break;
  }
  return finding;
}

// MaxMemPerCPU turns too much memory into too many CPUs. If no node has that memory, it is to
// blame.
Finding as_memory(const PartitionRequest& job, Finding finding) {
  const auto& asked = job.request.memory;
  if (finding.resource != "cpu" || !job.size.memory_added_cpus || !asked) return finding;
  const Count tasks = divide(job.min_cpus_per_node(), job.size.cpus_per_task);
  const Count memory =
      multiply(asked->mib,
               asked->per == Memory::Per::Cpu ? tasks * job.request.cpus_per_task.value_or(1) : 1);
  if (memory <= job.partition.most_memory) return finding;
  return never(Cause::NodeTooSmall, job.partition.name, "mem", job.partition.most_memory, memory);
}

// Some releases give an overcommitted job the CPUs of one task on each node. If it names any TRES
// per task or takes whole nodes, they then want CPUs for all its tasks.
bool overcommit_lacks_cpus(const PartitionRequest& job, const Fits& fits) {
  const JobSize& size = job.size;
  if (!job.cluster.behaviour.stalls_overcommit_with_cpus_per_task || !job.request.overcommit)
    return false;
  const Count cpus = multiply(job.request.tasks_of_a_node(size.min_nodes), size.cpus_per_task);
  if (!size.whole_nodes) return job.request.has_tres_per_task && cpus > size.mincpus;
  return !job.cluster.select_linear &&
         std::ranges::any_of(fits, [&](const NodeFit& fit) { return cpus > fit.capacity; });
}

// Requests that some releases leave pending for ever, although the hardware fits them. Advice must
// not suggest these.
bool stalls(const PartitionRequest& job, const Fits& fits, Count nodes) {
  const JobSize& size = job.size;
  const SlurmBehaviour& slurm = job.cluster.behaviour;
  const auto lacks_memory = [&](const NodeFit& fit) {
    return multiply(fit.kind->cpus, size.memory.mib) > fit.least_memory;
  };
  const bool names_tasks_of_nodes = std::ranges::all_of(
      fits, [&](const NodeFit& fit) { return job.names_tasks_that_fit(fit.kind->cores); });
  return overcommit_lacks_cpus(job, fits) ||
         (slurm.stalls_more_cpus_than_gpus_bring && size.cpus_per_gpu > 0 &&
          !names_tasks_of_nodes &&
          size.cpus > multiply(gpu_total(job.request, nodes), size.cpus_per_gpu)) ||
         ((slurm.stalls_sockets_short_of_memory || !job.request.gres.empty() || size.cpus > 1) &&
          job.partition.unit == Unit::Socket && job.partition.counts_memory &&
          size.memory.per == Memory::Per::Cpu && std::ranges::any_of(fits, lacks_memory));
}

// Whether Slurm works out a number of tasks for each node when it gives the job its GRES.
bool gres_count_tasks(const PartitionRequest& job) {
  const Request& request = job.request;
  return !request.gres.empty() &&
         (request.tasks || request.tasks_per_node || request.tasks_per_gpu || request.overcommit ||
          job.size.tasks_per_core.limited() || job.size.cpus_per_gpu > 0 ||
          job.has_gres_per_task() || request.enforces_binding || request.has_gres_per_socket());
}

// Unless a node must hold more of its tasks, a job with shards or mps gets only the cores next to
// one GPU there. On nodes with a GPU for each 8 cores, `-n 16 --gres=shard:1` takes two.
bool spreads_beside_shares(const PartitionRequest& job, const Fits& fits) {
  const Request& request = job.request;
  const auto has_too_few_cores = [&](const NodeFit& fit) {
    const Count cores = fit.kind->most_cores_of_a_gpu;
    return cores > 0 && cores < std::min(fit.kind->cores, cores_taken(job, fit, job.size.cpus));
  };
  return std::ranges::any_of(request.gres, is_shared_gres, &GresRequest::name) &&
         !request.tasks_per_node && job.highest_nodes() > 1 &&
         std::ranges::any_of(fits, has_too_few_cores);
}

Count most_cpus_asked_of_a_node(const PartitionRequest& job) {
  const Count tasks = job.request.tasks_per_node.value_or(kLargestCount);
  return std::max(job.size.mincpus,
                  std::min(job.size.cpus, multiply(tasks, job.size.cpus_per_task)));
}

// Whether the cores next to the job's GPUs may be too few for what the model puts on a node.
bool lacks_bound_cores(const PartitionRequest& job, const Fits& fits) {
  return job.is_bound_by_cons_res() && std::ranges::any_of(fits, [&](const NodeFit& fit) {
           const NodeKind& kind = *fit.kind;
           return subtract(cores_next_to_gpus(job, kind), kind.specialised_cores()) <
                  std::min(kind.cores, divide_up(most_cpus_asked_of_a_node(job), fit.threads));
         });
}

// See SlurmBehaviour::adds_up_gpus_of_other_nodes.
bool may_stall_on_one_node(const PartitionRequest& job, StepBudget& steps) {
  const GresRequest* const gpus = job.request.only_gpu_entry();
  if (!job.cluster.behaviour.adds_up_gpus_of_other_nodes || gpus == nullptr || gpus->per_job < 2 ||
      job.lowest_nodes() > 1)
    return false;
  steps.spend(job.partition.kinds.size() / 8);
  return std::ranges::any_of(job.partition.kinds, [&](const NodeCount& entry) {
    const Count has = gres_on_node(job.cluster.kinds[entry.index], gpus->name, gpus->type);
    return has > 0 && has < gpus->per_job;
  });
}

}  // namespace

AllocationEstimator::AllocationEstimator(const PartitionRequest& job, const Resolution& resolution)
    : job_(job),
      steps_(resolution.steps),
      choice_(choose_nodes(job, resolution)),
      required_(total(choice_.fits, &NodeFit::required)),
      cores_are_reserved_(resolution.cores_are_reserved) {
  steps_->spend(4);
  if (!choice_.hardware_known) job_.size.whole_nodes = false;
}

bool AllocationEstimator::approximate() const {
  return size_is_approximate() || job_.request.plane_or_arbitrary;
}

bool AllocationEstimator::node_count_is_approximate() const {
  return size_is_approximate() || !is_plain(job_.request.binding_constraint());
}

bool AllocationEstimator::size_is_approximate() const {
  return job_.request.overcommit || is_approximate_besides_overcommit();
}

bool AllocationEstimator::is_approximate_besides_overcommit() const {
  const Request& request = job_.request;
  return !choice_.hardware_known || contains(request.binding_constraint(), "*") ||
         request.tasks_per_gpu || request.has_gres_per_socket() || job_.size.may_be_larger;
}

bool AllocationEstimator::dependable() const {
  const Request& request = job_.request;
  // With --gpus-per-task on several nodes, Slurm can fail to lay the tasks out, and hold the job.
  const bool gpus_by_task = job_.has_gres_per_task();
  const bool on_one_node = std::ranges::all_of(
      choice_.fits, [&](const NodeFit& fit) { return !shortfall({fit}, 1, Pick::Largest); });
  if (gpus_by_task && !request.tasks_per_node && !(on_one_node && job_.lowest_nodes() == 1))
    return false;
  // So it can with --gpus, where it takes a node's threads for room for tasks that need cores.
  const auto leaves_threads = [](const NodeFit& fit) { return fit.threads < fit.kind->threads; };
  if (job_.has_gres_per_job() && !request.tasks_per_node && !on_one_node &&
      std::ranges::any_of(choice_.fits, leaves_threads))
    return false;
  // With --ntasks-per-socket, newer releases refuse some jobs that have GRES or several nodes.
  const auto fits_sockets = [&](const NodeFit& fit) { return tasks_of_a_socket_fit(job_, fit); };
  if (request.tasks_per_socket && job_.cluster.behaviour.trims_cores_to_tasks &&
      !request.cores_per_socket &&
      !(request.gres.empty() && (on_one_node || std::ranges::all_of(choice_.fits, fits_sockets))))
    return false;
  if (gpus_by_task && modulo(request.tasks.value_or(0), request.tasks_per_node.value_or(1)) != 0)
    return false;
  // With --cpus-per-gpu too, it may count more GPUs than the tasks have.
  if (gpus_by_task && !request.tasks_per_node && request.cpus_per_gpu > 0) return false;
  // sbatch takes no more nodes than --gpus, and Slurm no more tasks than the nodes are to hold.
  const auto outnumbers = [&](const GresRequest& gres) {
    return gres.per_job > 0 && request.min_nodes > gres.per_job;
  };
  if (std::ranges::any_of(request.gres, outnumbers) ||
      (request.tasks_per_node && request.max_nodes &&
       request.tasks > multiply(*request.tasks_per_node, *request.max_nodes)))
    return false;
  if ((request.max_nodes == Count{1} || request.tasks == Count{1}) &&
      may_stall_on_one_node(job_, *steps_))
    return false;
  if (job_.size.may_be_larger || stalls(job_, choice_.fits, job_.lowest_nodes())) return false;
  // Slurm wants a core for each CPU that a GPU brings if the job leaves threads idle.
  const auto is_tight = [&](const NodeFit& fit) {
    return job_.size.cpus_per_gpu > 0 && fit.threads < fit.kind->threads &&
           job_.cpus_asked(job_.highest_nodes()) > multiply(job_.highest_nodes(), fit.capacity);
  };
  if (std::ranges::all_of(choice_.fits, is_tight) ||
      (job_.lowest_nodes() > 1 && std::ranges::any_of(choice_.fits, is_tight)))
    return false;
  // Under select/linear, MaxMemPerNode may or may not count all the CPUs of a node.
  if (const auto& most = job_.partition.max_memory;
      job_.cluster.select_linear && most && most->per == Memory::Per::Node &&
      job_.size.memory.per == Memory::Per::Cpu &&
      multiply(job_.size.memory.mib, job_.partition.most_cpus) > most->mib)
    return false;
  // It also may not start a job with --mem=0 on several nodes that differ in memory.
  if (job_.cluster.select_linear && job_.partition.counts_memory && job_.size.memory.is_all() &&
      job_.lowest_nodes() > 1 && job_.partition.least_memory != job_.partition.most_memory)
    return false;
  // A whole node brings the shards of all its GPUs, which a job may be unable to get.
  if (job_.size.whole_nodes &&
      std::ranges::any_of(request.gres, is_shared_gres, &GresRequest::name))
    return false;
  // Under CR_Socket, Slurm may not offer a socket that has a specialised core.
  const auto loses_a_socket = [&](const NodeFit& fit) {
    const NodeKind& kind = *fit.kind;
    const Count sure = subtract(kind.sockets, kind.specialised_cores()) * kind.cores_per_socket;
    return kind.specialised_cores() > 0 &&
           multiply(sure, fit.threads) < most_cpus_asked_of_a_node(job_);
  };
  if (job_.partition.selects_sockets && std::ranges::any_of(choice_.fits, loses_a_socket))
    return false;
  if (spreads_beside_shares(job_, choice_.fits) || lacks_bound_cores(job_, choice_.fits))
    return false;
  return !contains(request.binding_constraint(), "*") &&
         !(request.overcommit && request.tasks_per_node && request.tasks > request.tasks_per_node);
}

std::optional<Finding> AllocationEstimator::sure_stall() const {
  const JobSize& size = job_.size;
  const Request& request = job_.request;
  if (!overcommit_lacks_cpus(job_, choice_.fits) || size.cpus > size.min_nodes ||
      size.tasks <= job_.highest_nodes() || size.memory_added_cpus || job_.has_feature_counts() ||
      request.plane_or_arbitrary || !choice_.hardware_known)
    return std::nullopt;
  Finding finding = never(Cause::OvercommitStalls, job_.partition.name);
  if (!size.whole_nodes) {
    // With --cpus-per-task=1, some such jobs start.
    const bool is_sure = size.cpus_per_task > 1 && size.mincpus <= size.cpus_per_task &&
                         request.gres.empty() && job_.partition.unit != Unit::Socket &&
                         job_.partition.most_threads <= 2;
    return is_sure ? std::optional(finding) : std::nullopt;
  }
  finding.resource = "cpu";
  finding.nodes = job_.highest_nodes();
  finding.value = multiply(finding.nodes, job_.partition.most_cpus_with_specialised);
  finding.requested = multiply(*size.tasks, request.cpus_per_task.value_or(1));
  const bool may_get_more_nodes = request.spread_job || request.limits_placement() ||
                                  request.tasks_per_node || request.tasks_per_gpu;
  return finding.requested > finding.value && !may_get_more_nodes ? std::optional(finding)
                                                                  : std::nullopt;
}

bool AllocationEstimator::fits_any_idle_nodes() const {
  const Request& request = job_.request;
  // For a job with GRES, the model counts CPUs that are too few for a task and that Slurm may not.
  const auto has_odd_end = [&](const NodeFit& fit) {
    return modulo(fit.capacity, job_.size.cpus_per_task) != 0 && fit.capacity < job_.size.cpus;
  };
  if (job_.cluster.behaviour.trims_cores_to_tasks && !request.gres.empty() &&
      std::ranges::any_of(choice_.fits, has_odd_end))
    return false;
  // Whole sockets, specialised cores and the CPUs of GPUs can use up a partition's limit on a node
  // or socket before the job's tasks do.
  const Partition& partition = job_.partition;
  const bool gpus_bring_cpus = job_.size.cpus_per_gpu > 0;
  if (!partition.max_cpus_per_node.allows(partition.most_cpus_with_specialised) &&
      (partition.unit == Unit::Socket || gpus_bring_cpus ||
       partition.most_cpus < partition.most_cpus_with_specialised))
    return false;
  if (partition.max_cpus_per_socket.limited() && gpus_bring_cpus) return false;
  if (partition.max_cpus_per_node.limited() &&
      std::ranges::any_of(choice_.fits,
                          [&](const NodeFit& fit) { return job_.loses_part_of_a_core(*fit.kind); }))
    return false;
  if (partition.most_restricted_cores > 0 || may_stall_on_one_node(job_, *steps_)) return false;
  return !node_count_is_approximate() && !job_.has_feature_counts() && !request.core_spec &&
         request.reservation.empty() && !request.limits_placement() &&
         (request.gres.empty() || job_.partition.beyond_model == Beyond::Nothing);
}

Count AllocationEstimator::cpus_granted(const NodeSet& node_set, Count nodes) const {
  const JobSize& size = job_.size;
  const Count per_task = size.cpus_per_task;
  Count cpus = job_.cpus_asked(nodes);
  if (const auto for_tasks = job_.cpus_for_tasks(nodes)) cpus = std::min(cpus, *for_tasks);
  // With GRES or --ntasks-per-socket, Slurm may allocate only the CPUs that the tasks need,
  // whatever --mincpus says. On several nodes it may also pass over a --mincpus that whole tasks
  // cannot fill, and anywhere one that is above MaxCPUsPerNode.
  const bool uneven =
      !size.memory_added_cpus && ((nodes > 1 && modulo(size.mincpus, per_task) != 0) ||
                                  !job_.partition.max_cpus_per_node.allows(size.mincpus));
  // With --ntasks-per-gpu, a job may get only the CPUs of its tasks. With --ntasks-per-node, a node
  // can get more of the job's --gpus than it has CPUs for.
  const bool short_of_cpus = job_.request.tasks_per_gpu ||
                             (nodes > 1 && job_.request.tasks_per_node && job_.has_gres_per_job());
  const Count of_gpus =
      short_of_cpus ? 0 : multiply(gpu_total(job_.request, nodes), size.cpus_per_gpu);
  if (gres_count_tasks(job_) || job_.request.tasks_per_socket || uneven) {
    cpus = std::min(
        cpus, std::max({size.cpus, multiply(nodes, job_.least_cpus_per_node(nodes)), of_gpus}));
  }
  if (job_.may_miss_added_cpus() && size.memory.per == Memory::Per::Node) {
    const Count each = size.mincpus - (nodes > 1 ? modulo(size.mincpus, per_task) : 0);
    cpus = std::min(cpus, std::max(size.cpus, multiply(nodes, each)));
  } else if (job_.may_miss_added_cpus() && size.tasks) {
    const Count added = multiply(per_task - job_.request.cpus_per_task.value_or(1),
                                 job_.request.tasks_per_node.value_or(1));
    cpus = subtract(cpus, multiply(nodes - 1, added));
  }
  // On partly busy nodes, a task that is to have cores of its own may get half a core less.
  const auto wastes = [&](const NodeFit& fit) { return wastes_threads(job_, fit); };
  if (per_task > 1 && !job_.request.tasks_per_node && !size.whole_nodes &&
      std::ranges::any_of(node_set.fits, wastes))
    cpus = subtract(cpus, nodes - 1);
  // A node's last CPUs may be too few for a task, as 2 of 8 are with -c 3. Slurm counts them
  // towards the job's total while it picks nodes, and then does not allocate them.
  Count odd_end = 0;
  for (const NodeFit& fit : node_set.fits)
    odd_end = std::max(odd_end, modulo(fit.capacity, per_task));
  if (job_.request.tasks_per_node || size.whole_nodes || !choice_.hardware_known) return cpus;
  const Count in_whole_tasks =
      sum_over(node_set.fits, nodes, Pick::Smallest,
               [&](const NodeFit& fit) { return fit.capacity - modulo(fit.capacity, per_task); });
  return in_whole_tasks >= cpus ? cpus : subtract(cpus, multiply(nodes - 1, odd_end));
}

std::vector<NodeSet> AllocationEstimator::node_sets() const {
  std::vector<NodeSet> all;
  for (std::size_t index = 0; index < node_set_count(); ++index) {
    if (auto found = node_set(index)) all.push_back(std::move(*found));
  }
  return all;
}

bool AllocationEstimator::has_node_set() const {
  for (std::size_t index = 0; index < node_set_count(); ++index) {
    if (node_set(index)) return true;
  }
  return false;
}

std::optional<Count> AllocationEstimator::fewest_nodes() const {
  const std::vector<NodeSet> all = node_sets();
  if (all.empty()) return std::nullopt;
  return std::ranges::min_element(all, {}, &NodeSet::min_nodes)->min_nodes;
}

std::optional<Finding> AllocationEstimator::shortfall(const Fits& fits, Count nodes,
                                                      Pick pick) const {
  const auto lacks = [&](std::string_view resource, Count has, Count needs) {
    Finding finding =
        never(Cause::NodesTooSmallTogether, job_.partition.name, resource, has, needs);
    finding.nodes = nodes;
    return finding;
  };
  steps_->spend(fits.size() == 1 ? 1 : (1 + fits.size()) * (1 + job_.request.gres.size()));
  const Count cpus = sum_over(fits, nodes, pick, [](const NodeFit& fit) { return fit.capacity; });
  if (cpus < job_.size.cpus) {
    const Count memory =
        sum_over(fits, nodes, pick, [](const NodeFit& fit) { return fit.kind->memory; });
    const Count needs =
        multiply(cpus_given_memory(job_, fits[0], job_.size.cpus), job_.size.memory.mib);
    return needs > memory && std::ranges::all_of(fits, &NodeFit::short_of_memory)
               ? lacks("mem", memory, needs)
               : lacks("cpu", cpus, job_.size.cpus);
  }
  for (const GresRequest& gres : job_.request.gres) {
    const Count needs = gres_total(gres, job_.request, nodes);
    const Count has = sum_over(fits, nodes, pick,
                               [&](const NodeFit& fit) { return gres_capacity(job_, fit, gres); });
    if (has < needs) return lacks(gres.spelling, has, needs);
  }
  return std::nullopt;
}

// The lowest node count from `low` that holds the job, or `high` + 1 if there is none.
Count AllocationEstimator::nodes_to_hold(const Fits& fits, Count low, Count high, Pick pick) const {
  const auto too_few = [&](Count nodes) { return shortfall(fits, nodes, pick).has_value(); };
  return low > high || !too_few(low) ? low : largest_passing(low, high, too_few) + 1;
}

std::size_t AllocationEstimator::node_set_count() const {
  const std::size_t kinds = choice_.fits.size();
  if (kinds <= 1) return kinds;
  return kinds <= kFewKinds ? kCombinations.size() : kinds + 1;
}

std::optional<NodeSet> AllocationEstimator::node_set(std::size_t index) const {
  const Fits& all = choice_.fits;
  const bool combined = all.size() <= kFewKinds;
  const bool mixtures = !combined && index == all.size();
  if (combined && kCombinations.at(index) >> all.size() != 0) return std::nullopt;

  NodeSet node_set;
  if (mixtures) node_set.fits = all;
  if (!mixtures && !combined) node_set.fits = {all[index]};
  for (std::size_t i = 0; combined && i < all.size(); ++i) {
    if ((kCombinations.at(index) >> i & 1U) != 0) node_set.fits.push_back(all[i]);
  }
  steps_->spend(2);
  if (total(node_set.fits, &NodeFit::required) < required_) return std::nullopt;
  const Count highest = std::min(job_.highest_nodes(), total(node_set.fits, &NodeFit::available));
  const Count named = std::max(job_.lowest_nodes(), total(node_set.fits, &NodeFit::required));
  const Count idle =
      job_.takes_range()
          ? highest
          : std::min(nodes_to_hold(node_set.fits, named, highest, Pick::Smallest), highest);

  for (NodeFit& fit : node_set.fits) fit.required = std::max<Count>(fit.required, mixtures ? 0 : 1);
  const Count lowest =
      std::max({named, total(node_set.fits, &NodeFit::required), Count{mixtures ? 2U : 1U}});
  node_set.min_nodes = nodes_to_hold(node_set.fits, lowest, highest, Pick::Largest);
  // A job that takes all the CPUs or memory of its nodes gets as many nodes as on an idle cluster.
  // A reservation of cores takes no memory, so beside one such a job can get part of a node's CPUs.
  const bool takes_all_memory =
      job_.partition.counts_memory && job_.size.memory.is_all() && job_.size.memory_per_gpu == 0;
  const bool alone =
      job_.size.whole_nodes || (takes_all_memory && !(job_.for_site_rule && cores_are_reserved_));
  node_set.max_nodes = alone && job_.request.gres.empty() && !node_count_is_approximate() &&
                               (!job_.for_site_rule || fits_any_idle_nodes())
                           ? idle
                           : highest;
  if (node_set.min_nodes > node_set.max_nodes) return std::nullopt;
  if (idle >= node_set.min_nodes) node_set.max_nodes_when_idle = idle;
  return node_set;
}

Finding AllocationEstimator::obstacle() const {
  if (choice_.obstacle) return as_memory(job_, *choice_.obstacle);
  const Count available = total(choice_.fits, &NodeFit::available);
  const Count usable = std::min(job_.highest_nodes(), available);
  if (usable >= job_.lowest_nodes()) {
    if (auto finding = shortfall(choice_.fits, usable, Pick::Largest))
      return what_gpus_lack(job_, choice_.fits, *finding);
  }
  Finding finding =
      never(Cause::NodesTooFew, job_.partition.name, "node", usable, job_.lowest_nodes());
  finding.nodes = available;
  return finding;
}

void AllocationEstimator::count_gres(AllocationBounds& allocation, const NodeSet& node_set) const {
  const Cluster& cluster = job_.cluster;
  count_licenses_and_gres(allocation.least, job_.request, allocation.nodes, cluster);
  count_licenses_and_gres(allocation.most, job_.request, allocation.nodes, cluster);
  if (!job_.size.whole_nodes && job_.request.gres.empty() && choice_.hardware_known) return;

  const bool open_ended =
      approximate() ||
      (allocation.nodes > 1 && std::ranges::any_of(job_.request.gres, [](const GresRequest& gres) {
         return gres.per_node == 0;
       }));
  const bool shares_gpus = std::ranges::any_of(
      job_.request.gres, [](const GresRequest& gres) { return is_shared_gres(gres.name); });
  steps_->spend((cluster.tres_names.size() - kBilling) * node_set.fits.size() * 2);
  for (TresIndex id = kBilling + 1; id < cluster.tres_names.size(); ++id) {
    std::string_view name = cluster.tres_names[id];
    if (name.substr(0, 5) != "gres/") continue;
    name.remove_prefix(5);
    const std::size_t colon = name.find(':');
    const std::string_view type = colon == std::string_view::npos ? "" : name.substr(colon + 1);
    name = name.substr(0, colon);
    const Count all =
        sum_over(node_set.fits, allocation.nodes, Pick::Largest,
                 [&](const NodeFit& fit) { return gres_on_node(*fit.kind, name, type); });

    // A job that shares a GPU through shards or mps does not get the GPU itself.
    if (job_.size.whole_nodes && !cluster.select_linear && !(name == "gpu" && shares_gpus)) {
      const Count asked_for = allocation.least[id];
      const auto with_node = [&](const NodeFit& fit) {
        Count count = 0;
        for (const Gres& gres : fit.kind->gres) {
          if (gres.consumed && gres.comes_with_node && gres.name == name &&
              (type.empty() || gres.type == type))
            count += gres.count;
        }
        return count;
      };
      allocation.least[id] =
          cluster.behaviour.counts_gres_of_one_whole_node
              ? with_node(std::ranges::min(node_set.fits, {}, with_node))
              : sum_over(node_set.fits, allocation.nodes, Pick::Smallest, with_node);
      if (allocation.least[id] == 0) allocation.least[id] = asked_for;
    }
    if (cluster.select_linear && cluster.behaviour.counts_gres_of_one_whole_node)
      allocation.least[id] = divide(allocation.least[id], allocation.nodes);
    // A request for any GPU may get an a100, and then counts against a limit on gres/gpu:a100.
    const bool asked = std::ranges::any_of(
        job_.request.gres, [&](const GresRequest& gres) { return gres.name == name; });
    if (job_.size.whole_nodes || !choice_.hardware_known ||
        (asked && (open_ended || allocation.least[id] == 0)))
      allocation.most[id] = all;
  }
}

void AllocationEstimator::count_memory(AllocationBounds& allocation, const NodeSet& node_set,
                                       Count reach) const {
  const JobSize& size = job_.size;
  const Count nodes = allocation.nodes;
  Count& least = allocation.least[kMemory];
  Count& most = allocation.most[kMemory];
  const auto memory_of = [](const NodeFit& fit) { return fit.kind->memory; };
  if (!job_.partition.counts_memory) return;

  if (size.memory_per_gpu > 0) {
    const auto gpus_of = [](const NodeFit& fit) { return gres_on_node(*fit.kind, "gpu", {}); };
    const Count gpus = gpu_total(job_.request, nodes);
    const auto gpus_of_whole_node = [](const NodeFit& fit) {
      const bool all = std::ranges::all_of(fit.kind->gres, [](const Gres& gres) {
        return gres.name != "gpu" || gres.comes_with_node;
      });
      return all ? gres_on_node(*fit.kind, "gpu", {}) : 0;
    };
    least = multiply(
        std::max(gpus, size.whole_nodes && !job_.cluster.behaviour.counts_gres_of_one_whole_node
                           ? sum_over(node_set.fits, nodes, Pick::Smallest, gpus_of_whole_node)
                           : 0),
        size.memory_per_gpu);
    most =
        nodes == 1 && !size.whole_nodes
            ? least
            : multiply(sum_over(node_set.fits, nodes, Pick::Largest, gpus_of), size.memory_per_gpu);
  } else if (size.memory.per == Memory::Per::Cpu) {
    least = multiply(least_cost(job_, node_set.fits, nodes, reach, cpus_granted(node_set, nodes),
                                cpus_given_memory),
                     size.memory.mib);
    // A job with GRES may get memory only for the cores of its tasks, not for its whole sockets.
    // No job gets memory for the specialised cores of a socket.
    const auto has_specialised = [](const NodeFit& fit) {
      return fit.kind->specialised_cores() > 0;
    };
    if (job_.partition.unit == Unit::Socket && !size.whole_nodes &&
        (!job_.request.gres.empty() ||
         (choice_.hardware_known && std::ranges::any_of(node_set.fits, has_specialised))))
      least = multiply(cpus_granted(node_set, nodes), size.memory.mib);
    most = multiply(most_of(cpus_given_memory, node_set, nodes), size.memory.mib);
  } else if (size.memory.mib > 0) {
    least = most = multiply(nodes, size.memory.mib);
  } else {
    least = sum_over(node_set.fits, nodes, Pick::Smallest,
                     [](const NodeFit& fit) { return fit.least_memory; });
    most = choice_.hardware_known ? sum_over(node_set.fits, nodes, Pick::Largest, memory_of)
                                  : kLargestCount;
  }
}

Count AllocationEstimator::most_of(Cost cost, const NodeSet& node_set, Count nodes) const {
  const Request& request = job_.request;
  // On one node, an overcommitted job gets no more CPUs than its tasks would have had without.
  if (request.overcommit && job_.highest_nodes() == 1 && !is_approximate_besides_overcommit() &&
      !request.sockets_per_node && !request.cores_per_socket && !request.plane_or_arbitrary) {
    const Count tasks = std::max(job_.size.tasks.value_or(1), request.tasks_per_node.value_or(1));
    const Count cpus =
        std::max({job_.size.cpus, job_.size.mincpus, multiply(tasks, job_.size.cpus_per_task),
                  multiply(job_.most_gpus(1), job_.size.cpus_per_gpu)});
    return most_cost(job_, node_set.fits, 1, cpus, cost, Precision::Modelled);
  }
  return most_cost(job_, node_set.fits, nodes, job_.cpus_asked(nodes), cost,
                   modelled_unless(approximate()));
}

Count AllocationEstimator::most_cores(const NodeSet& node_set, Count nodes) const {
  steps_->spend(node_set.fits.size() * 2);
  const auto most_on = [&](Count some, Precision precision) {
    return most_cost(job_, node_set.fits, some, job_.most_cpus(some), cores_taken, precision);
  };
  const Count idle = std::min(job_.nodes_with_idle_cores(nodes), nodes - 1);
  if (idle == 0) return most_on(nodes, modelled_unless(!choice_.hardware_known));
  return std::min(most_on(nodes, Precision::WholeNodes),
                  add(most_on(nodes - idle, modelled_unless(!choice_.hardware_known ||
                                                            job_.request.plane_or_arbitrary)),
                      most_on(idle, Precision::WholeNodes)));
}

Count AllocationEstimator::least_gpus(const NodeSet& node_set, Count nodes) const {
  const Count asked = gpu_total(job_.request, nodes);
  // Each node gets a GPU. But with --gpus or --ntasks-per-node, one that is added only for tasks
  // may get none.
  const bool may_get_none = asked == 0 || job_.has_gres_per_job() || job_.nodes_for_tasks() > asked;
  if (!job_.size.whole_nodes) return may_get_none ? asked : std::max(asked, nodes);
  steps_->spend(node_set.fits.size());
  return std::max(asked, sum_over(node_set.fits, nodes, Pick::Smallest,
                                  [&](const NodeFit& fit) { return gpus_with_node(job_, fit); }));
}

Count AllocationEstimator::most_gpus(const NodeSet& node_set, Count nodes) const {
  if (!job_.size.whole_nodes) return job_.most_gpus(nodes);
  steps_->spend(node_set.fits.size());
  return std::max(job_.most_gpus(nodes),
                  sum_over(node_set.fits, nodes, Pick::Largest,
                           [&](const NodeFit& fit) { return gpus_with_node(job_, fit); }));
}

Count AllocationEstimator::most_room(const NodeSet& node_set, Count nodes) {
  return sum_over(node_set.fits, nodes, Pick::Largest,
                  [](const NodeFit& fit) { return fit.capacity; });
}

AllocationBounds AllocationEstimator::allocation(const NodeSet& node_set, Count nodes,
                                                 MaybeUnlimited reach) const {
  steps_->spend(node_set.fits.size() * (node_set.fits.size() == 1 ? 6 : 12) +
                job_.cluster.tres_names.size() / 8);
  const Count widest = std::max(nodes, reach.clip(node_set.max_nodes));
  const Count granted = cpus_granted(node_set, nodes);
  const TresCounts none(job_.cluster.tres_names.size());
  AllocationBounds allocation{.nodes = nodes,
                              .least = none,
                              .most = none,
                              .fit = node_set.fits[0],
                              .mixed = node_set.fits.size() > 1};
  allocation.least[kNode] = allocation.most[kNode] = nodes;
  allocation.least[kCpu] = least_cost(job_, node_set.fits, nodes, widest, granted, cpus_counted);
  allocation.most[kCpu] = most_of(cpus_counted, node_set, nodes);
  // Slurm also counts the job the cores that its --core-spec sets aside.
  if (job_.sets_core_spec() && choice_.hardware_known) {
    allocation.most[kCpu] = sum_over(node_set.fits, nodes, Pick::Largest, [](const NodeFit& fit) {
      return fit.kind->cpus_with_specialised();
    });
  }
  allocation.least_cores = least_cost(job_, node_set.fits, nodes, widest, granted, cores_taken);
  allocation.most_cores = most_cores(node_set, nodes);
  count_memory(allocation, node_set, widest);
  count_gres(allocation, node_set);
  count_billing(allocation.least, job_.partition, job_.cluster);
  count_billing(allocation.most, job_.partition, job_.cluster);
  return allocation;
}

std::vector<AllocationEstimator> estimators_for(const Request& request,
                                                const Resolution& resolution,
                                                const Cluster& cluster) {
  std::vector<AllocationEstimator> estimators;
  for (const PartitionRequest& job : requests_for_rules(request, resolution, cluster))
    estimators.emplace_back(job, resolution);
  return estimators;
}

}  // namespace sgate
