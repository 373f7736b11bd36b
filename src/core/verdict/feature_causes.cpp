#include "core/verdict/feature_causes.hpp"

#include "core/allocation/cost_bounds.hpp"
#include "core/allocation/node_choice.hpp"
#include "core/limits/partition_limits.hpp"

namespace sgate {
namespace {

Fits fits_of(const CountedTerm& term, const PartitionRequest& job, Resolution resolution) {
  const Request part = request_of_term(job.request, term);
  resolution.steps->spend(
      8 + (resolution.required_nodes.size() + resolution.excluded_nodes.size()) / 16);
  resolution.required_nodes.clear();
  return choose_nodes({part, job.partition, job.cluster,
                       size_job(part, resolution, job.partition, job.cluster)},
                      resolution)
      .fits;
}

// A term takes more nodes than its count if the job's --gpus need them. Of a list of node counts it
// takes the highest that the nodes of one Weight have, which are taken to be those of one kind.
Count nodes_taken_by(const CountedTerm& term, const Fits& fits, const PartitionRequest& job) {
  Count nodes = term.nodes;
  if (const GresRequest* const gres = job.request.only_gpu_entry();
      gres != nullptr && gres->is_gpu())
    nodes = std::max(nodes, divide_up(gres->per_job, job.partition.most_gpus));
  if (job.request.node_counts.empty() || fits.empty()) return nodes;
  const Count of_one_kind = std::ranges::min(fits, {}, &NodeFit::available).available;
  return std::max(nodes, job.request.node_count_up_to(of_one_kind));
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
  return total(fits_of(term, job, std::move(resolution)), &NodeFit::available);
}

std::optional<Finding> find_cause_in_feature_counts(const PartitionRequest& job,
                                                    const Resolution& resolution) {
  const FeatureCounts counts = feature_counts(job.request.binding_constraint());
  const bool terms_share_nodes = counts.fewest_nodes < counts.sum;
  Count fewest = 0;
  for (const CountedTerm& term : required_terms(job.request)) {
    const Fits fits = fits_of(term, job, resolution);
    Finding finding = never(Cause::FeatureCount, job.partition.name, "node",
                            total(fits, &NodeFit::available), term.nodes);
    finding.name = term.features;
    if (finding.requested > finding.value) return finding;
    const Count taken = job.cluster.select_linear ? term.nodes : nodes_taken_by(term, fits, job);
    fewest = terms_share_nodes ? std::max(fewest, taken) : add(fewest, taken);
  }
  const Count most = top_of_node_range(job.request, job.partition, job.cluster)
                         .value_or(job.partition.max_nodes.value());
  if (fewest <= most) return std::nullopt;
  return never(Cause::FeatureCount, job.partition.name, "node", most, fewest);
}

}  // namespace sgate
