#include "core/rules/socket_layout.hpp"

#include <tuple>

#include "core/allocation/estimator.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

// Padding is room for more tasks than the job has, so that they divide evenly: 7 tasks on two
// sockets get room for 8. A node gets room for at most this many more.
constexpr Count kMostPadding = 8;
// A job that names no node count is tried on this many node counts above its lowest.
constexpr Count kExtraWidths = 3;
constexpr Count kLargestField = 0xfff0;  // Slurm's per-node counts have 16 bits

// What counts as safe: one socket alone, or also equal shares of several.
enum class Split { OneSocket, Even };

// Whether a rewrite may set the job's node count.
enum class NodeRange { Kept, Fixed };

bool names_layout(const Request& request) {
  return request.tasks_per_socket || request.cores_per_socket || request.sockets_per_node;
}

// Whether Slurm takes the job's cores from each of the sockets that it keeps in turn.
bool deals_in_turn(const PartitionRequest& job) {
  const Request& request = job.request;
  return job.partition.unit != Unit::Cpu && !request.fills_sockets() &&
         !request.plane_or_arbitrary &&
         (request.socket_distribution == SocketDistribution::Cyclic ||
          !job.cluster.default_dist_block);
}

bool is_safe_on(const AllocationEstimator& estimator, const NodeFit& fit, Count cpus, Split split) {
  const bool one_socket = split == Split::OneSocket;
  const PartitionRequest& job = estimator.job();
  const Request& request = job.request;
  const Count sockets = fit.kind->sockets;
  const Count cores = cores_taken(job, fit, cpus);
  if (job.partition.unit == Unit::Socket)
    return !one_socket || request.fills_sockets() || cores == fit.kind->cores;
  if (sockets == 1 || cores == 1 || (cores == 2 && !one_socket)) return true;

  // Some releases allocate no padding. The shares then stay as mpirun expects them only if Slurm
  // takes cores from the sockets in turn, which leaves the odd cores on the first sockets.
  const Count nodes = estimator.job().lowest_nodes();
  const bool shares_stay =
      estimator.job().cpus_for_tasks(nodes).value_or(kLargestCount) >= multiply(nodes, cpus) ||
      (request.tasks_per_socket && deals_in_turn(job));
  if (cores == fit.kind->cores && shares_stay) return true;

  const Count floor = request.cores_per_socket.value_or(1);
  // GRES make Slurm trim its choice of cores by other rules, so it must have no choice.
  const bool free_to_choose = request.gres.empty();
  if (!request.tasks_per_socket) return free_to_choose && floor >= cores && request.fills_sockets();
  if (wastes_threads(job, fit)) return false;

  const Count ceiling =
      divide_up(multiply(*request.tasks_per_socket, job.size.cpus_per_task), fit.threads);
  if (multiply(ceiling, sockets) == cores) return shares_stay;
  if (!free_to_choose) return false;
  if (floor >= std::min(ceiling, cores))
    return ceiling >= cores || (modulo(cores, ceiling) == 0 && shares_stay);
  // A task may span sockets. That is safe if the job needs all sockets, and Slurm takes cores from
  // them in turn.
  return request.sockets_per_node == sockets && modulo(cores, sockets) == 0 &&
         floor >= divide(cores, sockets) && deals_in_turn(job) &&
         !job.cluster.behaviour.trims_cores_to_tasks &&
         multiply(sockets - 1, std::min(ceiling, fit.kind->cores_per_socket)) < cores;
}

// How many nodes can serve the request. The result is empty if one of them could split it unevenly.
std::optional<Count> safe_nodes(const std::vector<AllocationEstimator>& estimators, Split split) {
  const bool one_socket = split == Split::OneSocket;
  Count nodes = 0;
  for (const AllocationEstimator& estimator : estimators) {
    const PartitionRequest& job = estimator.job();
    const auto cpus = estimator.job().cpus_on_each_node();
    for (const NodeFit& fit : estimator.choice().fits) {
      const Count all = estimator.job().cpus_asked(estimator.job().lowest_nodes());
      const bool too_small_to_split = cores_taken(job, fit, all) <= (one_socket ? 1U : 2U);
      const bool whole =
          job.size.whole_nodes || !estimator.choice().hardware_known || fit.kind->sockets == 1 ||
          (job.partition.unit == Unit::Socket && (!one_socket || job.request.fills_sockets()));
      if (!whole && !too_small_to_split && !(cpus && is_safe_on(estimator, fit, *cpus, split)))
        return std::nullopt;
      nodes += fit.available;
    }
  }
  return nodes;
}

class Rewriter {
 public:
  Rewriter(const Request& request, const Resolution& resolution, const Cluster& cluster,
           Layout layout, const std::function<bool(const Request&)>& acceptable,
           const AllocationEstimator& estimator)
      : request_(request),
        resolution_(resolution),
        cluster_(cluster),
        layout_(layout),
        acceptable_(acceptable),
        estimator_(estimator),
        per_task_(estimator.job().size.cpus_per_task) {}

  [[nodiscard]] std::optional<Request> run() const {
    if (const auto cpus = estimator_.job().cpus_on_each_node())
      return best_on(estimator_.job().lowest_nodes(), divide_up(*cpus, per_task_), NodeRange::Kept);

    const auto node_sets = estimator_.node_sets();
    const Count fewest =
        std::ranges::min_element(node_sets, [](const NodeSet& a, const NodeSet& b) {
          return a.min_nodes < b.min_nodes;
        })->min_nodes;
    for (Count nodes = fewest;
         nodes <= std::min(fewest + kExtraWidths, estimator_.job().highest_nodes()); ++nodes) {
      if (request_.node_count_up_to(nodes) != nodes) continue;
      const Count cpus = std::max(divide_up(estimator_.job().cpus_asked(nodes), nodes),
                                  estimator_.job().size.mincpus);
      if (auto found = best_on(
              nodes, std::max(divide_up(cpus, per_task_), request_.tasks_per_node.value_or(0)),
              NodeRange::Fixed))
        return found;
    }
    return std::nullopt;
  }

 private:
  // The request with room for `slots` tasks on each node.
  [[nodiscard]] Request evened(Count nodes, Count slots, NodeRange range) const {
    const bool pin_nodes = range == NodeRange::Fixed;
    Request even = request_;
    if (pin_nodes) even.min_nodes = even.max_nodes = nodes;
    if (request_.overcommit) return even;
    const bool one_node = pin_nodes ? nodes == 1 : estimator_.job().highest_nodes() == 1;
    const bool as_asked = multiply(slots, per_task_) == estimator_.job().cpus_asked(1);
    if (one_node && as_asked) return even;
    even.tasks_per_node = slots;
    even.mincpus = multiply(slots, per_task_);
    even.min_cpus = multiply(multiply(nodes, slots), request_.cpus_per_task.value_or(1));
    return even;
  }

  // The request with each node's tasks divided among that many sockets.
  [[nodiscard]] std::optional<Request> spread(Request even, Count slots, Count sockets,
                                              const NodeFit& fit) const {
    const PartitionRequest& job = estimator_.job();
    const Count cpus = multiply(slots, per_task_);
    if (sockets == 1 && wastes_threads(job, fit) && !request_.tasks_per_socket &&
        !request_.plane_or_arbitrary) {
      even.socket_distribution = SocketDistribution::Block;
      even.cores_per_socket = cores_taken(job, fit, cpus);
    } else {
      even.tasks_per_socket = divide_up(slots, sockets);
      even.cores_per_socket = divide_up(divide_up(cpus, fit.threads), sockets);
      if (sockets > 1) even.sockets_per_node = sockets;
    }
    // The user's own options are bounds, which may only be tightened.
    even.cores_per_socket = std::max(*even.cores_per_socket, request_.cores_per_socket.value_or(1));
    if (sockets < request_.sockets_per_node.value_or(1) ||
        (request_.has_gres_per_socket() && sockets != request_.sockets_per_node) ||
        even.tasks_per_socket > request_.tasks_per_socket.value_or(kLargestCount)) {
      return std::nullopt;
    }
    return even;
  }

  // Returns how many nodes can serve the candidate safely. Under CR_CORE_DEFAULT_DIST_BLOCK it may
  // first have to be given a cyclic distribution.
  Count make_safe(Request& candidate) const {
    const auto usable = [&] {
      return safe_nodes(estimators_for(candidate, resolution_, cluster_), Split::Even).value_or(0);
    };
    if (const Count nodes = usable(); nodes > 0 || !cluster_.default_dist_block) return nodes;
    if (!candidate.fills_sockets() && !candidate.plane_or_arbitrary)
      candidate.socket_distribution = SocketDistribution::Cyclic;
    return usable();
  }

  [[nodiscard]] std::optional<Request> best_on(Count nodes, Count slots, NodeRange range) const {
    for (Count padded = slots; padded <= slots + (request_.overcommit ? 0 : kMostPadding) &&
                               multiply(padded, per_task_) < kLargestField;
         ++padded) {
      const Request even = evened(nodes, padded, range);
      std::vector<std::pair<std::tuple<bool, Count, bool, Count>, Request>> found;
      std::vector<Request> tried;  // most node kinds lead to the same few candidates
      for (const NodeFit& fit : estimator_.choice().fits) {
        for (Count sockets = 1; sockets <= fit.kind->sockets; ++sockets) {
          resolution_.steps->spend(3 + tried.size() / 2);
          auto candidate = spread(even, padded, sockets, fit);
          if (!candidate || has(tried, *candidate)) continue;
          tried.push_back(*candidate);
          const Count usable = make_safe(*candidate);
          if (usable == 0) continue;
          // Two half sockets are free sooner than one whole, so balanced takes one socket last.
          const bool single = sockets == 1;
          found.emplace_back(std::tuple(layout_ == Layout::Socket && !single,
                                        kLargestCount - usable, single, sockets),
                             std::move(*candidate));
        }
      }
      std::ranges::stable_sort(found,
                               [](const auto& a, const auto& b) { return a.first < b.first; });
      for (auto& [rank, candidate] : found) {
        if (acceptable_(candidate)) return std::move(candidate);
      }
    }
    return std::nullopt;
  }

  const Request& request_;
  const Resolution& resolution_;
  const Cluster& cluster_;
  Layout layout_;
  const std::function<bool(const Request&)>& acceptable_;
  const AllocationEstimator& estimator_;
  Count per_task_;
};

Split split_for(const Request& request, Layout layout) {
  return layout == Layout::Socket && !names_layout(request) ? Split::OneSocket : Split::Even;
}

}  // namespace

bool has_layout(const Request& request, const Resolution& resolution, const Cluster& cluster,
                Layout layout) {
  const auto cannot_split = [](const PartitionRequest& job) {
    return job.size.whole_nodes || job.cpus_asked(job.highest_nodes()) <= 1;
  };
  bool safe = std::ranges::all_of(requests_for_rules(request, resolution, cluster), cannot_split);
  if (!safe) {
    resolution.steps->attempt(Work::Rules, [&] {
      safe = safe_nodes(estimators_for(request, resolution, cluster), split_for(request, layout))
                 .has_value();
    });
  }
  return safe;
}

std::optional<Request> even_layout(const Request& request, const Resolution& resolution,
                                   const Cluster& cluster, Layout layout,
                                   const std::function<bool(const Request&)>& acceptable) {
  const std::vector<AllocationEstimator> estimators = estimators_for(request, resolution, cluster);
  const auto served = std::ranges::find_if(estimators, [](const AllocationEstimator& estimator) {
    return !estimator.node_sets().empty();
  });
  if (served == estimators.end() || safe_nodes(estimators, split_for(request, layout)))
    return request;

  if (served->job().partition.unit == Unit::Socket && !request.plane_or_arbitrary) {
    Request filled = request;
    filled.socket_distribution = SocketDistribution::Block;
    if (safe_nodes(estimators_for(filled, resolution, cluster), Split::OneSocket)) return filled;
  }
  if (auto rewritten = Rewriter(request, resolution, cluster, layout, acceptable, *served).run())
    return rewritten;
  // Where one socket cannot be had, an even split still does no harm.
  if (safe_nodes(estimators, Split::Even)) return request;
  return std::nullopt;
}

}  // namespace sgate
