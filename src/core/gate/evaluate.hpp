// The whole decision on one request, without any state: its names are resolved, the site's rules
// applied, Slurm's limits judged, and fixes searched for. The gate and the command both call it.
#pragma once

#include "core/model/fix.hpp"
#include "core/rules/apply_rules.hpp"
#include "core/rules/rewrite.hpp"

namespace sgate {

// When to search for fixes to a refused request, which costs up to 200 further verdicts.
enum class Advice {
  None,
  WhenShown,  // not under Mode=log, where the user sees no message
  Always,
};

struct Evaluation : RuleOutcome {
  Rewrite rewrite{};
  std::vector<Fix> fixes{};

  // The rewrite as the user is told of it.
  [[nodiscard]] Options added_options(const Request& submitted) const;
};

Evaluation evaluate(const Request& request, const RuleContext& context, Advice advice);
// The same, for a caller that has resolved the request already.
Evaluation evaluate(const Request& request, Resolution resolution, const RuleContext& context,
                    Advice advice);

// The last step of evaluate(), for a caller that first wants to see the verdict.
void add_fixes(Evaluation& evaluation, const Request& request, const RuleContext& context,
               Advice advice);

// The verdict of Slurm's limits alone, for a caller that does not know the site's rules.
Judgement evaluate_without_rules(const Request& request, Resolution resolution, UserView& view,
                                 const JudgeOptions& options);

// The fixes for a queued job that evaluate_without_rules() found stuck.
std::vector<Fix> fixes_without_rules(const Request& request, const Judgement& judgement,
                                     UserView& view);
// Resolves a job that is queued already. An operator may have given it a name that its owner could
// not have asked for, so an invalid name is no refusal here.
Resolution resolve_queued(const Request& request, UserView& view);

// For a pending job without a time limit, the controller reports the MaxTime of one of its
// partitions. That time must not be held against the others.
Request without_reported_max_time(Request request, const Cluster& cluster);

}  // namespace sgate
