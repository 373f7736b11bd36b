#include "core/rules/shape_rules.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "core/allocation/gres_cores.hpp"
#include "core/rules/allocations.hpp"
#include "core/rules/simple_bound.hpp"

namespace sgate {
namespace {

// A job is tried with equal nodes on this many node counts.
constexpr Count kEqualWidthsToTry = 4;

std::pair<Cause, Count> figure_for(Key key, const Shape& shape) {
  switch (key) {
    case Key::MinMemPerNode:
      return {Cause::MinimumPerNode, shape.least_memory};
    case Key::MaxMemPerNode:
      return {Cause::CapPerNode, shape.most_memory};
    case Key::MaxSockets:
      return {Cause::CapPerNode, shape.sockets};
    case Key::MaxCoresPerGpu:
      return {Cause::CapPerGpu, shape.cores_per_gpu};
    case Key::MaxMemPerGpu:
      return {Cause::CapPerGpu, shape.memory_per_gpu};
    case Key::WholeNodes:
      return {Cause::PartOfANode, shape.cores_filled};
    default:
      return {Cause::MinimumPerJob, shape.least.of(row_of(key).resource)};
  }
}

bool has_cause(const Findings& findings, Cause cause) {
  return std::ranges::any_of(findings,
                             [&](const Finding& finding) { return finding.cause == cause; });
}

// Those of the job's partitions that are not excluded yet.
std::vector<std::size_t> kinds_with_gpus(const Request& request, const Resolution& resolution,
                                         const Cluster& cluster) {
  std::set<std::size_t> kinds;
  for (const Partition* partition : resolution.partitions) {
    resolution.steps->spend(partition->kinds.size() / 4);
    for (const NodeCount& entry : partition->kinds) {
      if (gres_on_node(cluster.kinds[entry.index], "gpu", {}) > 0 &&
          !std::ranges::binary_search(request.excluded_kinds, entry.index))
        kinds.insert(entry.index);
    }
  }
  return {kinds.begin(), kinds.end()};
}

}  // namespace

Finding rule_finding(Cause cause, Key key, const Rule& rule, std::string_view partition) {
  const MaybeUnlimited bound = rule.setting(key).cap;
  return {.cause = cause,
          .partition = partition,
          .resource = row_of(key).resource,
          .value = bound.limited() ? bound.value() : 0,
          .rule_key = row_of(key).name,
          .rule_source = rule.source,
          .rule_message = rule.message};
}

// The shapes that one request can come to, by node count.
class ShapeRules::Shapes {
 public:
  Shapes(const ShapeRules& rules, const Request& request, bool simply)
      : rules_(rules), simply_(simply) {
    jobs_ = requests_for_shapes(request, rules.resolution_, rules.cluster_);
    if (!simply) {
      const Allocations& allocations = allocations_.emplace(jobs_, rules.resolution_);
      fewest = allocations.fewest();
      widest = allocations.widest();
      reach = allocations.widest_when_idle();
    } else {
      const SimpleBound bound(request, rules.resolution_, rules.cluster_);
      reach = fewest = bound.fewest_nodes();
      widest = std::max(fewest, bound.size_on(kLargestCount).nodes);
    }
    reach = std::min(widest, std::max(reach, request.max_nodes.value_or(0)));
  }

  Count fewest = 0, widest = 0;
  Count reach = 0;  // the most nodes that a rewrite may give the job

  [[nodiscard]] bool empty() const { return fewest > widest; }
  [[nodiscard]] bool are_simple() const { return simply_; }
  [[nodiscard]] const Allocations* allocations() const {
    return allocations_ ? &*allocations_ : nullptr;
  }

  // Each figure is at its worst at one end of a range of node counts, so only the ends are visited.
  template <class Test>
  [[nodiscard]] bool any_of(Count low, Count high, Test test) const {
    const auto at_ends = [&](Count first, Count last, const auto& shape_at) {
      first = std::max(first, low);
      last = std::min(last, high);
      return (first <= last && test(shape_at(first))) || (first < last && test(shape_at(last)));
    };
    if (!allocations_) {
      return std::ranges::any_of(jobs_, [&](const PartitionRequest& job) {
        rules_.resolution_.steps->spend(4);
        return at_ends(fewest, widest, [&](Count nodes) { return simple_shape(job, nodes); });
      });
    }
    return std::ranges::any_of(allocations_->sets(), [&](const Allocations::Set& set) {
      return at_ends(set.second.min_nodes, set.second.max_nodes,
                     [&](Count nodes) { return shape_of(*set.first, set.second, nodes); });
    });
  }

  template <class Visit>
  void for_each(Count low, Count high, Visit visit) const {
    std::ignore = any_of(low, high, [&](const Shape& shape) {
      visit(shape);
      return false;
    });
  }

  // This stops at the first breach, so a search pays little for the candidates that it drops.
  [[nodiscard]] bool keep_the_rules(Sockets sockets, Count low = 0,
                                    Count high = kLargestCount) const {
    return !any_of(low, high,
                   [&](const Shape& shape) { return !rules_.breaches_in(shape, sockets).empty(); });
  }

  [[nodiscard]] bool hold() const { return !empty() && keep_the_rules(Sockets::AsTheyAre); }

  // Of the breaches of each rule, the slightest is kept.
  [[nodiscard]] Findings breaches(Count low, Count high, Sockets sockets) const {
    Findings all;
    for_each(low, high, [&](const Shape& shape) {
      for (const Finding& finding : rules_.breaches_in(shape, sockets)) {
        const auto same = std::ranges::find_if(
            all, [&](const Finding& other) { return other.same_limit(finding); });
        if (same == all.end()) {
          all.push_back(finding);
        } else if (finding.excess() < same->excess()) {
          *same = finding;
        }
      }
    });
    return all;
  }

  [[nodiscard]] Count partitions_allow() const {
    Count nodes = kLargestCount;
    for (const PartitionRequest& job : jobs_) {
      if (job.partition.max_nodes.allows(fewest)) nodes = job.partition.max_nodes.clip(nodes);
    }
    return nodes;
  }

  [[nodiscard]] const PartitionRequest& first() const { return jobs_[0]; }

 private:
  const ShapeRules& rules_;
  bool simply_;
  std::vector<PartitionRequest> jobs_;
  std::optional<Allocations> allocations_;
};

Findings ShapeRules::breaches_in(const Shape& shape, Sockets sockets) const {
  Findings findings;
  for (const auto& [key, rule] : lines_) {
    auto [cause, figure] = figure_for(key, shape);
    if (key == Key::MaxSockets && sockets == Sockets::IfPacked && may_lay_out_)
      figure = shape.sockets_if_packed;
    Finding finding = rule_finding(cause, key, *rule, resolution_.partitions[0]->name);
    finding.requested = figure;
    if (key == Key::WholeNodes) {
      const auto whole = static_cast<WholeNodes>(rule->setting(key).choice);
      if (whole == WholeNodes::Never || (whole == WholeNodes::Multinode && shape.least.nodes == 1))
        continue;
      finding.resource = kCores;
      finding.value = shape.cores_of_node;
      finding.nodes = whole == WholeNodes::Multinode ? shape.least.nodes : 0;
    }
    if (row_of(key).is_minimum() || key == Key::WholeNodes ? figure < finding.value
                                                           : figure > finding.value)
      findings.push_back(finding);
  }
  return findings;
}

// Adds what MaxSockets needs. The result is empty unless all the rules then hold.
std::optional<Request> ShapeRules::finished(Request candidate, bool simply) const {
  Count cores = 0;
  const auto max_sockets = std::ranges::find(lines_, Key::MaxSockets, &Line::first);
  {
    const Shapes shapes(*this, candidate, simply);
    if (shapes.empty()) return std::nullopt;
    if (shapes.keep_the_rules(Sockets::AsTheyAre)) return candidate;
    if (max_sockets == lines_.end() || !shapes.keep_the_rules(Sockets::IfPacked))
      return std::nullopt;
    shapes.for_each(0, kLargestCount,
                    [&](const Shape& shape) { cores = std::max(cores, shape.cores_to_pack); });
  }
  const bool was_bound = candidate.enforces_binding;
  for (const Request& packed :
       on_few_sockets(std::move(candidate), resolution_, cores,
                      max_sockets->second->setting(Key::MaxSockets).cap.value())) {
    const Shapes shapes(*this, packed, simply);
    if (shapes.empty()) continue;
    if (packed.enforces_binding == was_bound || !gets_cores_for_most_tasks(shapes.first())) {
      if (shapes.keep_the_rules(Sockets::AsTheyAre)) return packed;
      continue;
    }
    // The binding would bring idle cores, unless the job also names its tasks per node.
    auto equal = without_idle_cores(shapes.first(), shapes.fewest);
    if (equal && Shapes(*this, *equal, simply).hold()) return equal;
  }
  return std::nullopt;
}

std::optional<Request> ShapeRules::with_node_range(const Request& request,
                                                   const Shapes& shapes) const {
  const auto needs_more = [&](Count nodes) {
    return shapes.any_of(nodes, nodes, [&](const Shape& shape) {
      return has_cause(breaches_in(shape, Sockets::IfPacked), Cause::MinimumPerJob);
    });
  };
  Request changed = request;
  Count low = shapes.fewest;
  if (needs_more(low)) {
    low = request.node_count_from(largest_passing(low, shapes.reach, needs_more) + 1);
    if (low > shapes.reach || request.node_count_up_to(low) != low || request.segment > 0)
      return std::nullopt;
    changed.min_nodes = low;
    changed.min_cpus = std::max(request.min_cpus, multiply(low, request.cpus_per_task.value_or(1)));
  }
  const auto holds_up_to = [&](Count high) {
    return shapes.keep_the_rules(Sockets::IfPacked, low, high);
  };
  if (!holds_up_to(low)) return std::nullopt;
  if (!holds_up_to(shapes.widest)) {
    const Count allowed =
        request.max_nodes ? shapes.widest : std::min(shapes.widest, shapes.partitions_allow());
    const Count high =
        request.node_count_up_to(largest_passing(low, std::max(low, allowed), holds_up_to));
    if (high < low) return std::nullopt;
    limit_width(changed, high, shapes.widest);
    if (cluster_.behaviour.spreads_past_max_nodes) changed.spread_job = false;
  }
  return finished(std::move(changed), shapes.are_simple());
}

// Slurm may put 11 of 12 tasks on one node and 1 on the other, so they are made 6 and 6. `closest`
// gets the breaches that even then remain.
std::optional<Request> ShapeRules::with_equal_nodes(const Request& request, const Shapes& shapes,
                                                    Findings& closest) const {
  const JobSize& size = shapes.first().size;
  if (!may_lay_out_ || !request.tasks || !can_have_equal_nodes(request) || size.cpus_per_gpu > 0 ||
      size.whole_nodes)
    return std::nullopt;
  Count tries = 0;
  for (Count nodes = std::max<Count>(shapes.fewest, 2); nodes <= shapes.reach;
       nodes = ++tries == kEqualWidthsToTry ? std::max(nodes + 1, shapes.reach) : nodes + 1) {
    const auto equal = on_equal_nodes(shapes.first(), nodes);
    if (!equal) continue;
    if (auto found = finished(*equal, shapes.are_simple())) return found;
    if (nodes != shapes.fewest) continue;
    if (Findings left =
            Shapes(*this, *equal, shapes.are_simple()).breaches(nodes, nodes, Sockets::IfPacked);
        !left.empty())
      closest = std::move(left);
  }
  return std::nullopt;
}

// The kinds on which the job breaks a rule both on its fewest nodes and on its most.
std::vector<std::size_t> ShapeRules::unfit_kinds(const Shapes& shapes) const {
  std::vector<std::size_t> kinds;
  for (const AllocationEstimator& estimator : shapes.allocations()->estimators()) {
    const PartitionRequest& job = estimator.job();
    if (!estimator.choice().hardware_known) continue;
    const auto is_unfit = [&](const NodeFit& fit) {
      resolution_.steps->spend(4);
      const Count fewest =
          std::max(job.lowest_nodes(),
                   std::min(divide_up(job.size.cpus, fit.capacity), job.highest_nodes()));
      return !breaches_in(shape_on(job, fit, fewest), Sockets::IfPacked).empty() &&
             (shapes.reach <= fewest || !job.request.max_nodes ||
              !breaches_in(shape_on(job, fit, shapes.reach), Sockets::IfPacked).empty());
    };
    for (const NodeFit& fit : estimator.choice().fits) {
      // A fit stands for all kinds of its shape, from its least memory to its most.
      const bool by_memory = job.size.memory.mib == 0 && fit.least_memory < fit.kind->memory;
      if (!by_memory && !is_unfit(fit)) continue;
      resolution_.steps->spend(job.partition.kinds.size() / 8);
      for (const NodeCount& entry : job.partition.kinds) {
        const NodeKind& kind = cluster_.kinds[entry.index];
        const bool is_merged = kind.shape && kind.shape == fit.kind->shape &&
                               kind.memory >= fit.least_memory && kind.memory <= fit.kind->memory;
        NodeFit own = fit;
        own.kind = &kind;
        own.least_memory = kind.memory;
        if ((entry.index == fit.kind_index || is_merged) && (!by_memory || is_unfit(own)))
          kinds.push_back(entry.index);
      }
    }
  }
  std::erase_if(kinds, [&](std::size_t kind) {
    return std::ranges::binary_search(shapes.first().request.excluded_kinds, kind);
  });
  return kinds;
}

ShapeFit ShapeRules::fit_by(const Request& request, bool simply) const {
  const Shapes shapes(*this, request, simply);
  if (shapes.empty()) return fit_by(request, true);
  ShapeFit result{.request = request,
                  .breaches = shapes.breaches(0, kLargestCount, Sockets::AsTheyAre),
                  .is_loose = simply};
  if (result.breaches.empty()) return result;
  Findings closest = shapes.breaches(shapes.fewest, shapes.fewest, Sockets::IfPacked);
  const auto rewritten = [&](const Request& base, const Shapes& own) {
    // Equal nodes need fewer free cores on a socket than the most that one of uneven nodes may get.
    const bool divides = own.fewest > 1 && own.fewest == own.reach &&
                         modulo(base.tasks.value_or(0), own.fewest) == 0;
    const bool equal_first = divides && has_cause(result.breaches, Cause::CapPerNode);
    auto found = equal_first ? with_equal_nodes(base, own, closest) : std::nullopt;
    if (!found) found = with_node_range(base, own);
    return found || equal_first ? found : with_equal_nodes(base, own, closest);
  };
  std::optional<Request> found = rewritten(request, shapes);
  // Under CR_Socket, a job that fills one socket after another gets no more of them than it needs.
  if (!found && may_lay_out_ && shapes.first().partition.unit == Unit::Socket &&
      request.would_fill_sockets()) {
    Request filling = request;
    filling.socket_distribution = SocketDistribution::Block;
    if (const Shapes filled(*this, filling, simply); !filled.empty())
      found = rewritten(filling, filled);
  }
  const auto without = [&](const std::vector<std::size_t>& kinds) -> std::optional<Request> {
    if (kinds.empty()) return std::nullopt;
    Request fewer = request;
    exclude_kinds(fewer, kinds);
    const Shapes left(*this, fewer, false);
    return left.empty() ? std::nullopt : rewritten(fewer, left);
  };
  const bool may_exclude = !simply && resolution_.may_exclude_nodes;
  // A job that asks for no GPUs must not be driven to the nodes that have most of them.
  if (!found && may_exclude && request.gres.empty() && has_cause(result.breaches, Cause::CapPerGpu))
    found = without(kinds_with_gpus(request, resolution_, cluster_));
  if (!found && may_exclude) found = without(unfit_kinds(shapes));
  result.holds = found.has_value();
  if (found) result.request = std::move(*found);
  if (!found && !closest.empty()) result.breaches = std::move(closest);
  return result;
}

ShapeFit ShapeRules::fit(const Request& request) const {
  if (lines_.empty() || request.takes_no_nodes()) return {request};
  std::optional<ShapeFit> result;
  resolution_.steps->attempt(Work::Rules, [&] { result = fit_by(request, false); });
  return result ? std::move(*result) : fit_by(request, true);
}

bool ShapeRules::hold_for(const Request& request) const {
  if (lines_.empty()) return true;
  return Shapes(*this, request, false).hold();
}

}  // namespace sgate
