// The table of association and QOS limits.
//
// Mirrors slurmctld/acct_policy.c: _qos_policy_validate() and _acct_policy_validate() for the order
// of the checks at submission, and _get_tres_state_reason() for the reasons.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace sgate {

// In the order in which the scheduler checks them.
enum class LimitId {
  GrpSubmitJobs,
  MaxSubmitJobs,
  MaxSubmitJobsPerUser,
  MaxSubmitJobsPerAccount,
  GrpJobs,
  GrpWall,
  MaxJobs,
  MaxJobsPerAccount,
  MaxJobsPerUser,
  MaxWall,
  GrpTresMins,
  GrpTres,
  GrpTresRunMins,
  MaxTresRunMinsPerAccount,
  MaxTresRunMinsPerUser,
  MaxTresMinsPerJob,
  MaxTresPerJob,
  MaxTresPerNode,
  MinTresPerJob,
  MaxTresPerAccount,
  MaxTresPerUser,
};

constexpr std::size_t kLimitCount = static_cast<std::size_t>(LimitId::MaxTresPerUser) + 1;

enum class Measure { QueuedJobs, RunningJobs, Tres, TresMinutes, Minutes };

enum class Scope {
  Job,
  Node,     // the job's total divided by its nodes
  Minimum,  // the job must ask for at least this
  User,
  Account,
  Group,       // everyone under the association or in the QOS
  Cumulative,  // as Group, but finished jobs still count, until their usage decays or is reset
};

enum class Checked {
  AtSubmission,     // always, with usage
  WithDenyOnLimit,  // then at submission, without usage; always when scheduling
  WhenScheduling,
};

// What squeue shows as the Reason, by TRES. In `other`, {} stands for GRES, License, Billing and
// so on. A limit that counts no TRES has its one reason in `cpu`.
struct ReasonNames {
  std::string_view cpu{}, memory{}, node{}, other{};
};

// One limit as an association or a QOS has it.
struct Check {
  // The limit's position in _acct_policy_validate() or _qos_policy_validate(). Slurm reports the
  // first limit that a job breaks. From 20 up, only the scheduler checks the limit; 0 means that
  // this kind of owner has no such limit.
  int order = 0;
  ReasonNames reasons{};
};

struct LimitRow {
  LimitId id;
  std::string_view name;  // as sacctmgr spells it
  Measure measure;
  Scope scope;
  Checked checked;
  Check association, qos;
};

const std::array<LimitRow, kLimitCount>& limit_table();
const LimitRow& row_of(LimitId limit);

// Whether an account's limit counts for the associations below it. The others are only inherited.
bool binds_children(LimitId limit);
// Whether other jobs' usage counts against the limit.
bool is_shared(Scope scope);

std::string reason_name(const ReasonNames& reasons, std::string_view resource);

}  // namespace sgate
