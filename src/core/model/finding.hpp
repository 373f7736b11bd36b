// What stands in a job's way. A finding holds figures and no prose, as advice makes many of them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/accounting.hpp"

namespace sgate {

enum class Verdict { Ok, Waits, Retry, Never, Duplicate };  // from better to worse

std::string_view name_of(Verdict verdict);

// The error that a client gets; its text is the last line that sbatch prints.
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
  InvalidLicences,
  PartitionConfiguration,
  NodeConfiguration,
  DuplicateJob,
  TryAgain,
};

enum class Cause {
  AccountingLimit,  // a row of the limit table
  // What was named cannot be used.
  UnknownPartition,
  NoDefaultPartition,
  NoAssociation,
  PartitionAssociations,
  UnknownQos,
  ForbiddenQos,
  QosNeedsReservation,
  ArrayIndex,
  Licences,
  // The partition's bounds, in the order of Slurm's check.
  PartitionNeedsReservation,
  PartitionCpus,
  PartitionSize,
  NodesOutsidePartition,
  PartitionMinNodes,
  PartitionMaxNodes,
  PartitionMaxTime,
  PartitionAccounts,
  PartitionQos,
  MaxMemPerNode,
  // The hardware.
  NoMatchingNodes,
  NodeTooSmall,
  NodesTooFew,
  NodesTooSmallTogether,
  // The site's rules; `subject` is the rule's file and line.
  MaxNodes,
  MaxCores,
  MaxSubmitNodes,
  MaxSubmitCores,
  Overcommit,
  Layout,
  SubmitRate,
};

constexpr Cause kLastCause = Cause::SubmitRate;

constexpr bool is_rule(Cause cause) { return cause >= Cause::MaxNodes; }

struct CauseRow {
  Cause id;
  std::string_view limit;   // the setting at fault
  std::string_view reason;  // what squeue would show
  ErrorCode code;
};

const CauseRow& row_of(Cause cause);

struct Finding {
  Verdict verdict = Verdict::Never;
  Cause cause = Cause::AccountingLimit;
  std::string_view resource{};
  Count value = 0, requested = 0, used = 0;

  // For Cause::AccountingLimit; one of the owners is set.
  Limit limit = Limit::GrpSubmitJobs;
  const Association* association = nullptr;
  const Qos* qos = nullptr;
  bool by_partition = false;  // the QOS is the partition's
  Count earlier = 0;          // the part of `requested` that earlier components ask for

  std::string_view partition{};
  std::string_view subject{};   // the name that was refused, or another word that the cause needs
  Count seconds = 0, wait = 0;  // of a rate: its period, and until the next submission
  Count nodes = 0;              // how many nodes the figures are for

  [[nodiscard]] std::string_view limit_name() const;
  [[nodiscard]] std::string reason() const;
  [[nodiscard]] bool same_limit(const Finding& other) const;
  // How far over the limit the request is, as a ratio.
  [[nodiscard]] double excess() const;
};

using Findings = std::vector<Finding>;

Finding never(Cause cause, std::string_view partition, std::string_view resource = {},
              Count value = 0, Count requested = 0);
Finding never_by_name(Cause cause, std::string_view partition, std::string_view subject);

Verdict worst(const Findings& findings);

// Keeps one finding for each limit: the first of the worst.
void add_finding(Findings& findings, const Finding& finding);

}  // namespace sgate
