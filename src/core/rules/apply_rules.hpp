// A site's rules, applied to one request.
#pragma once

#include "core/rules/usage.hpp"
#include "core/verdict/judge.hpp"

namespace sgate {

// All that a request is held against.
struct RuleContext {
  UserView& view;
  const Policy& policy;
  const RuleUser& user;
  JudgeOptions options{};
  bool only_max_time = false;  // for an update that changes nothing but the time
};

// The rules in force for the job. Where it lists partitions or QOS, each key has its strictest
// value.
RulesInForce rules_for(const Policy& policy, const RuleUser& user, const Resolution& resolution);

// Each rule that sets the key in one of the job's partitions or QOS. This is for keys of which all
// hold at once, since each counts something of its own.
std::vector<const Rule*> rules_setting(Key key, const Policy& policy, const RuleUser& user,
                                       const Resolution& resolution);

struct RuleOutcome {
  Request request;  // as the rules want it
  Judgement judgement;
  RulesInForce rules;
  // Slurm's limits let in the request as it was made, so any refusal is the rules' doing.
  bool passes_unchanged = !is_refusal(judgement.verdict);
  bool rules_hold = true;  // `request` keeps to every rule, should Slurm take it
  SizeCounts size{};       // the most that one array task can get; set only under a cap
  bool is_summed = false;  // `size` counts towards a sum over jobs or components
  SizeCounts spare =
      SizeCounts::each(kLargestCount);         // what the sums over jobs leave beside this one
  std::optional<Count> enforcing_max_nodes{};  // see size_caps.hpp
  Findings averted{};  // the breaches of rules on time and shape that `request` was rewritten for
};

// What the job, with all its array tasks, adds to the sums.
QueuedUsage usage_of(const RuleOutcome& outcome);

// Judges the request, rewrites it as the rules demand, and judges the result again.
RuleOutcome apply_rules(const Request& request, Resolution resolution, const RuleContext& context);

}  // namespace sgate
