#include "core/verdict/topology_causes.hpp"

#include <map>

#include "core/allocation/estimator.hpp"
#include "core/verdict/feature_causes.hpp"

namespace sgate {
namespace {

using Nodes = std::vector<std::size_t>;

// For each of these, Slurm has a search of its own that looks at no switch.
bool ignores_switches(const PartitionRequest& job) {
  return (job.heeds_contiguous() || job.request.spread_job || job.partition.least_loaded_first) &&
         !job.cluster.select_linear;
}

// The searches for blocks, --spread-job and LLN come first, and pass over --contiguous. That of
// select/linear is not modelled.
bool takes_consecutive_nodes(const PartitionRequest& job) {
  return job.heeds_contiguous() && !job.request.spread_job && !job.partition.least_loaded_first &&
         !job.cluster.select_linear && job.cluster.blocks.is_absent;
}

// The runs of consecutive nodes that can each serve the job.
std::vector<Nodes> runs_of(const PartitionRequest& job, const Resolution& resolution) {
  std::vector<Nodes> runs;
  for (const std::size_t node : usable_nodes(job, resolution)) {
    if (runs.empty() || runs.back().back() + 1 != node) runs.emplace_back();
    runs.back().push_back(node);
  }
  return runs;
}

Count longest_of(const std::vector<Nodes>& runs) {
  return runs.empty() ? 0 : std::ranges::max_element(runs, {}, &Nodes::size)->size();
}

std::optional<Finding> cause_in_runs(const PartitionRequest& job, const Resolution& resolution,
                                     Count fewest) {
  for (const CountedTerm& term : required_terms(job.request)) {
    const Request part = request_of_term(job.request, term);
    const Count longest =
        longest_of(runs_of({part, job.partition, job.cluster, job.size}, resolution));
    if (longest < term.nodes)
      return never(Cause::NotContiguous, job.partition.name, "node", longest, term.nodes);
  }
  // The nodes of the terms are then required ones, which need not be next to each other.
  if (job.has_feature_counts()) return std::nullopt;
  // Under a constraint such as [a|b], all the nodes of a run need the same feature.
  std::vector<std::string> constraints = matching_alternatives(job.request.binding_constraint());
  if (constraints.empty() || resolution.required_nodes.size() > 1)
    constraints = {std::string(job.request.constraint)};
  Count longest = 0;
  for (const std::string& constraint : constraints) {
    Request matching = job.request;
    matching.constraint = constraint;
    const PartitionRequest alike{matching, job.partition, job.cluster, job.size, job.for_site_rule};
    const std::vector<Nodes> runs = runs_of(alike, resolution);
    if (std::ranges::any_of(runs, [&](const Nodes& run) {
          return run.size() >= fewest && fits_within(run, job, resolution);
        }))
      return std::nullopt;
    longest = std::max(longest, longest_of(runs));
  }
  return never(Cause::NotContiguous, job.partition.name, "node", longest, fewest);
}

std::optional<Finding> cause_in_trees(const AllocationEstimator& estimator,
                                      const Resolution& resolution, Count fewest) {
  const PartitionRequest& job = estimator.job();
  const Partition& partition = job.partition;
  if (fewest > partition.most_nodes_in_a_tree)
    return never(Cause::Topology, partition.name, "node", partition.most_nodes_in_a_tree, fewest);
  // One tree has at least its share of the nodes that suit the job, which spares most jobs the
  // rest.
  const Count share =
      divide_up(total(estimator.choice().fits, &NodeFit::available), partition.trees);
  if (share >= job.highest_nodes() && resolution.required_nodes.empty() &&
      !job.has_feature_counts())
    return std::nullopt;
  resolution.steps->spend(partition.members.size() / 16);
  std::map<std::uint32_t, Nodes> trees;
  for (std::size_t node = 0; node < partition.members.size(); ++node) {
    if (partition.members[node]) trees[job.cluster.tree_of_node[node]].push_back(node);
  }
  if (std::ranges::any_of(trees, [&](const auto& tree) {
        return tree.second.size() >= fewest && fits_within(tree.second, job, resolution);
      }))
    return std::nullopt;
  return never(Cause::Topology, partition.name);
}

}  // namespace

std::optional<Finding> find_cause_in_size_of_trees(const PartitionRequest& job,
                                                   const Resolution& resolution) {
  const Request& request = job.request;
  const Partition& partition = job.partition;
  const auto& trees = job.cluster.tree_of_node;
  const auto& required = resolution.required_nodes;
  if (trees.empty() || ignores_switches(job)) return std::nullopt;
  if (std::ranges::any_of(required,
                          [&](std::size_t node) { return trees[node] != trees[required[0]]; }))
    return never_by_name(Cause::Topology, partition.name, request.required_nodes);
  if (request.min_nodes > partition.most_nodes_in_a_tree)
    return never(Cause::Topology, partition.name, "node", partition.most_nodes_in_a_tree,
                 *request.min_nodes);
  if (request.min_cpus > partition.most_cpus_in_a_tree)
    return never(Cause::Topology, partition.name, "cpu", partition.most_cpus_in_a_tree,
                 request.min_cpus);
  return std::nullopt;
}

std::optional<Finding> find_cause_in_topology(const PartitionRequest& job,
                                              const Resolution& resolution) {
  const Count named = std::max(job.size.min_nodes, job.size.feature_counts.required.fewest_nodes);
  if (job.partition.least_loaded_first && !job.cluster.select_linear &&
      job.cluster.blocks.is_absent && !job.request.tasks_per_node &&
      job.request.tasks.value_or(named) < named)
    return never(Cause::FewerTasksThanNodes, job.partition.name, "node", *job.request.tasks, named);
  const bool is_consecutive = takes_consecutive_nodes(job);
  if (!is_consecutive && (job.partition.trees < 2 || ignores_switches(job))) return std::nullopt;
  const AllocationEstimator estimator(job, resolution);
  const Count fewest = estimator.fewest_nodes().value_or(0);
  if (fewest <= 1) return std::nullopt;
  return is_consecutive ? cause_in_runs(job, resolution, fewest)
                        : cause_in_trees(estimator, resolution, fewest);
}

bool crashes_the_search(const Request& request, const Resolution& resolution,
                        const Cluster& cluster) {
  if (!request.spread_job || !cluster.behaviour.crashes_spreading_gres || cluster.select_linear ||
      !cluster.blocks.is_absent)
    return false;
  // The fault is in the choice of nodes beyond those of a --nodelist.
  if (!request.required_nodes.empty() && request.min_nodes <= resolution.listed_nodes) return false;
  // With --ntasks-per-gpu and no count of GPUs, Slurm derives one for the job.
  return (request.gres.empty() && request.tasks_per_gpu) ||
         std::ranges::any_of(request.gres, [](const GresRequest& gres) {
           return gres.per_job > 0 || gres.per_task > 0;
         });
}

bool fits_within(const std::vector<std::size_t>& nodes, const PartitionRequest& job,
                 const Resolution& resolution) {
  resolution.steps->spend(1 + (resolution.chosen_from.size() + resolution.excluded_nodes.size() +
                               resolution.required_nodes.size()) /
                                  16);
  if (!std::ranges::includes(nodes, resolution.required_nodes)) return false;
  Resolution within = resolution;
  within.chosen_from = resolution.chosen_from.empty() ? nodes : Nodes();
  std::ranges::set_intersection(nodes, resolution.chosen_from,
                                std::back_inserter(within.chosen_from));
  return !within.chosen_from.empty() && AllocationEstimator(job, within).has_node_set() &&
         std::ranges::all_of(required_terms(job.request), [&](const CountedTerm& term) {
           return nodes_for(term, job, within) >= term.nodes;
         });
}

}  // namespace sgate
