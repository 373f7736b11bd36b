// Three facts about Slurm's choice of cores carry all of this. It passes over a socket with fewer
// free cores than --cores-per-socket. It takes no more of a socket than --ntasks-per-socket needs.
// And with that option, or a block distribution, it leaves out every socket that it can do without.
#include "core/rules/socket_layout.hpp"

#include <tuple>

#include "core/rules/size_caps.hpp"

namespace sgate {
namespace {

constexpr Count kMostPadding = 8;  // tasks on each node
constexpr Count kExtraWidths = 3;
constexpr Count kLargestField = 0xfff0;  // Slurm's per-node counts have 16 bits

bool names_layout(const Request& request) {
  return request.tasks_per_socket || request.cores_per_socket || request.sockets_per_node;
}

// Whether Slurm takes the job's cores from each of the sockets that it keeps in turn.
bool deals_in_turn(const Job& job) {
  const Request& request = job.request;
  return job.partition.unit != Unit::Cpu && !request.fills_sockets && !request.places_tasks &&
         (request.cycles_sockets || !job.cluster.fills_sockets);
}

bool is_safe_on(const Demand& demand, const NodeFit& fit, Count cpus, bool one_socket) {
  const Job& job = demand.job();
  const Request& request = job.request;
  const Count sockets = fit.kind->sockets;
  const Count cores = cores_taken(job, fit, cpus);
  if (job.partition.unit == Unit::Socket)
    return !one_socket || request.fills_sockets || cores == fit.kind->cores;
  if (sockets == 1 || cores == 1 || (cores == 2 && !one_socket)) return true;

  // Where Slurm grants no padding, dealing leaves the odd cores on the first sockets, as mpirun
  // does with its ranks.
  const Count nodes = demand.lowest_nodes();
  const bool shares_stay =
      demand.cpus_for_tasks(nodes).value_or(kLargestCount) >= multiply(nodes, cpus) ||
      (request.tasks_per_socket && deals_in_turn(job));
  if (cores == fit.kind->cores && shares_stay) return true;

  const Count floor = request.cores_per_socket.value_or(1);
  // GRES make Slurm trim its choice of cores by other rules, so it must have no choice.
  const bool free_to_choose = request.gres.empty();
  if (!request.tasks_per_socket) return free_to_choose && floor >= cores && request.fills_sockets;
  if (wastes_threads(job, fit)) return false;

  const Count ceiling =
      divide_up(multiply(*request.tasks_per_socket, job.size.cpus_per_task), fit.threads);
  if (multiply(ceiling, sockets) == cores) return shares_stay;
  if (!free_to_choose) return false;
  if (floor >= std::min(ceiling, cores))
    return ceiling >= cores || (cores % ceiling == 0 && shares_stay);
  // Tasks that straddle sockets: all sockets are needed, and cores are dealt out to them in turn.
  // Newer releases first keep only the lowest cores that whole tasks can fill.
  return request.sockets_per_node == sockets && cores % sockets == 0 && floor >= cores / sockets &&
         deals_in_turn(job) && !job.cluster.dialect.exact_task_counts &&
         multiply(sockets - 1, std::min(ceiling, fit.kind->cores_per_socket)) < cores;
}

// How many nodes can serve the request; empty if some could split it unevenly.
std::optional<Count> safe_nodes(const std::vector<Demand>& demands, bool one_socket) {
  Count nodes = 0;
  for (const Demand& demand : demands) {
    const Job& job = demand.job();
    const auto cpus = demand.cpus_on_each_node();
    for (const NodeFit& fit : demand.choice().fits) {
      const Count all = demand.cpus_asked(demand.lowest_nodes());
      const bool too_small_to_split = cores_taken(job, fit, all) <= (one_socket ? 1U : 2U);
      const bool whole =
          job.size.whole_nodes || !demand.choice().hardware_known || fit.kind->sockets == 1 ||
          (job.partition.unit == Unit::Socket && (!one_socket || job.request.fills_sockets));
      if (!whole && !too_small_to_split && !(cpus && is_safe_on(demand, fit, *cpus, one_socket)))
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
           const Demand& demand)
      : request_(request),
        resolution_(resolution),
        cluster_(cluster),
        layout_(layout),
        acceptable_(acceptable),
        demand_(demand),
        per_task_(demand.job().size.cpus_per_task) {}

  [[nodiscard]] std::optional<Request> run() const {
    if (const auto cpus = demand_.cpus_on_each_node())
      return best_on(demand_.lowest_nodes(), divide_up(*cpus, per_task_), false);

    const auto pools = demand_.pools();
    const Count fewest =
        std::min_element(pools.begin(), pools.end(), [](const Pool& a, const Pool& b) {
          return a.fewest < b.fewest;
        })->fewest;
    for (Count nodes = fewest; nodes <= std::min(fewest + kExtraWidths, demand_.highest_nodes());
         ++nodes) {
      const Count cpus =
          std::max(divide_up(demand_.cpus_asked(nodes), nodes), demand_.job().size.cpus_per_node);
      if (auto found = best_on(
              nodes, std::max(divide_up(cpus, per_task_), request_.tasks_per_node.value_or(0)),
              true))
        return found;
    }
    return std::nullopt;
  }

 private:
  // The same number of tasks, or room for them, on each node.
  [[nodiscard]] Request evened(Count nodes, Count slots, bool pin_nodes) const {
    Request even = request_;
    if (pin_nodes) even.min_nodes = even.max_nodes = nodes;
    if (request_.overcommit) return even;
    const bool one_node = pin_nodes ? nodes == 1 : demand_.highest_nodes() == 1;
    const bool as_asked = multiply(slots, per_task_) == demand_.cpus_asked(1);
    if (one_node && as_asked) return even;
    even.tasks_per_node = slots;
    even.cpus_per_node = multiply(slots, per_task_);
    even.min_cpus = multiply(multiply(nodes, slots), request_.cpus_per_task.value_or(1));
    return even;
  }

  [[nodiscard]] std::optional<Request> spread(Request even, Count slots, Count sockets,
                                              const NodeFit& fit) const {
    const Job& job = demand_.job();
    const Count cpus = multiply(slots, per_task_);
    if (sockets == 1 && wastes_threads(job, fit) && !request_.tasks_per_socket &&
        !request_.places_tasks) {
      even.fills_sockets = true;
      even.cores_per_socket = cores_taken(job, fit, cpus);
    } else {
      even.tasks_per_socket = divide_up(slots, sockets);
      even.cores_per_socket = divide_up(divide_up(cpus, fit.threads), sockets);
      if (sockets > 1) even.sockets_per_node = sockets;
    }
    // The user's own options are bounds, which may only be tightened.
    even.cores_per_socket = std::max(*even.cores_per_socket, request_.cores_per_socket.value_or(1));
    const bool counts_by_socket =
        std::any_of(request_.gres.begin(), request_.gres.end(),
                    [](const GresRequest& gres) { return gres.per_socket > 0; });
    if (sockets < request_.sockets_per_node.value_or(1) ||
        (counts_by_socket && sockets != request_.sockets_per_node) ||
        even.tasks_per_socket > request_.tasks_per_socket.value_or(kLargestCount)) {
      return std::nullopt;
    }
    return even;
  }

  // How many nodes can serve it safely, if need be against a default of filling sockets.
  Count make_safe(Request& candidate) const {
    const auto usable = [&] {
      return safe_nodes(demands_of(candidate, resolution_, cluster_), false).value_or(0);
    };
    if (const Count nodes = usable(); nodes > 0 || !cluster_.fills_sockets) return nodes;
    candidate.cycles_sockets = !candidate.fills_sockets && !candidate.places_tasks;
    return usable();
  }

  [[nodiscard]] std::optional<Request> best_on(Count nodes, Count slots, bool pin_nodes) const {
    for (Count padded = slots; padded <= slots + (request_.overcommit ? 0 : kMostPadding) &&
                               multiply(padded, per_task_) < kLargestField;
         ++padded) {
      const Request even = evened(nodes, padded, pin_nodes);
      std::vector<std::pair<std::tuple<bool, Count, bool, Count>, Request>> found;
      for (const NodeFit& fit : demand_.choice().fits) {
        for (Count sockets = 1; sockets <= fit.kind->sockets; ++sockets) {
          auto candidate = spread(even, padded, sockets, fit);
          const Count usable = candidate ? make_safe(*candidate) : 0;
          if (usable == 0) continue;
          // Two half sockets are free sooner than one whole, so balanced takes one socket last.
          const bool single = sockets == 1;
          found.emplace_back(std::tuple(layout_ == Layout::Socket && !single,
                                        kLargestCount - usable, single, sockets),
                             std::move(*candidate));
        }
      }
      std::stable_sort(found.begin(), found.end(),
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
  const Demand& demand_;
  Count per_task_;
};

}  // namespace

std::optional<Request> lay_out(const Request& request, const Resolution& resolution,
                               const Cluster& cluster, Layout layout,
                               const std::function<bool(const Request&)>& acceptable) {
  const std::vector<Demand> demands = demands_of(request, resolution, cluster);
  const auto served = std::find_if(demands.begin(), demands.end(),
                                   [](const Demand& demand) { return !demand.pools().empty(); });
  if (served == demands.end() ||
      safe_nodes(demands, layout == Layout::Socket && !names_layout(request)))
    return request;

  if (served->job().partition.unit == Unit::Socket && !request.places_tasks) {
    Request filled = request;
    filled.fills_sockets = true;
    if (safe_nodes(demands_of(filled, resolution, cluster), true)) return filled;
  }
  if (auto rewritten = Rewriter(request, resolution, cluster, layout, acceptable, *served).run())
    return rewritten;
  // Where one socket cannot be had, an even split still does no harm.
  if (safe_nodes(demands, false)) return request;
  return std::nullopt;
}

}  // namespace sgate
