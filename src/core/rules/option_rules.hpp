// The rules that go by what the user typed, whichever nodes the job gets: MaxTime, Require and
// WholeNodes=never.
#pragma once

#include "core/rules/apply_rules.hpp"

namespace sgate {

// Gives MaxTime to a job that would have more without having asked for it, or that accepts less
// with --time-min.
Request with_max_time(const Request& request, const Resolution& resolution,
                      const RulesInForce& rules, const RuleContext& context);

Findings check_max_time(const Request& request, const Resolution& resolution,
                        const RulesInForce& rules);
Findings check_options(const Request& request, const Resolution& resolution,
                       const RulesInForce& rules, const RuleContext& context);

// A quick test for a job with one partition and QOS. False proves nothing.
bool keeps_to_option_rules(const Request& request, const RulesInForce& rules);

}  // namespace sgate
