#include "core/verdict/block_causes.hpp"

#include <span>

#include "core/allocation/estimator.hpp"
#include "core/verdict/feature_causes.hpp"
#include "core/verdict/topology_causes.hpp"

namespace sgate {
namespace {

using Nodes = std::vector<std::size_t>;

// Calls `test` with the partition's nodes in each block of `size` nodes, until it returns true. A
// larger block is a run of base blocks, in the order of topology.conf.
template <class Test>
bool any_block(const PartitionRequest& job, Count size, StepBudget& steps, Test test) {
  const BlockTopology& blocks = job.cluster.blocks;
  const std::size_t run = divide(size, blocks.sizes[0]);
  for (auto left = std::span(blocks.base); !left.empty();
       left = left.subspan(std::min(run, left.size()))) {
    Nodes nodes;
    for (const Nodes& base : left.first(std::min(run, left.size()))) {
      steps.spend(1 + base.size() / 16);
      std::ranges::copy_if(base, std::back_inserter(nodes),
                           [&](std::size_t node) { return job.partition.members[node]; });
    }
    std::ranges::sort(nodes);
    if (!nodes.empty() && test(nodes)) return true;
  }
  return false;
}

// Newer releases place a job that is smaller than its --segment as if it had none.
bool ignores_segment(const PartitionRequest& job, Count nodes) {
  return job.request.segment > nodes && job.cluster.behaviour.ignores_segment_above_job;
}

std::optional<Finding> cause_in_segments(const PartitionRequest& job, StepBudget& steps) {
  const Count segment = job.request.segment;
  const Count nodes = job.size.min_nodes;
  const std::vector<Count>& sizes = job.cluster.blocks.sizes;
  if (ignores_segment(job, nodes)) return std::nullopt;
  if (modulo(nodes, segment) != 0)
    return never(Cause::Segment, job.partition.name, "node", segment, nodes);
  if (segment > sizes[0] && !job.cluster.behaviour.segments_span_base_blocks)
    return never(Cause::SegmentSize, job.partition.name, "node", sizes[0], segment);
  const auto size = std::ranges::lower_bound(sizes, segment);
  Count room = 0;
  const auto has_room = [&](const Nodes& block) {
    room += block.size() - modulo(block.size(), segment);
    return room >= nodes;
  };
  if (size == sizes.end() || any_block(job, *size, steps, has_room)) return std::nullopt;
  Finding finding = never(Cause::SegmentsTooFew, job.partition.name, "node", room, nodes);
  finding.nodes = segment;
  return finding;
}

// Slurm picks the nodes of each feature count as for a job of their own, and then requires them.
// Newer releases take required nodes in segments, but only if they are all the job's nodes.
std::optional<Finding> cause_in_required_nodes(const PartitionRequest& job,
                                               const Resolution& resolution) {
  const Count segment = job.request.segment;
  const SlurmBehaviour& slurm = job.cluster.behaviour;
  Count required = resolution.required_nodes.size();
  for (const CountedTerm& term : required_terms(job.request)) {
    if (modulo(term.nodes, segment) != 0 && !ignores_segment(job, term.nodes))
      return never(Cause::Segment, job.partition.name, "node", segment, term.nodes);
    required = add(required, term.nodes);
  }
  if (required == 0 || segment >= job.size.min_nodes ||
      (slurm.segments_take_required_nodes && required >= job.size.min_nodes))
    return std::nullopt;
  return never(Cause::SegmentsBesideRequiredNodes, job.partition.name);
}

// The nodes of each feature count lie in the smallest block for that count.
std::optional<Finding> cause_in_terms(const PartitionRequest& job, const Resolution& resolution) {
  const std::vector<Count>& sizes = job.cluster.blocks.sizes;
  for (const CountedTerm& term : required_terms(job.request)) {
    const auto size = std::ranges::lower_bound(sizes, term.nodes);
    if (term.nodes == 1 || size == sizes.end() || !resolution.chosen_from.empty()) continue;
    Resolution within = resolution;
    const auto has_the_term = [&](const Nodes& block) {
      within.chosen_from = block;
      return block.size() >= term.nodes && nodes_for(term, job, within) >= term.nodes;
    };
    if (!any_block(job, *size, *resolution.steps, has_the_term))
      return never(Cause::Blocks, job.partition.name, "node", *size, term.nodes);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> find_cause_in_blocks(const PartitionRequest& job,
                                            const Resolution& resolution) {
  const BlockTopology& blocks = job.cluster.blocks;
  if (blocks.base.empty() || job.cluster.select_linear) return std::nullopt;
  StepBudget& steps = *resolution.steps;
  // Slurm places a job as without blocks if none of its nodes is in one.
  if (!any_block(job, blocks.sizes[0], steps, [](const Nodes& /*block*/) { return true; }))
    return std::nullopt;
  if (job.request.segment > 0) {
    if (auto finding = cause_in_required_nodes(job, resolution)) return finding;
  }

  // The block's size follows the nodes of the feature counts, so their number must be known.
  const FeatureCounts& counts = job.size.feature_counts.required;
  const bool counts_are_open =
      job.has_feature_counts() && (counts.fewest_nodes == 0 || counts.fewest_nodes < counts.sum ||
                                   !resolution.required_nodes.empty() || job.has_gres_per_job() ||
                                   job.has_gres_per_task() || job.request.segment > 0);
  if (counts_are_open || !job.request.node_counts.empty()) return std::nullopt;
  const Count fewest = AllocationEstimator(job, resolution).fewest_nodes().value_or(0);
  if (fewest <= 1 && job.request.segment == 0) return std::nullopt;
  if (job.request.segment > 0) {
    if (auto finding = cause_in_segments(job, steps)) return finding;
    if (job.request.segment < job.size.min_nodes) return std::nullopt;
  }

  if (auto finding = cause_in_terms(job, resolution)) return finding;

  // The block is the smallest for the nodes that the job names, however many its tasks need.
  const auto size = std::ranges::lower_bound(blocks.sizes, job.lowest_nodes());
  if (size == blocks.sizes.end() || fewest <= 1) return std::nullopt;
  bool has_listed_nodes = false;
  const auto holds_the_job = [&](const Nodes& block) {
    has_listed_nodes |= std::ranges::includes(block, resolution.required_nodes);
    return block.size() >= fewest && fits_within(block, job, resolution);
  };
  if (any_block(job, *size, steps, holds_the_job)) return std::nullopt;
  Finding finding = never(Cause::Blocks, job.partition.name, "node", *size, fewest);
  if (!has_listed_nodes) finding.name = job.request.required_nodes;
  return finding;
}

}  // namespace sgate
