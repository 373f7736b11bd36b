#include "core/allocation/node_choice.hpp"

#include <map>
#include <span>

namespace sgate {
namespace {

using Kinds = std::span<const NodeCount>;

// Says which groups of nodes the constraint and the site's rules leave a job.
class GroupFilter {
 public:
  GroupFilter(const PartitionRequest& job, StepBudget& steps) : job_(job), steps_(steps) {}

  bool admits(const NodeGroup& group) {
    if (std::ranges::binary_search(job_.request.excluded_kinds, group.kind)) return false;
    const std::string_view constraint = job_.request.binding_constraint();
    if (constraint.empty()) return true;
    // Hundreds of groups share a few sets of features, so each set is looked at once.
    const auto [known, is_new] = satisfies_.try_emplace(group.features);
    if (is_new) {
      steps_.spend(2 + constraint.size() / 4);
      known->second = may_satisfy(constraint, job_.cluster.feature_sets[group.features]);
    }
    return known->second;
  }

 private:
  const PartitionRequest& job_;
  StepBudget& steps_;
  std::map<std::size_t, bool> satisfies_;  // by position in Cluster::feature_sets
};

Count nodes_with_index(const std::vector<NodeCount>& sorted, std::size_t index) {
  const auto found = std::ranges::lower_bound(sorted, index, {}, &NodeCount::index);
  return found != sorted.end() && found->index == index ? found->nodes : 0;
}

// Counts those of the nodes that are in the partition, by group.
std::vector<NodeCount> groups_of(const std::vector<std::size_t>& nodes, const PartitionRequest& job,
                                 StepBudget& steps) {
  steps.spend(nodes.size() / 2);
  std::vector<NodeCount> groups;
  for (const std::size_t node : nodes) {
    if (job.partition.members[node]) groups.push_back({job.cluster.group_of_node[node], 1});
  }
  sum_by_index(groups);
  return groups;
}

// The partition's nodes that the constraint, --nodelist and --exclude leave, by kind.
std::vector<NodeCount> eligible_kinds(const PartitionRequest& job, const Resolution& resolution) {
  const bool chooses = !resolution.chosen_from.empty();
  // The excluded nodes need not be among those of a list to choose from.
  std::vector<std::size_t> left;
  resolution.steps->spend(chooses ? resolution.excluded_nodes.size() / 16 : 0);
  std::ranges::set_difference(resolution.chosen_from, resolution.excluded_nodes,
                              std::back_inserter(left));
  const std::vector<NodeCount> listed = groups_of(left, job, *resolution.steps);
  const std::vector<NodeCount> excluded =
      chooses ? std::vector<NodeCount>()
              : groups_of(resolution.excluded_nodes, job, *resolution.steps);
  const auto& groups = chooses ? listed : job.partition.groups;
  std::vector<Count> of_kind(job.cluster.kinds.size());
  resolution.steps->spend(groups.size() / 4 + job.partition.kinds.size() / 32 +
                          of_kind.size() / 256);
  GroupFilter filter(job, *resolution.steps);
  for (const NodeCount& entry : groups) {
    const NodeGroup& group = job.cluster.groups[entry.index];
    const Count nodes = entry.nodes - nodes_with_index(excluded, entry.index);
    if (nodes > 0 && filter.admits(group)) of_kind[group.kind] += nodes;
  }
  // The partition's own kinds are in the order that merges need, which spares a sort.
  std::vector<NodeCount> kinds;
  for (const NodeCount& entry : job.partition.kinds) {
    if (of_kind[entry.index] > 0) kinds.push_back({entry.index, of_kind[entry.index]});
  }
  resolution.steps->spend(kinds.size() * 2);
  if (kinds.size() <= kFewKinds) std::ranges::sort(kinds, {}, &NodeCount::index);
  return kinds;
}

class Chooser {
 public:
  Chooser(const PartitionRequest& job, const Resolution& resolution)
      : job_(job), resolution_(resolution), steps_(*resolution.steps) {}

  NodeChoice run() {
    const Request& request = job_.request;
    const bool required_match = find_required();
    const bool filtered = !request.binding_constraint().empty() ||
                          !resolution_.chosen_from.empty() || !resolution_.excluded_nodes.empty() ||
                          !request.excluded_kinds.empty();
    const std::vector<NodeCount> left =
        filtered ? eligible_kinds(job_, resolution_) : std::vector<NodeCount>();
    Kinds kinds = filtered ? left : job_.partition.kinds;
    merges_ = kinds.size() > kFewKinds;
    while (!kinds.empty()) {
      const std::size_t count = leading_of_one_shape(kinds);
      take(kinds.first(count));
      kinds = kinds.subspan(count);
    }
    if (!all_fail_config_) choice_.slurm_line = {};

    if (closest_ && (choice_.fits.empty() || !required_fit_)) {
      choice_.obstacle = never(Cause::NodeTooSmall, job_.partition.name, closest_->resource,
                               closest_->has, closest_->needs);
      choice_.obstacle->name = !request.required_nodes.empty()         ? "--nodelist"
                               : !request.binding_constraint().empty() ? "--constraint"
                               : !request.excluded_nodes.empty()       ? "--exclude"
                                                                       : "";
    } else if (choice_.fits.empty() || !required_match) {
      choice_.obstacle =
          never_by_name(Cause::NoMatchingNodes, job_.partition.name, request.binding_constraint());
    }
    if (choice_.obstacle) choice_.fits.clear();
    drop_kinds_without_cpus_for_their_gpus();
    return std::move(choice_);
  }

 private:
  // Slurm gives a job no whole node whose GPUs together bring more CPUs than it has. If that leaves
  // no node, Slurm refuses the job, and Cause::CpusOfAllGpus explains why.
  void drop_kinds_without_cpus_for_their_gpus() {
    const GresRequest* const gpus = job_.request.only_gpu_entry();
    if (job_.for_site_rule || !job_.cluster.has_cons_tres() || gpus == nullptr ||
        !job_.size.whole_nodes || job_.size.cpus_per_gpu == 0)
      return;
    steps_.spend(choice_.fits.size());
    const auto lacks_cpus = [&](const NodeFit& fit) {
      const auto is_of_another_type = [&](const Gres& gres) {
        return gres.name == "gpu" && !gpus->type.empty() && gres.type != gpus->type;
      };
      return cpus_for_all_gpus(job_, *fit.kind) > fit.kind->cpus_with_specialised() &&
             fit.required == 0 && std::ranges::none_of(fit.kind->gres, is_of_another_type);
    };
    if (!std::ranges::all_of(choice_.fits, lacks_cpus)) std::erase_if(choice_.fits, lacks_cpus);
  }

  // Returns false if the constraint, or a site rule, rules out a node of the --nodelist.
  bool find_required() {
    const Cluster& cluster = job_.cluster;
    steps_.spend(resolution_.required_nodes.size() / 2);
    for (const std::size_t node : resolution_.required_nodes)
      required_.push_back({cluster.group_of_node[node], 1});
    sum_by_index(required_);
    bool match = true;
    GroupFilter filter(job_, steps_);
    for (NodeCount& entry : required_) {
      match &= filter.admits(cluster.groups[entry.index]);
      entry.index = cluster.groups[entry.index].kind;
    }
    sum_by_index(required_);
    return match;
  }

  // How many of the first kinds can be settled by a look at the first and the last of them. That
  // holds where only their memory matters, since more memory never fits worse.
  [[nodiscard]] std::size_t leading_of_one_shape(Kinds kinds) const {
    const auto shape = job_.cluster.kinds[kinds[0].index].shape;
    if (!merges_ || !shape || job_.request.tmp_disk > 0 || !required_.empty()) return 1;
    const auto end = std::ranges::partition_point(kinds, [&](const NodeCount& entry) {
      return job_.cluster.kinds[entry.index].shape == shape;
    });
    return static_cast<std::size_t>(end - kinds.begin());
  }

  // With AllowSpecResourcesUsage, the job's --core-spec replaces the node's specialised cores.
  const NodeKind* kind_at(std::size_t index) {
    const NodeKind& kind = job_.cluster.kinds[index];
    const auto& spec = job_.request.core_spec;
    if (!job_.sets_core_spec() || (spec->threads && kind.threads > 1)) return &kind;
    steps_.spend(2);
    auto changed = std::make_shared<NodeKind>(kind);
    changed->cores = std::max<Count>(subtract(kind.cores_with_specialised(), spec->count), 1);
    changed->cpus = changed->cores * kind.threads;
    return choice_.changed_kinds.emplace_back(std::move(changed)).get();
  }

  std::pair<NodeFit, std::optional<Shortfall>> try_kind(const NodeCount& entry) {
    steps_.spend(1 + job_.request.gres.size());
    NodeFit fit{.kind = kind_at(entry.index),
                .available = entry.nodes,
                .required = std::min(nodes_with_index(required_, entry.index), entry.nodes),
                .kind_index = entry.index};
    const auto shortfall = fit_node(job_, fit);
    return {fit, shortfall};
  }

  [[nodiscard]] bool are_alike(const NodeFit& a, const NodeFit& b) const {
    return a.kind->shape && a.kind->shape == b.kind->shape && a.capacity == b.capacity &&
           std::ranges::all_of(job_.request.gres, [&](const GresRequest& gres) {
             return gres_capacity(job_, a, gres) == gres_capacity(job_, b, gres);
           });
  }

  // The kinds have one shape, and are sorted by memory. They are halved until the ends are alike.
  void take(Kinds kinds) {
    auto [largest, shortfall] = try_kind(kinds.back());
    if (shortfall) return reject(largest, *shortfall);
    if (kinds.size() > 1) {
      const auto [smallest, too_small] = try_kind(kinds.front());
      if (too_small || !are_alike(smallest, largest)) {
        take(kinds.first(kinds.size() / 2));
        return take(kinds.subspan(kinds.size() / 2));
      }
      steps_.spend(kinds.size() / 64);
      largest.least_memory = smallest.least_memory;
      for (const NodeCount& entry : kinds.first(kinds.size() - 1)) largest.available += entry.nodes;
    }
    accept(largest);
  }

  void accept(NodeFit fit) {
    all_fail_config_ = false;
    if (merges_ && !choice_.fits.empty() && are_alike(choice_.fits.back(), fit)) {
      const NodeFit& smaller = choice_.fits.back();
      fit.available += smaller.available;
      fit.required += smaller.required;
      fit.least_memory = smaller.least_memory;
      choice_.fits.pop_back();
    }
    choice_.fits.push_back(fit);
  }

  // Keeps the shortfall of a required node, or else the smallest.
  void reject(const NodeFit& fit, const Shortfall& shortfall) {
    all_fail_config_ &= !shortfall.slurm_line.empty();
    choice_.slurm_line = shortfall.slurm_line;
    choice_.has_more_at_submission |= shortfall.passes_at_submission;
    const bool closer =
        !closest_ || static_cast<double>(shortfall.has) * static_cast<double>(closest_->needs) >
                         static_cast<double>(closest_->has) * static_cast<double>(shortfall.needs);
    if (fit.required > 0 || (required_fit_ && closer)) closest_ = shortfall;
    required_fit_ &= fit.required == 0;
  }

  const PartitionRequest& job_;
  const Resolution& resolution_;
  StepBudget& steps_;
  std::vector<NodeCount> required_;  // by kind
  bool merges_ = false;
  NodeChoice choice_;
  std::optional<Shortfall> closest_;
  bool all_fail_config_ = true, required_fit_ = true;
};

}  // namespace

NodeChoice choose_nodes(const PartitionRequest& job, const Resolution& resolution) {
  const bool foreseeable =
      job.cluster.hardware_is_fixed(job.partition) &&
      !(job.request.core_spec && job.cluster.jobs_set_core_spec && resolution.left_to_slurm);
  if (job.for_site_rule ? job.partition.nodes > 0 : foreseeable)
    return Chooser(job, resolution).run();
  NodeChoice choice;
  choice.fits.push_back(any_node_fit());
  choice.hardware_known = false;
  return choice;
}

std::vector<std::size_t> usable_nodes(const PartitionRequest& job, const Resolution& resolution) {
  const Cluster& cluster = job.cluster;
  StepBudget& steps = *resolution.steps;
  GroupFilter filter(job, steps);
  std::map<std::size_t, bool> suits;  // by position in Cluster::groups
  const auto is_usable = [&](std::size_t node) {
    if (!job.partition.members[node] ||
        std::ranges::binary_search(resolution.excluded_nodes, node) ||
        !(resolution.chosen_from.empty() ||
          std::ranges::binary_search(resolution.chosen_from, node)))
      return false;
    const auto [known, is_new] = suits.try_emplace(cluster.group_of_node[node]);
    if (is_new) {
      steps.spend(3);
      NodeFit fit{.kind = &cluster.kind_of_node(node)};
      known->second = filter.admits(cluster.groups[known->first]) &&
                      (job.request.core_spec || !fit_node(job, fit));
    }
    return known->second;
  };
  steps.spend(job.partition.members.size() / 16 + job.partition.nodes / 8);
  std::vector<std::size_t> nodes;
  for (std::size_t node = 0; node < job.partition.members.size(); ++node) {
    if (is_usable(node)) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace sgate
