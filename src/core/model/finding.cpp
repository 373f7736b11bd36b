#include "core/model/finding.hpp"

#include <array>

#include "core/util/table.hpp"

namespace sgate {
namespace {

using C = Cause;
using K = CauseKind;
using E = ErrorCode;

// clang-format off
constexpr auto kCauses = std::to_array<CauseRow>({
    {C::AccountingLimit, K::Accounting},
    {C::UnknownPartition, K::Name, "Partition", "InvalidPartition", E::InvalidPartition},
    {C::NoDefaultPartition, K::Name, "Partition", "InvalidPartition", E::NoDefaultPartition},
    {C::NoAssociation, K::Name, "Account", "InvalidAccount", E::InvalidAccount},
    {C::PartitionAssociations, K::Name, "Partition", "InvalidAccount", E::PartitionAssociation},
    {C::UnknownQos, K::Name, "QOS", "InvalidQOS", E::InvalidQos},
    {C::ForbiddenQos, K::Name, "QOS", "InvalidQOS", E::InvalidQos},
    {C::QosNeedsReservation, K::Name, "RequiresReservation", "InvalidQOS", E::InvalidQos},
    {C::PartitionNeedsReservation, K::Name, "ReqResv", "PartitionConfig", E::AccessDenied},
    {C::ArrayIndex, K::Name, "MaxArraySize", "InvalidArray", E::InvalidArray},
    {C::ArrayTasks, K::Name, "max_array_tasks", "InvalidArray", E::InvalidArray},
    {C::MaxJobCount, K::Name, "MaxJobCount", "InvalidArray", E::InvalidArray},
    {C::Licenses, K::Name, "Licenses", "Licenses", E::InvalidLicenses},
    {C::PartitionCpus, K::PartitionNodes, "TotalCPUs", "PartitionConfig", E::TooManyCpus},
    {C::PartitionSize, K::PartitionNodes, "TotalNodes", "PartitionNodeLimit", E::InvalidNodeCount},
    {C::NodesOutsidePartition, K::PartitionNodes, "Nodes", "PartitionConfig", E::NodesNotInPartition},
    {C::PartitionMinNodes, K::PartitionLimit, "MinNodes", "PartitionNodeLimit", E::InvalidNodeCount},
    {C::PartitionMaxNodes, K::PartitionLimit, "MaxNodes", "PartitionNodeLimit", E::InvalidNodeCount},
    {C::PartitionMaxTime, K::PartitionLimit, "MaxTime", "PartitionTimeLimit", E::InvalidTime},
    {C::PartitionAccounts, K::PartitionLimit, "AllowAccounts", "PartitionConfig", E::InvalidAccount},
    {C::PartitionQos, K::PartitionLimit, "AllowQos", "QOSNotAllowed", E::InvalidQos},
    {C::MaxMemPerNode, K::PartitionLimit, "MaxMemPerNode", "MaxMemPerLimit", E::InvalidMemory},
    {C::NoMatchingNodes, K::Hardware, "Hardware", "BadConstraints", E::NodeConfiguration},
    {C::NodeTooSmall, K::Hardware, "Hardware", "BadConstraints", E::NodeConfiguration},
    {C::NodesTooFew, K::Hardware, "Hardware", "BadConstraints", E::NodeConfiguration},
    {C::NodesTooSmallTogether, K::Hardware, "Hardware", "BadConstraints", E::NodeConfiguration},
    {C::OvercommitStalls, K::Hardware, "Overcommit", "Resources"},
    {C::SpreadJobWithGres, K::Hardware, "SpreadJob", "BadConstraints", E::NodeConfiguration},
    {C::NodesForComponents, K::PartitionNodes, "TotalNodes", "Resources", E::NodeConfiguration},
    {C::SameNodesForComponents, K::Hardware, "Hardware", "Resources", E::NodeConfiguration},
    {C::UnknownFeature, K::Name, "Features", "InvalidFeature"},
    {C::BatchFeature, K::Name, "Features", "InvalidFeature"},
    {C::TresSpelling, K::Name, "Gres", "InvalidGres"},
    {C::EmptyOption, K::Name, "Options", "InvalidOption"},
    {C::GresSyntax, K::Name, "Gres", "InvalidGres"},
    {C::FeatureSyntax, K::Name, "Features", "InvalidFeature"},
    {C::TimeMin, K::Name, "TimeMin", "InvalidOption", E::InvalidTimeMin},
    {C::UnknownGres, K::Name, "Gres", "InvalidGres"},
    {C::UnknownLicense, K::Name, "Licenses", "Licenses"},
    {C::LicenseOfComponent, K::Name, "Licenses", "Licenses"},
    {C::UnknownReservation, K::Name, "Reservation", "Reservation"},
    {C::UnknownNode, K::Name, "NodeName", "InvalidNode"},
    {C::UnknownDependency, K::Name, "Dependency", "Dependency"},
    {C::DependencyWithoutJob, K::Name, "Dependency", "Dependency"},
    {C::ExcludedNode, K::Name, "NodeName", "InvalidNode"},
    {C::ReservationAccess, K::Name, "Reservation", "Reservation"},
    {C::ReservationSize, K::Hardware, "Reservation", "Reservation"},
    {C::NodesOutsideReservation, K::Hardware, "Reservation", "Reservation"},
    {C::PartitionGroups, K::PartitionLimit, "AllowGroups", "PartitionConfig", E::AccessDenied},
    {C::FeatureCount, K::Hardware, "Features", "BadConstraints"},
    {C::NoCommonFeature, K::Hardware, "Features", "BadConstraints"},
    {C::FewerGresThanNodes, K::Name, "Gres", "InvalidGres"},
    {C::BoundCores, K::Hardware, "Hardware", "BadConstraints"},
    {C::NodeBeyondItsGpus, K::Hardware, "Hardware", "BadConstraints"},
    {C::SharesOfOneGpu, K::Hardware, "Hardware", "BadConstraints", E::NodeConfiguration},
    {C::SharesOfWholeNode, K::Hardware, "Hardware", "Resources", E::NodeConfiguration},
    {C::DefMemPerGpu, K::Hardware, "DefMemPerGPU", "BadConstraints"},
    {C::Topology, K::Hardware, "Topology", "BadConstraints"},
    {C::NotContiguous, K::Hardware, "Hardware", "BadConstraints"},
    {C::FewerTasksThanNodes, K::Hardware, "LLN", "BadConstraints"},
    {C::NodeWithoutTask, K::Hardware, "MinNodes", "Resources", E::NodeConfiguration},
    {C::Blocks, K::Hardware, "Topology", "BadConstraints"},
    {C::Segment, K::Hardware, "Topology", "BadConstraints"},
    {C::SegmentSize, K::Hardware, "Topology", "BadConstraints"},
    {C::SegmentsTooFew, K::Hardware, "Topology", "BadConstraints"},
    {C::SegmentsBesideRequiredNodes, K::Hardware, "Topology", "BadConstraints"},
    {C::GpusPerSocket, K::Hardware, "Hardware", "BadConstraints"},
    {C::CoresOfGpus, K::Hardware, "Hardware", "BadConstraints"},
    {C::CpusOfAllGpus, K::Hardware, "Hardware", "BadConstraints"},
    {C::CpusOfOwner, K::Hardware, "MaxCPUsPerNode", "BadConstraints"},
    {C::SpecialisedCpus, K::Hardware, "MaxCPUsPerNode", "BadConstraints"},
    {C::SpecialisedSockets, K::Hardware, "Hardware", "BadConstraints"},
    {C::CoreSpec, K::Hardware, "Hardware", "BadConstraints"},
    {C::TasksPerGpu, K::Hardware, "Hardware", "BadConstraints"},
    {C::ContiguousNodes, K::Name, "NodeName", "InvalidNode", E::InvalidNodeCount},
    {C::GresNeedsConsTres, K::Name, "SelectType", "InvalidGres"},
    {C::Deadline, K::Name, "Deadline", "DeadLine", E::InvalidTime},
    {C::CapPerJob, K::SiteRule},
    {C::CapOverJobs, K::SiteRule},
    {C::CapPerNode, K::SiteRule},
    {C::CapPerGpu, K::SiteRule},
    {C::CapOnTime, K::SiteRule},
    {C::MinimumPerJob, K::SiteRule},
    {C::MinimumPerNode, K::SiteRule},
    {C::PartOfANode, K::SiteRule},
    {C::Exclusive, K::SiteRule},
    {C::OmittedOptions, K::SiteRule},
    {C::Overcommit, K::SiteRule},
    {C::Layout, K::SiteRule},
    {C::SubmitRate, K::SiteRule},
});
// clang-format on
static_assert(is_in_order_of_ids(kCauses));

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 5> kNames{"ok", "waits", "retry", "never", "duplicate"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

const CauseRow& row_of(Cause cause) { return kCauses.at(static_cast<std::size_t>(cause)); }

bool Finding::measures(Measure measure) const {
  return cause == Cause::AccountingLimit && row_of(limit).measure == measure;
}

bool Finding::has_scope(Scope scope) const {
  return cause == Cause::AccountingLimit && row_of(limit).scope == scope;
}

std::string_view Finding::limit_name() const {
  if (kind() == CauseKind::SiteRule) return rule_key;
  return cause == Cause::AccountingLimit ? row_of(limit).name : row_of(cause).limit;
}

std::string Finding::reason() const {
  if (kind() == CauseKind::SiteRule) return "Sgate" + std::string(rule_key);
  if (cause != Cause::AccountingLimit) return std::string(row_of(cause).reason);
  const LimitRow& row = row_of(limit);
  return reason_name((qos != nullptr ? row.qos : row.association).reasons, resource);
}

bool Finding::same_limit(const Finding& other) const {
  if (cause != other.cause || resource != other.resource) return false;
  if (kind() == CauseKind::SiteRule)
    return rule_key == other.rule_key && rule_source == other.rule_source;
  if (cause != Cause::AccountingLimit) return partition == other.partition;
  return limit == other.limit && association == other.association && qos == other.qos;
}

double Finding::excess() const {
  const auto asked = static_cast<double>(add(requested, verdict == Verdict::Never ? 0 : used)) + 1;
  const auto allowed = static_cast<double>(value) + 1;
  return std::max(asked / allowed, allowed / asked);  // a minimum is missed from below
}

Finding never(Cause cause, std::string_view partition, std::string_view resource, Count value,
              Count requested) {
  return {.cause = cause,
          .partition = partition,
          .resource = resource,
          .value = value,
          .requested = requested};
}

Finding never_by_name(Cause cause, std::string_view partition, std::string_view name) {
  return {.cause = cause, .partition = partition, .name = name};
}

void add_finding(Findings& findings, const Finding& finding) {
  const auto same = std::ranges::find_if(
      findings, [&](const Finding& other) { return other.same_limit(finding); });
  if (same == findings.end()) {
    findings.push_back(finding);
  } else if (finding.verdict > same->verdict) {
    *same = finding;
  }
}

Verdict worst(const Findings& findings) {
  Verdict verdict = Verdict::Ok;
  for (const Finding& finding : findings) verdict = std::max(verdict, finding.verdict);
  return verdict;
}

}  // namespace sgate
