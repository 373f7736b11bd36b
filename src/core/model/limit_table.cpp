#include "core/model/limit_table.hpp"

#include <utility>

#include "core/util/strings.hpp"
#include "core/util/table.hpp"

namespace sgate {

const std::array<LimitRow, kLimitCount>& limit_table() {
  using L = LimitId;
  using M = Measure;
  using S = Scope;
  constexpr Checked kAlways = Checked::AtSubmission;
  constexpr Checked kDeny = Checked::WithDenyOnLimit;
  constexpr Checked kLater = Checked::WhenScheduling;
  // Each row ends with two Checks: for an association, and for a QOS.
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
    {L::GrpWall, "GrpWall", M::Minutes, S::Cumulative, kDeny,
     {5, {"AssocGrpWallLimit"}}, {10, {"QOSGrpWallLimit"}}},
    {L::MaxJobs, "MaxJobs", M::RunningJobs, S::User, kLater,
     {21, {"AssocMaxJobsLimit"}}, {}},
    {L::MaxJobsPerAccount, "MaxJobsPerAccount", M::RunningJobs, S::Account, kLater,
     {}, {21, {"MaxJobsPerAccount"}}},
    {L::MaxJobsPerUser, "MaxJobsPerUser", M::RunningJobs, S::User, kLater,
     {}, {22, {"QOSMaxJobsPerUserLimit"}}},
    {L::MaxWall, "MaxWall", M::Minutes, S::Job, kDeny,
     {10, {"AssocMaxWallDurationPerJobLimit"}}, {9, {"QOSMaxWallDurationPerJobLimit"}}},
    {L::GrpTresMins, "GrpTRESMins", M::TresMinutes, S::Cumulative, kDeny,
     {3, {"AssocGrpCPUMinutesLimit", "AssocGrpMemMinutes", "", "AssocGrp{}Minutes"}},
     {5, {"QOSGrpCPUMinutesLimit", "", "", "QOSGrp{}Minutes"}}},
    {L::GrpTres, "GrpTRES", M::Tres, S::Group, kDeny,
     {1, {"AssocGrpCpuLimit", "AssocGrpMemLimit", "AssocGrpNodeLimit", "AssocGrp{}"}},
     {2, {"QOSGrpCpuLimit", "QOSGrpMemLimit", "QOSGrpNodeLimit", "QOSGrp{}"}}},
    {L::GrpTresRunMins, "GrpTRESRunMins", M::TresMinutes, S::Group, kDeny,
     {4, {"AssocGrpCPURunMinutesLimit", "AssocGrpMemRunMinutes", "", "AssocGrp{}RunMinutes"}},
     {6, {"QOSGrpCPURunMinutesLimit", "", "", "QOSGrp{}RunMinutes"}}},
    {L::MaxTresRunMinsPerAccount, "MaxTRESRunMinsPerAccount", M::TresMinutes, S::Account, kDeny,
     {}, {7, {"", "", "", "Max{}RunMinsPerAccount"}}},
    {L::MaxTresRunMinsPerUser, "MaxTRESRunMinsPerUser", M::TresMinutes, S::User, kDeny,
     {}, {8, {"", "", "", "Max{}RunMinsPerUser"}}},
    {L::MaxTresMinsPerJob, "MaxTRESMinsPerJob", M::TresMinutes, S::Job, kDeny,
     {9, {"AssocMaxCpuMinutesPerJobLimit", "AssocMaxMemMinutesPerJob", "", "AssocMax{}MinutesPerJob"}},
     {4, {"QOSMaxCpuMinutesPerJobLimit", "", "", "QOSMax{}MinutesPerJob"}}},
    {L::MaxTresPerJob, "MaxTRESPerJob", M::Tres, S::Job, kDeny,
     {6, {"AssocMaxCpuPerJobLimit", "AssocMaxMemPerJob", "AssocMaxNodePerJobLimit", "AssocMax{}PerJob"}},
     {11, {"QOSMaxCpuPerJobLimit", "", "QOSMaxNodePerJobLimit", "QOSMax{}PerJob"}}},
    {L::MaxTresPerNode, "MaxTRESPerNode", M::Tres, S::Node, kDeny,
     {7, {"", "AssocMaxMemPerNode", "AssocMaxUnknownPerNode", "AssocMax{}PerNode"}},
     {12, {"", "", "QOSMaxUnknownPerNode", "QOSMax{}PerNode"}}},
    {L::MinTresPerJob, "MinTRESPerJob", M::Tres, S::Minimum, kDeny,
     {}, {15, {"QOSMinCpuNotSatisfied", "", "", "QOSMin{}"}}},
    {L::MaxTresPerAccount, "MaxTRESPerAccount", M::Tres, S::Account, kDeny,
     {}, {1, {"", "", "", "Max{}PerAccount"}}},
    {L::MaxTresPerUser, "MaxTRESPerUser", M::Tres, S::User, kDeny,
     {}, {2, {"QOSMaxCpuPerUserLimit", "", "QOSMaxNodePerUserLimit", "QOSMax{}PerUser"}}},
  }};
  // clang-format on
  static_assert(is_in_order_of_ids(kRows));
  return kRows;
}

const LimitRow& row_of(LimitId limit) { return limit_table()[static_cast<std::size_t>(limit)]; }

bool binds_children(LimitId limit) {
  const Scope scope = row_of(limit).scope;
  return scope == Scope::Group || scope == Scope::Cumulative;
}

bool is_shared(Scope scope) {
  return scope != Scope::Job && scope != Scope::Node && scope != Scope::Minimum;
}

std::string reason_name(const ReasonNames& reasons, std::string_view resource) {
  if (reasons.other.empty()) return std::string(reasons.cpu);
  if (resource == "cpu" && !reasons.cpu.empty()) return std::string(reasons.cpu);
  if (resource == "mem" && !reasons.memory.empty()) return std::string(reasons.memory);
  if (resource == "node" && !reasons.node.empty()) return std::string(reasons.node);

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
    if (resource.starts_with(prefix)) word = name;
  }
  if (word == "License" && contains(reasons.other, "PerNode")) word = "Unknown";
  std::string reason(reasons.other);
  return reason.replace(reason.find("{}"), 2, word);
}

}  // namespace sgate
