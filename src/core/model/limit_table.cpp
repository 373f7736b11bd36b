#include "core/model/limit_table.hpp"

#include <utility>

#include "core/util/strings.hpp"

namespace sgate {

const std::array<LimitRow, kLimitCount>& limit_table() {
  using L = Limit;
  using M = Measure;
  using S = Scope;
  constexpr Checked kAlways = Checked::AtSubmission;
  constexpr Checked kDeny = Checked::WithDenyOnLimit;
  constexpr Checked kLater = Checked::WhenScheduling;
  // clang-format off
  static constexpr std::array<LimitRow, kLimitCount> kRows{{
    {L::GrpSubmitJobs, "GrpSubmitJobs", M::QueuedJobs, S::Group, kAlways,
     {2, {"AssocGrpSubmitJobsLimit"}}, {3, {"QOSGrpSubmitJobsLimit"}}},
    {L::MaxSubmitJobs, "MaxSubmitJobs", M::QueuedJobs, S::User, kAlways,
     {8, {"AssocMaxSubmitJobLimit"}}, {}},
    {L::MaxSubmitJobsPerUser, "MaxSubmitJobsPerUser", M::QueuedJobs, S::User, kAlways,
     {}, {14, {"QOSMaxSubmitJobPerUserLimit"}}},
    {L::MaxSubmitJobsPerAccount, "MaxSubmitJobsPerAccount", M::QueuedJobs, S::Account, kAlways,
     {}, {13, {"MaxSubmitJobsPerAccount"}}},
    {L::GrpJobs, "GrpJobs", M::RunningJobs, S::Group, kLater,
     {20, {"AssocGrpJobsLimit"}}, {20, {"QOSGrpJobsLimit"}}},
    {L::GrpWall, "GrpWall", M::Minutes, S::Budget, kDeny,
     {5, {"AssocGrpWallLimit"}}, {10, {"QOSGrpWallLimit"}}},
    {L::MaxJobs, "MaxJobs", M::RunningJobs, S::User, kLater,
     {21, {"AssocMaxJobsLimit"}}, {}},
    {L::MaxJobsPerAccount, "MaxJobsPerAccount", M::RunningJobs, S::Account, kLater,
     {}, {21, {"MaxJobsPerAccount"}}},
    {L::MaxJobsPerUser, "MaxJobsPerUser", M::RunningJobs, S::User, kLater,
     {}, {22, {"QOSMaxJobsPerUserLimit"}}},
    {L::MaxWall, "MaxWall", M::Minutes, S::Job, kDeny,
     {10, {"AssocMaxWallDurationPerJobLimit"}}, {9, {"QOSMaxWallDurationPerJobLimit"}}},
    {L::GrpTresMins, "GrpTRESMins", M::ResourceMinutes, S::Budget, kDeny,
     {3, {"AssocGrpCPUMinutesLimit", "AssocGrpMemMinutes", "", "AssocGrp{}Minutes"}},
     {5, {"QOSGrpCPUMinutesLimit", "", "", "QOSGrp{}Minutes"}}},
    {L::GrpTres, "GrpTRES", M::Resource, S::Group, kDeny,
     {1, {"AssocGrpCpuLimit", "AssocGrpMemLimit", "AssocGrpNodeLimit", "AssocGrp{}"}},
     {2, {"QOSGrpCpuLimit", "QOSGrpMemLimit", "QOSGrpNodeLimit", "QOSGrp{}"}}},
    {L::GrpTresRunMins, "GrpTRESRunMins", M::ResourceMinutes, S::Group, kDeny,
     {4, {"AssocGrpCPURunMinutesLimit", "AssocGrpMemRunMinutes", "", "AssocGrp{}RunMinutes"}},
     {6, {"QOSGrpCPURunMinutesLimit", "", "", "QOSGrp{}RunMinutes"}}},
    {L::MaxTresRunMinsPerAccount, "MaxTRESRunMinsPerAccount", M::ResourceMinutes, S::Account, kDeny,
     {}, {7, {"", "", "", "Max{}RunMinsPerAccount"}}},
    {L::MaxTresRunMinsPerUser, "MaxTRESRunMinsPerUser", M::ResourceMinutes, S::User, kDeny,
     {}, {8, {"", "", "", "Max{}RunMinsPerUser"}}},
    {L::MaxTresMinsPerJob, "MaxTRESMinsPerJob", M::ResourceMinutes, S::Job, kDeny,
     {9, {"AssocMaxCpuMinutesPerJobLimit", "AssocMaxMemMinutesPerJob", "", "AssocMax{}MinutesPerJob"}},
     {4, {"QOSMaxCpuMinutesPerJobLimit", "", "", "QOSMax{}MinutesPerJob"}}},
    {L::MaxTresPerJob, "MaxTRESPerJob", M::Resource, S::Job, kDeny,
     {6, {"AssocMaxCpuPerJobLimit", "AssocMaxMemPerJob", "AssocMaxNodePerJobLimit", "AssocMax{}PerJob"}},
     {11, {"QOSMaxCpuPerJobLimit", "", "QOSMaxNodePerJobLimit", "QOSMax{}PerJob"}}},
    {L::MaxTresPerNode, "MaxTRESPerNode", M::Resource, S::Node, kDeny,
     {7, {"", "AssocMaxMemPerNode", "AssocMaxUnknownPerNode", "AssocMax{}PerNode"}},
     {12, {"", "", "QOSMaxUnknownPerNode", "QOSMax{}PerNode"}}},
    {L::MinTresPerJob, "MinTRESPerJob", M::Resource, S::Minimum, kDeny,
     {}, {15, {"QOSMinCpuNotSatisfied", "", "", "QOSMin{}"}}},
    {L::MaxTresPerAccount, "MaxTRESPerAccount", M::Resource, S::Account, kDeny,
     {}, {1, {"", "", "", "Max{}PerAccount"}}},
    {L::MaxTresPerUser, "MaxTRESPerUser", M::Resource, S::User, kDeny,
     {}, {2, {"QOSMaxCpuPerUserLimit", "", "QOSMaxNodePerUserLimit", "QOSMax{}PerUser"}}},
  }};
  // clang-format on
  return kRows;
}

const LimitRow& row_of(Limit limit) { return limit_table()[static_cast<std::size_t>(limit)]; }

bool binds_children(Limit limit) {
  const Scope scope = row_of(limit).scope;
  return scope == Scope::Group || scope == Scope::Budget;
}

bool is_shared(Scope scope) {
  return scope != Scope::Job && scope != Scope::Node && scope != Scope::Minimum;
}

std::string reason_token(const Tokens& tokens, std::string_view resource) {
  if (tokens.other.empty()) return std::string(tokens.cpu);
  if (resource == "cpu" && !tokens.cpu.empty()) return std::string(tokens.cpu);
  if (resource == "mem" && !tokens.memory.empty()) return std::string(tokens.memory);
  if (resource == "node" && !tokens.node.empty()) return std::string(tokens.node);

  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kWords{{
      {"cpu", "Cpu"},
      {"mem", "Memory"},
      {"node", "Node"},
      {"energy", "Energy"},
      {"billing", "Billing"},
      {"gres/", "GRES"},
      {"license/", "License"},
      {"bb/", "BB"},
  }};
  std::string_view word = "Unknown";
  for (const auto& [prefix, name] : kWords) {
    if (starts_with(resource, prefix)) word = name;
  }
  if (word == "License" && contains(tokens.other, "PerNode")) word = "Unknown";
  std::string token(tokens.other);
  return token.replace(token.find("{}"), 2, word);
}

}  // namespace sgate
