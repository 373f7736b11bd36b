#include "core/model/finding.hpp"

#include <array>

namespace sgate {

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 5> kNames{"ok", "waits", "retry", "never", "duplicate"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

const CauseRow& row_of(Cause cause) {
  using C = Cause;
  using E = ErrorCode;
  // clang-format off
  static constexpr CauseRow kRows[] = {
    {C::AccountingLimit, "", "", E::AccountingPolicy},
    {C::UnknownPartition, "Partition", "InvalidPartition", E::InvalidPartition},
    {C::NoDefaultPartition, "Partition", "InvalidPartition", E::NoDefaultPartition},
    {C::NoAssociation, "Account", "InvalidAccount", E::InvalidAccount},
    {C::PartitionAssociations, "Partition", "InvalidAccount", E::PartitionAssociation},
    {C::UnknownQos, "QOS", "InvalidQOS", E::InvalidQos},
    {C::ForbiddenQos, "QOS", "InvalidQOS", E::InvalidQos},
    {C::QosNeedsReservation, "RequiresReservation", "InvalidQOS", E::InvalidQos},
    {C::ArrayIndex, "MaxArraySize", "InvalidArray", E::InvalidArray},
    {C::Licences, "Licenses", "Licenses", E::InvalidLicences},
    {C::PartitionNeedsReservation, "ReqResv", "PartitionConfig", E::AccessDenied},
    {C::PartitionCpus, "TotalCPUs", "PartitionConfig", E::TooManyCpus},
    {C::PartitionSize, "TotalNodes", "PartitionNodeLimit", E::InvalidNodeCount},
    {C::NodesOutsidePartition, "Nodes", "PartitionConfig", E::NodesNotInPartition},
    {C::PartitionMinNodes, "MinNodes", "PartitionNodeLimit", E::InvalidNodeCount},
    {C::PartitionMaxNodes, "MaxNodes", "PartitionNodeLimit", E::InvalidNodeCount},
    {C::PartitionMaxTime, "MaxTime", "PartitionTimeLimit", E::InvalidTime},
    {C::PartitionAccounts, "AllowAccounts", "PartitionConfig", E::InvalidAccount},
    {C::PartitionQos, "AllowQos", "QOSNotAllowed", E::InvalidQos},
    {C::MaxMemPerNode, "MaxMemPerNode", "MaxMemPerLimit", E::InvalidMemory},
    {C::NoMatchingNodes, "Hardware", "BadConstraints", E::NodeConfiguration},
    {C::NodeTooSmall, "Hardware", "BadConstraints", E::NodeConfiguration},
    {C::NodesTooFew, "Hardware", "BadConstraints", E::NodeConfiguration},
    {C::NodesTooSmallTogether, "Hardware", "BadConstraints", E::NodeConfiguration},
    {C::MaxNodes, "MaxNodes", "SgateMaxNodes", E::AccountingPolicy},
    {C::MaxCores, "MaxCores", "SgateMaxCores", E::AccountingPolicy},
    {C::MaxSubmitNodes, "MaxSubmitNodes", "SgateMaxSubmitNodes", E::AccountingPolicy},
    {C::MaxSubmitCores, "MaxSubmitCores", "SgateMaxSubmitCores", E::AccountingPolicy},
    {C::Overcommit, "Overcommit", "SgateOvercommit", E::AccountingPolicy},
    {C::Layout, "Layout", "SgateLayout", E::AccountingPolicy},
    {C::SubmitRate, "SubmitRate", "SgateSubmitRate", E::AccountingPolicy},
  };
  // clang-format on
  return kRows[static_cast<std::size_t>(cause)];
}

std::string_view Finding::limit_name() const {
  return cause == Cause::AccountingLimit ? row_of(limit).name : row_of(cause).limit;
}

std::string Finding::reason() const {
  if (cause != Cause::AccountingLimit) return std::string(row_of(cause).reason);
  const LimitRow& row = row_of(limit);
  return reason_token((qos != nullptr ? row.qos : row.association).tokens, resource);
}

bool Finding::same_limit(const Finding& other) const {
  if (cause != other.cause || resource != other.resource) return false;
  if (is_rule(cause)) return subject == other.subject;
  if (cause != Cause::AccountingLimit) return partition == other.partition;
  return limit == other.limit && association == other.association && qos == other.qos;
}

double Finding::excess() const {
  const auto asked = static_cast<double>(add(requested, verdict == Verdict::Never ? 0 : used)) + 1;
  const auto allowed = static_cast<double>(value) + 1;
  return std::max(asked / allowed, allowed / asked);  // minimums are missed from below
}

Finding never(Cause cause, std::string_view partition, std::string_view resource, Count value,
              Count requested) {
  Finding finding{Verdict::Never, cause, resource, value, requested};
  finding.partition = partition;
  return finding;
}

Finding never_by_name(Cause cause, std::string_view partition, std::string_view subject) {
  Finding finding = never(cause, partition);
  finding.subject = subject;
  return finding;
}

void add_finding(Findings& findings, const Finding& finding) {
  const auto same = std::find_if(findings.begin(), findings.end(),
                                 [&](const Finding& other) { return other.same_limit(finding); });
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
