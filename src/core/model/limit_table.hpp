// The table of association and QOS limits.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace sgate {

// In the order in which the scheduler checks them.
enum class Limit {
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

constexpr std::size_t kLimitCount = static_cast<std::size_t>(Limit::MaxTresPerUser) + 1;

enum class Measure { QueuedJobs, RunningJobs, Resource, ResourceMinutes, Minutes };

enum class Scope {
  Job,
  Node,     // the job's total divided by its nodes
  Minimum,  // the job must ask for at least this
  User,
  Account,
  Group,   // everyone under the association or in the QOS
  Budget,  // as Group, and what is used stays used
};

enum class Checked {
  AtSubmission,     // always, with usage
  WithDenyOnLimit,  // then at submission, without usage; always when scheduling
  WhenScheduling,
};

// Slurm's reason token by resource. `other` takes GRES, License, Billing and so on at {}.
struct Tokens {
  std::string_view cpu{}, memory{}, node{}, other{};
};

struct Check {
  int order = 0;  // in Slurm's submit-time check; 0 where this kind of owner has no such limit
  Tokens tokens{};
};

struct LimitRow {
  Limit id;
  std::string_view name;  // as sacctmgr spells it
  Measure measure;
  Scope scope;
  Checked checked;
  Check association, qos;
};

const std::array<LimitRow, kLimitCount>& limit_table();
const LimitRow& row_of(Limit limit);

// Whether an account's limit counts for the associations below it. The others are only inherited.
bool binds_children(Limit limit);
// Whether other jobs' usage counts against the limit.
bool is_shared(Scope scope);

std::string reason_token(const Tokens& tokens, std::string_view resource);

}  // namespace sgate
