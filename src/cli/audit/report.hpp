// The audit's findings as text and as JSON.
#pragma once

#include "cli/commands.hpp"
#include "core/audit/draft.hpp"
#include "core/audit/evidence.hpp"

namespace sgate::cli {

struct AuditReport {
  std::string cluster;
  Time since = 0;
  Count records = 0;
  const Waits& stuck;
  const Waits& abandoned;
  std::optional<DraftEffect> draft{};
  std::string draft_path{};
  TrialScore trial{};
  std::string gate_mode{};  // empty if no gate answers
  bool is_partial = false;  // some jobs were not read, so a wrong prediction may have gone unseen
  Words notes{};
  std::function<std::string(std::uint32_t)> name_of_user{};

  // Whether to enforce, in a sentence or two.
  [[nodiscard]] std::string verdict() const;
};

void print_text(const AuditReport& report);
void print_json(const AuditReport& report);

}  // namespace sgate::cli
