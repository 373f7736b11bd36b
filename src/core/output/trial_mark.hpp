// What the gate writes into the AdminComment of a job that it would have refused or changed, had it
// been enforcing. Slurm keeps the comment with the job's accounting record, where the audit finds
// it. Records outlive releases, so the form must not change:
//
//   sgate:trial=never,QOSMaxCpuPerJobLimit,1200,1024     the reason, what it needs, and the limit
//   sgate:trial=refused,SgateMaxNodes,4,2
//   sgate:trial=changed
#pragma once

#include "core/model/finding.hpp"

namespace sgate {

// Follows a mark once the job's request has been updated, after which the mark says nothing about
// it.
constexpr std::string_view kUpdatedMark = "sgate:updated";

struct TrialMark {
  enum class Kind {
    Never,    // Slurm's limits or the hardware would never let it start
    Refused,  // by a site rule, or for lack of room now
    Changed,
  };
  Kind kind = Kind::Changed;
  std::string reason{};
  Count requested = 0, value = 0;

  static TrialMark of(Kind kind, const Finding& finding);
  // The first mark in the comment.
  static std::optional<TrialMark> in(std::string_view comment);

  [[nodiscard]] std::string text() const;
};

}  // namespace sgate
