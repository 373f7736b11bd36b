#include "core/allocation/estimator.hpp"

#include <array>
#include <cmath>

#include "core/model/constraint.hpp"

namespace sgate {
namespace {

// Up to this many kinds, each combination is a pool. Beyond, all mixtures share one looser pool.
constexpr std::size_t kKindsToCombine = 4;
constexpr std::array<unsigned, 15> kCombinations{1, 2, 4, 8, 3, 5, 6, 9, 10, 12, 7, 11, 13, 14, 15};

using Fits = std::vector<NodeFit>;
using Cost = Count (*)(const Job&, const NodeFit&, Count);

Count total(const Fits& fits, Count NodeFit::*field) {
  Count sum = 0;
  for (const NodeFit& fit : fits) sum += fit.*field;
  return sum;
}

// The largest or smallest sum of `value` over that many nodes.
template <class Value>
Count extreme(const Fits& fits, Count nodes, bool largest, Value value) {
  if (fits.size() == 1) return multiply(nodes, value(fits[0]));
  std::vector<std::pair<Count, Count>> spare;  // value, nodes
  Count sum = 0;
  for (const NodeFit& fit : fits) {
    spare.emplace_back(value(fit), fit.available - fit.required);
    sum = add(sum, multiply(fit.required, spare.back().first));
    nodes = subtract(nodes, fit.required);
  }
  std::sort(spare.begin(), spare.end());
  if (largest) std::reverse(spare.begin(), spare.end());
  for (const auto& [each, count] : spare) {
    sum = add(sum, multiply(std::min(nodes, count), each));
    nodes = subtract(nodes, count);
  }
  return sum;
}

// The cost of one of the job's CPUs when nothing is lost to rounding.
double rate(const Job& job, const NodeFit& fit, Cost cost) {
  const Count cpus = job.size.whole_nodes
                         ? fit.capacity
                         : multiply(job.size.cpus_per_task, fit.threads * fit.kind->cores);
  return static_cast<double>(cost(job, fit, cpus)) / static_cast<double>(cpus);
}

Count least_cost(const Job& job, const Fits& fits, Count nodes, Count reach, Count cpus,
                 Cost cost) {
  const auto floor_of = [&](const NodeFit& fit) { return cost(job, fit, job.share_per_node()); };
  const Count floors = extreme(fits, nodes, false, floor_of);
  if (fits.size() == 1) return std::max(floors, cost(job, fits[0], cpus));

  // Pay for the required nodes, then put the remaining CPUs where they cost least.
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
  std::sort(room.begin(), room.end());
  for (const auto& [each, space] : room) {
    const double placed = std::max(0.0, std::min(left, space));
    sum += placed * each;
    left -= placed;
  }
  return std::max(floors, truncate(std::ceil(sum - 1e-6)));
}

Count most_cost(const Job& job, const Fits& fits, Count nodes, Count cpus, Cost cost,
                bool approximate) {
  const Count whole = extreme(fits, nodes, true, [&](const NodeFit& fit) {
    return cost == cores_taken ? fit.kind->cores : fit.kind->cpus;
  });
  if (job.size.whole_nodes && fits.size() == 1) return multiply(nodes, cost(job, fits[0], 1));
  if (approximate || job.size.whole_nodes) return whole;
  Count most = 0;
  for (const NodeFit& fit : fits) {
    const Count share = job.share_per_node();
    const Count per_task = job.size.cpus_per_task;
    const bool even = multiply(share, nodes) >= cpus;
    // Each node but one may end on a core that is only partly used.
    const bool whole_cores = fits.size() == 1 && (per_task == 1 || per_task % fit.threads == 0);
    Count slack =
        even || whole_cores || fit.threads == 1 ? 0 : multiply(nodes - 1, cost(job, fit, 1));
    if (job.partition.unit == Unit::Socket) {
      // Unless told to fill them, Slurm deals cores out to all sockets, and then rounds each up.
      const Count sockets =
          job.request.fills_sockets ? nodes : std::min(multiply(nodes, fit.kind->sockets), cpus);
      slack = multiply(subtract(sockets, 1), cost(job, fit, 1));
    }
    most =
        std::max({most, multiply(nodes, cost(job, fit, share)), add(cost(job, fit, cpus), slack)});
  }
  return std::min(most, whole);
}

// They neither overcommit the CPUs that a task was promised, nor add to those of its GPUs, nor stop
// filling a socket where its memory ends.
bool stalls_newer_releases(const Job& job, const Fits& fits, Count nodes) {
  const JobSize& size = job.size;
  const auto lacks_memory = [&](const NodeFit& fit) {
    return multiply(fit.kind->cpus, size.memory.mib) > fit.kind->memory;
  };
  return (job.request.overcommit && job.request.cpus_per_task) ||
         (size.cpus_per_gpu > 0 &&
          size.cpus > multiply(gpu_total(job.request, nodes), size.cpus_per_gpu)) ||
         (job.partition.unit == Unit::Socket && job.partition.counts_memory &&
          size.memory.per == Memory::Per::Cpu &&
          std::any_of(fits.begin(), fits.end(), lacks_memory));
}

}  // namespace

Demand::Demand(const Job& job, const Resolution& resolution)
    : job_(job), choice_(choose_nodes(job, resolution)) {
  if (!choice_.hardware_known) job_.size.whole_nodes = false;
}

bool Demand::approximate() const {
  const Request& request = job_.request;
  const bool gpus_by_socket =
      std::any_of(request.gres.begin(), request.gres.end(),
                  [](const GresRequest& gres) { return gres.per_socket > 0; });
  return !choice_.hardware_known || !is_plain(request.constraint) || request.overcommit ||
         request.places_tasks || request.tasks_per_gpu || gpus_by_socket;
}

bool Demand::dependable() const {
  const Request& request = job_.request;
  // Slurm fails to lay out these tasks, or asks more of a node for them than is modelled.
  const bool gpus_by_task = std::any_of(request.gres.begin(), request.gres.end(),
                                        [](const GresRequest& gres) { return gres.per_task > 0; });
  const bool on_one_node =
      std::all_of(choice_.fits.begin(), choice_.fits.end(),
                  [&](const NodeFit& fit) { return !shortfall({fit}, 1, true); });
  if (gpus_by_task && !request.tasks_per_node && !(on_one_node && lowest_nodes() == 1))
    return false;
  if (job_.cluster.dialect.exact_task_counts &&
      stalls_newer_releases(job_, choice_.fits, lowest_nodes()))
    return false;
  return is_plain(request.constraint) && !(request.overcommit && request.tasks_per_node);
}

Count Demand::cpus_asked(Count nodes) const {
  const JobSize& size = job_.size;
  const Count per_node = multiply(nodes, job_.share_per_node());
  if (job_.request.overcommit) return per_node;
  if (job_.request.tasks_per_node && size.cpus_per_task > 1 &&
      !job_.cluster.dialect.exact_task_counts)
    return per_node;
  const bool partial_node = job_.request.tasks_per_node && job_.cluster.dialect.exact_task_counts;
  const Count cpus =
      std::max({size.cpus, per_node, partial_node ? 0 : multiply(nodes, size.cpus_per_node),
                multiply(gpu_total(job_.request, nodes), size.cpus_per_gpu)});
  return cpus - cpus % size.cpus_per_task;
}

std::optional<Count> Demand::cpus_for_tasks(Count nodes) const {
  const JobSize& size = job_.size;
  if (!job_.cluster.dialect.exact_task_counts || size.cpus_per_gpu > 0 ||
      !(size.tasks || job_.request.tasks_per_node))
    return std::nullopt;
  const Count tasks = size.tasks.value_or(multiply(nodes, job_.request.tasks_per_node.value_or(1)));
  return multiply(std::max(tasks, nodes), size.cpus_per_task);
}

// Slurm can hand out fewer CPUs than were asked for.
Count Demand::cpus_granted(const Pool& pool, Count nodes) const {
  const JobSize& size = job_.size;
  const Count per_task = size.cpus_per_task;
  Count cpus = cpus_asked(nodes);
  if (const auto for_tasks = cpus_for_tasks(nodes)) cpus = std::min(cpus, *for_tasks);
  // With GRES, a node gives no more than its tasks need, whatever its minimum.
  if (!job_.request.gres.empty() && size.cpus_per_gpu == 0)
    cpus = std::min(cpus, std::max(size.cpus, multiply(nodes, job_.share_per_node())));
  // CPUs too few for a task count towards the total, and are then left behind.
  Count odd_end = 0;
  for (const NodeFit& fit : pool.fits) odd_end = std::max(odd_end, fit.capacity % per_task);
  if (job_.request.tasks_per_node || size.whole_nodes || !choice_.hardware_known) return cpus;
  const Count in_whole_tasks = extreme(pool.fits, nodes, false, [&](const NodeFit& fit) {
    return fit.capacity - fit.capacity % per_task;
  });
  return in_whole_tasks >= cpus ? cpus : subtract(cpus, multiply(nodes - 1, odd_end));
}

std::optional<Count> Demand::cpus_on_each_node() const {
  if (highest_nodes() <= 1) return cpus_asked(1);
  const JobSize& size = job_.size;
  const auto& gres = job_.request.gres;
  const bool even_gpus = std::all_of(gres.begin(), gres.end(), [](const GresRequest& one) {
    return one.per_job == 0 || one.per_task > 0;
  });
  if (job_.request.places_tasks || (size.cpus_per_gpu > 0 && !even_gpus)) return std::nullopt;
  Count each =
      std::max(job_.share_per_node(), size.cpus_per_node - size.cpus_per_node % size.cpus_per_task);
  for (const GresRequest& one : gres)
    each = std::max(each, one.is_gpu() ? multiply(one.per_node, size.cpus_per_gpu) : 0);
  if (cpus_asked(lowest_nodes()) != multiply(lowest_nodes(), each)) return std::nullopt;
  return each;
}

std::vector<Pool> Demand::pools() const {
  std::vector<Pool> all;
  for (std::size_t index = 0; index < pool_count(); ++index) {
    if (auto found = pool(index)) all.push_back(std::move(*found));
  }
  return all;
}

Count Demand::lowest_nodes() const {
  const JobSize& size = job_.size;
  return std::max(size.min_nodes,
                  divide_up(size.tasks.value_or(0), job_.request.tasks_per_node.value_or(0)));
}

Count Demand::highest_nodes() const {
  const JobSize& size = job_.size;
  // Without a range, Slurm adds nodes only while CPUs or GRES are missing.
  Count useful = std::max(lowest_nodes(), divide_up(size.cpus, job_.share_per_node()));
  Count highest = size.tasks ? std::max(*size.tasks, size.min_nodes) : kLargestCount;
  for (const GresRequest& gres : job_.request.gres) {
    useful = std::max(useful, gres.per_job);
    // Newer releases go past one node for each task in search of GRES.
    if (job_.cluster.dialect.exact_task_counts && !size.max_nodes.limited())
      highest = std::max(highest, gres.per_job);
    if (gres.per_job > 0 && size.max_nodes.limited())
      highest = std::min(highest, std::max(gres.per_job, size.min_nodes));
  }
  return std::min(highest, size.max_nodes.limited() ? size.max_nodes.value() : useful);
}

std::optional<Finding> Demand::shortfall(const Fits& fits, Count nodes, bool largest) const {
  const auto lacks = [&](std::string_view resource, Count has, Count needs) {
    Finding finding =
        never(Cause::NodesTooSmallTogether, job_.partition.name, resource, has, needs);
    finding.nodes = nodes;
    return finding;
  };
  const Count cpus = extreme(fits, nodes, largest, [](const NodeFit& fit) { return fit.capacity; });
  if (cpus < job_.size.cpus) return lacks("cpu", cpus, job_.size.cpus);
  for (const GresRequest& gres : job_.request.gres) {
    const Count needs = gres_total(gres, job_.request, nodes);
    const Count has = extreme(fits, nodes, largest,
                              [&](const NodeFit& fit) { return gres_capacity(job_, fit, gres); });
    if (has < needs) return lacks(gres.spelling, has, needs);
  }
  return std::nullopt;
}

// The first count from `low` that holds the job, or one more than `high`.
Count Demand::nodes_to_hold(const Fits& fits, Count low, Count high, bool largest) const {
  const auto too_few = [&](Count nodes) { return shortfall(fits, nodes, largest).has_value(); };
  return low > high || !too_few(low) ? low : largest_passing(low, high, too_few) + 1;
}

std::size_t Demand::pool_count() const {
  const std::size_t kinds = choice_.fits.size();
  if (kinds <= 1) return kinds;
  return kinds <= kKindsToCombine ? kCombinations.size() : kinds + 1;
}

std::optional<Pool> Demand::pool(std::size_t index) const {
  const Fits& all = choice_.fits;
  const bool combined = all.size() <= kKindsToCombine;
  const bool mixtures = !combined && index == all.size();
  if (combined && kCombinations.at(index) >> all.size() != 0) return std::nullopt;

  Pool pool;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (combined ? (kCombinations.at(index) >> i & 1U) != 0 : mixtures || i == index) {
      pool.fits.push_back(all[i]);
    } else if (all[i].required > 0) {
      return std::nullopt;
    }
  }
  const Count highest = std::min(highest_nodes(), total(pool.fits, &NodeFit::available));
  const Count named = std::max(lowest_nodes(), total(pool.fits, &NodeFit::required));
  const bool takes_range =
      job_.request.spread || (job_.size.max_nodes.limited() && !job_.request.fewest_nodes);
  const Count idle =
      takes_range ? highest : std::min(nodes_to_hold(pool.fits, named, highest, false), highest);

  for (NodeFit& fit : pool.fits) fit.required = std::max<Count>(fit.required, mixtures ? 0 : 1);
  const Count lowest =
      std::max({named, total(pool.fits, &NodeFit::required), Count{mixtures ? 2U : 1U}});
  pool.fewest = nodes_to_hold(pool.fits, lowest, highest, true);
  // A job that needs its nodes to itself is never spread over busy ones.
  const bool alone =
      job_.size.whole_nodes ||
      (job_.partition.counts_memory && job_.size.memory.mib == 0 && job_.size.memory_per_gpu == 0);
  pool.most = alone && job_.request.gres.empty() && choice_.hardware_known && !approximate()
                  ? idle
                  : highest;
  if (pool.fewest > pool.most) return std::nullopt;
  if (idle >= pool.fewest) pool.widest_when_idle = idle;
  return pool;
}

Finding Demand::obstacle() const {
  if (choice_.obstacle) return *choice_.obstacle;
  const Count available = total(choice_.fits, &NodeFit::available);
  const Count usable = std::min(highest_nodes(), available);
  if (usable >= lowest_nodes()) {
    if (auto finding = shortfall(choice_.fits, usable, true)) return *finding;
  }
  Finding finding = never(Cause::NodesTooFew, job_.partition.name, "node", usable, lowest_nodes());
  finding.nodes = available;
  return finding;
}

void Demand::count_gres(Shape& shape, const Pool& pool) const {
  const Cluster& cluster = job_.cluster;
  count_extras(shape.least, job_.request, shape.nodes, cluster);
  count_extras(shape.most, job_.request, shape.nodes, cluster);
  if (!job_.size.whole_nodes && job_.request.gres.empty() && choice_.hardware_known) return;

  const bool open_ended =
      approximate() ||
      (shape.nodes > 1 && std::any_of(job_.request.gres.begin(), job_.request.gres.end(),
                                      [](const GresRequest& gres) { return gres.per_node == 0; }));
  for (ResourceId id = kBilling + 1; id < cluster.resources.size(); ++id) {
    std::string_view name = cluster.resources[id];
    if (name.substr(0, 5) != "gres/") continue;
    name.remove_prefix(5);
    const std::size_t colon = name.find(':');
    const std::string_view type = colon == std::string_view::npos ? "" : name.substr(colon + 1);
    name = name.substr(0, colon);
    const Count all = extreme(pool.fits, shape.nodes, true, [&](const NodeFit& fit) {
      return gres_on_node(*fit.kind, name, type);
    });

    if (job_.size.whole_nodes) {
      shape.least[id] = extreme(pool.fits, shape.nodes, false, [&](const NodeFit& fit) {
        Count count = 0;
        for (const Gres& gres : fit.kind->gres) {
          if (gres.consumed && gres.name == name && (type.empty() || gres.type == type))
            count += gres.count;
        }
        return count;
      });
    }
    // A request without a type may end up counted under one.
    const bool asked = std::any_of(job_.request.gres.begin(), job_.request.gres.end(),
                                   [&](const GresRequest& gres) { return gres.name == name; });
    if (job_.size.whole_nodes || !choice_.hardware_known ||
        (asked && (open_ended || shape.least[id] == 0)))
      shape.most[id] = all;
  }
}

void Demand::count_memory(Shape& shape, const Pool& pool, Count reach) const {
  const JobSize& size = job_.size;
  const Count nodes = shape.nodes;
  Count& least = shape.least[kMemory];
  Count& most = shape.most[kMemory];
  const auto memory_of = [](const NodeFit& fit) { return fit.kind->memory; };
  if (!job_.partition.counts_memory) return;

  if (size.memory_per_gpu > 0) {
    const auto gpus_of = [](const NodeFit& fit) { return gres_on_node(*fit.kind, "gpu", {}); };
    const Count gpus = gpu_total(job_.request, nodes);
    least = multiply(size.whole_nodes ? extreme(pool.fits, nodes, false, gpus_of) : gpus,
                     size.memory_per_gpu);
    most = nodes == 1 && !size.whole_nodes
               ? least
               : multiply(extreme(pool.fits, nodes, true, gpus_of), size.memory_per_gpu);
  } else if (size.memory.per == Memory::Per::Cpu) {
    const Count cpus = cpus_asked(nodes);
    least = multiply(
        least_cost(job_, pool.fits, nodes, reach, cpus_granted(pool, nodes), cpus_given_memory),
        size.memory.mib);
    most = multiply(most_cost(job_, pool.fits, nodes, cpus, cpus_given_memory, approximate()),
                    size.memory.mib);
  } else if (size.memory.mib > 0) {
    least = most = multiply(nodes, size.memory.mib);
  } else {
    least = extreme(pool.fits, nodes, false, memory_of);
    most = choice_.hardware_known ? extreme(pool.fits, nodes, true, memory_of) : kLargestCount;
  }
}

Shape Demand::shape(const Pool& pool, Count nodes, Cap reach) const {
  const Count widest = std::max(nodes, reach.clip(pool.most));
  const Count granted = cpus_granted(pool, nodes);
  const Amounts none(job_.cluster.resources.size());
  Shape shape{nodes, none, none, 0, 0, pool.fits[0], pool.fits.size() > 1};
  const Count cpus = cpus_asked(nodes);
  shape.least[kNode] = shape.most[kNode] = nodes;
  shape.least[kCpu] = least_cost(job_, pool.fits, nodes, widest, granted, cpus_counted);
  shape.most[kCpu] = most_cost(job_, pool.fits, nodes, cpus, cpus_counted, approximate());
  shape.least_cores = least_cost(job_, pool.fits, nodes, widest, granted, cores_taken);
  shape.most_cores = most_cost(job_, pool.fits, nodes, cpus, cores_taken, !choice_.hardware_known);
  count_memory(shape, pool, widest);
  count_gres(shape, pool);
  count_billing(shape.least, job_.partition, job_.cluster);
  count_billing(shape.most, job_.partition, job_.cluster);
  return shape;
}

}  // namespace sgate
