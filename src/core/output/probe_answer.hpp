// The gate's answers to probes, each one line of JSON after kProbeAnswer.
#pragma once

#include "core/output/report.hpp"
#include "core/rules/usage.hpp"

namespace sgate {

// For `sgate check`.
std::string probe_answer(const Report& report, const RulesInForce& rules, UserView& view);
// The result is empty unless the probe has kSingleJobQuery, and the job may be heterogeneous.
std::optional<std::string> components_answer(const Request& request);
std::string duplicate_answer(std::uint32_t job);
// For `sgate limits`: the rules in force wherever the user may submit.
std::string rules_answer(const Policy& policy, const RuleUser& user, UserView& view);

}  // namespace sgate
