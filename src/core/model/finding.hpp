// What stands in a job's way. A finding holds figures and no sentences, since the search for fixes
// makes many that nobody reads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/accounting.hpp"

namespace sgate {

enum class Verdict { Ok, Waits, Retry, Never, Duplicate };  // from better to worse

std::string_view name_of(Verdict verdict);

constexpr bool is_refusal(Verdict verdict) { return verdict > Verdict::Waits; }

// The ESLURM_ error that a client gets. Its text is the last line that sbatch prints.
enum class ErrorCode {
  AccountingPolicy,
  InvalidPartition,
  NoDefaultPartition,
  InvalidAccount,
  PartitionAssociation,
  InvalidQos,
  AccessDenied,
  TooManyCpus,
  InvalidNodeCount,
  NodesNotInPartition,
  InvalidTime,
  InvalidTimeMin,
  InvalidMemory,
  InvalidArray,
  InvalidLicenses,
  PartitionConfiguration,
  NodeConfiguration,
  DuplicateJob,
  TryAgain,
};

struct Refusal {
  ErrorCode code = ErrorCode::AccountingPolicy;
  // The line that Slurm prints above the error's text, such as AssocMaxSubmitJobLimit; often none.
  std::string slurm_line{};

  bool operator==(const Refusal&) const = default;
};

// The order means nothing: code that needs a group of causes asks for their CauseKind.
enum class Cause {
  AccountingLimit,
  UnknownPartition,
  NoDefaultPartition,
  NoAssociation,
  PartitionAssociations,
  UnknownQos,
  ForbiddenQos,
  QosNeedsReservation,
  PartitionNeedsReservation,
  ArrayIndex,
  ArrayTasks,
  MaxJobCount,
  Licenses,
  PartitionCpus,
  PartitionSize,
  NodesOutsidePartition,
  PartitionMinNodes,
  PartitionMaxNodes,
  PartitionMaxTime,
  PartitionAccounts,
  PartitionQos,
  MaxMemPerNode,
  NoMatchingNodes,
  NodeTooSmall,
  NodesTooFew,
  NodesTooSmallTogether,
  OvercommitStalls,
  SpreadJobWithGres,
  NodesForComponents,
  SameNodesForComponents,
  UnknownFeature,
  BatchFeature,
  TresSpelling,
  EmptyOption,
  GresSyntax,
  FeatureSyntax,
  TimeMin,
  UnknownGres,
  UnknownLicense,
  LicenseOfComponent,
  UnknownReservation,
  UnknownNode,
  UnknownDependency,
  DependencyWithoutJob,
  ExcludedNode,
  ReservationAccess,
  ReservationSize,
  NodesOutsideReservation,
  PartitionGroups,
  FeatureCount,
  NoCommonFeature,
  FewerGresThanNodes,
  BoundCores,
  NodeBeyondItsGpus,
  SharesOfOneGpu,
  SharesOfWholeNode,
  DefMemPerGpu,
  Topology,
  NotContiguous,
  FewerTasksThanNodes,
  NodeWithoutTask,
  Blocks,
  Segment,
  SegmentSize,
  SegmentsTooFew,
  SegmentsBesideRequiredNodes,
  GpusPerSocket,
  CoresOfGpus,
  CpusOfAllGpus,
  CpusOfOwner,
  SpecialisedCpus,
  SpecialisedSockets,
  CoreSpec,
  TasksPerGpu,
  ContiguousNodes,
  GresNeedsConsTres,
  Deadline,
  CapPerJob,
  CapOverJobs,
  CapPerNode,
  CapPerGpu,
  CapOnTime,
  MinimumPerJob,
  MinimumPerNode,
  PartOfANode,
  Exclusive,
  OmittedOptions,
  Overcommit,
  Layout,
  SubmitRate,
};

enum class CauseKind {
  Accounting,      // a row of the limit table
  Name,            // the job names something that does not exist, or that it may not use
  PartitionNodes,  // the job asks for more than the partition's nodes add up to
  PartitionLimit,  // a setting of the partition
  Hardware,        // no set of the partition's nodes can hold the job
  SiteRule,
};

struct CauseRow {
  Cause id;
  CauseKind kind;
  std::string_view limit{};   // the setting at fault; empty where the Finding names it
  std::string_view reason{};  // what squeue would show
  ErrorCode code = ErrorCode::AccountingPolicy;
};

const CauseRow& row_of(Cause cause);

struct Finding {
  Verdict verdict = Verdict::Never;
  Cause cause = Cause::AccountingLimit;
  std::string_view partition{};
  std::string_view name{};         // the name, node list or constraint that was refused
  std::string_view reservation{};  // set if only the nodes of this reservation were looked at

  std::string_view resource{};  // empty if the finding has no figures
  Count value = 0, requested = 0, used = 0;
  Count held = 0;     // the part of a budget's `used` that running jobs may yet spend
  Count earlier = 0;  // the part of `requested` that earlier heterogeneous components ask for
  Count nodes = 0;    // how many nodes the figures are for

  // For CauseKind::Accounting. The owner is the association or the QOS, and the other is null.
  LimitId limit = LimitId::GrpSubmitJobs;
  const Association* association = nullptr;
  const Qos* qos = nullptr;
  bool by_partition = false;  // the QOS is the partition's

  // For CauseKind::SiteRule.
  std::string_view rule_key{}, rule_source{};  // as in "MaxNodes" and "rules.conf:3"
  std::string_view rule_message{};
  bool is_upper_bound =
      false;  // the job could do with less than `requested`, but may be given that
  bool but_for_reservations = false;  // the job could keep to the rule on reserved nodes
  bool over_account = false;          // `used` is that of all the account's users
  std::size_t omitted = 0;            // the bits of the Required options
  Count seconds = 0, wait = 0;  // of a rate: its period, and the time until the next submission

  [[nodiscard]] CauseKind kind() const { return row_of(cause).kind; }
  [[nodiscard]] bool is_of_a_rule() const { return kind() == CauseKind::SiteRule; }
  [[nodiscard]] bool is_over_a_cap() const {
    return cause == Cause::CapPerJob || cause == Cause::CapOverJobs;
  }
  // Whether this is an accounting limit that measures that.
  [[nodiscard]] bool measures(Measure measure) const;
  [[nodiscard]] bool has_scope(Scope scope) const;

  [[nodiscard]] std::string_view limit_name() const;
  [[nodiscard]] std::string reason() const;
  [[nodiscard]] bool same_limit(const Finding& other) const;
  // How far over the limit the request is, as a ratio.
  [[nodiscard]] double excess() const;
};

using Findings = std::vector<Finding>;

Finding never(Cause cause, std::string_view partition, std::string_view resource = {},
              Count value = 0, Count requested = 0);
Finding never_by_name(Cause cause, std::string_view partition, std::string_view name);

Verdict worst(const Findings& findings);

// Keeps one finding for each limit: the first of those with the worst verdict.
void add_finding(Findings& findings, const Finding& finding);

}  // namespace sgate
