#include "core/verdict/feature_causes.hpp"

#include "core/allocation/cost_bounds.hpp"
#include "core/allocation/node_choice.hpp"
#include "core/limits/partition_limits.hpp"

namespace sgate {
namespace {

// A term takes more nodes than its count if the job's --gpus need them.
Count nodes_taken_by(const CountedTerm& term, const PartitionRequest& job) {
  const GresRequest* const gres = job.request.only_gpu_entry();
  if (gres == nullptr || !gres->is_gpu() || job.cluster.select_linear) return term.nodes;
  return std::max(term.nodes, divide_up(gres->per_job, job.partition.most_gpus));
}

}  // namespace

std::vector<CountedTerm> required_terms(const Request& request) {
  const std::string_view constraint = request.binding_constraint();
  return feature_counts(constraint).fewest_nodes > 0 ? counted_terms(constraint)
                                                     : std::vector<CountedTerm>();
}

Request request_of_term(Request request, const CountedTerm& term) {
  request.constraint = term.features;
  return request;
}

Count nodes_for(const CountedTerm& term, const PartitionRequest& job, Resolution resolution) {
  const Request part = request_of_term(job.request, term);
  resolution.steps->spend(
      8 + (resolution.required_nodes.size() + resolution.excluded_nodes.size()) / 16);
  resolution.required_nodes.clear();
  const JobSize size = size_job(part, resolution, job.partition, job.cluster);
  return total(choose_nodes({part, job.partition, job.cluster, size}, resolution).fits,
               &NodeFit::available);
}

std::optional<Finding> find_cause_in_feature_counts(const PartitionRequest& job,
                                                    const Resolution& resolution) {
  const FeatureCounts counts = feature_counts(job.request.binding_constraint());
  const bool terms_share_nodes = counts.fewest_nodes < counts.sum;
  Count fewest = 0;
  for (const CountedTerm& term : required_terms(job.request)) {
    Finding finding = never(Cause::FeatureCount, job.partition.name, "node",
                            nodes_for(term, job, resolution), term.nodes);
    finding.name = term.features;
    if (finding.requested > finding.value) return finding;
    const Count taken = nodes_taken_by(term, job);
    fewest = terms_share_nodes ? std::max(fewest, taken) : add(fewest, taken);
  }
  const Count most = top_of_node_range(job.request, job.partition, job.cluster)
                         .value_or(job.partition.max_nodes.value());
  if (fewest <= most) return std::nullopt;
  return never(Cause::FeatureCount, job.partition.name, "node", most, fewest);
}

}  // namespace sgate
