#include "core/limits/invalid_values.hpp"

#include "core/limits/resolve.hpp"

namespace sgate {
namespace {

// The result names the option, or is empty.
std::string_view refused_as_empty(const Request& request, const Cluster& cluster) {
  const EmptyOptions& empty = request.given_empty;
  if (empty.partition && request.partitions.find_first_not_of(',') == std::string_view::npos &&
      !cluster.behaviour.empty_partition_is_default)
    return "--partition";
  if (empty.account && request.account.empty() && cluster.enforces_associations) return "--account";
  if (empty.qos && request.qos.empty() && cluster.enforces_qos) return "--qos";
  // sbatch takes the length of the list for the node count.
  if (empty.nodelist && request.takes_no_nodes()) return "--nodelist";
  return "";
}

}  // namespace

std::optional<Finding> invalid_value(const Request& request, const Cluster& cluster) {
  // Slurm reads the fields of an update by other rules: there an empty one clears the option.
  if (!request.queued_in.empty()) return std::nullopt;
  if (const std::string_view option = refused_as_empty(request, cluster); !option.empty())
    return never_by_name(Cause::EmptyOption, {}, option);
  if (request.faulty_gres) return never_by_name(Cause::GresSyntax, {}, *request.faulty_gres);
  for (const std::string_view expression : {request.constraint, request.prefer}) {
    if (expression.size() <= kLongestName &&
        !syntax_fault(expression, cluster.behaviour.counts_need_brackets).empty())
      return never_by_name(Cause::FeatureSyntax, {}, expression);
  }
  return std::nullopt;
}

}  // namespace sgate
