#include "core/rules/option_rules.hpp"

#include <algorithm>

#include "core/rules/shape_rules.hpp"
#include "core/verdict/submit_check.hpp"

namespace sgate {
namespace {

// The longest that Slurm lets a job run which names no time.
Count default_minutes(const Request& request, const Resolution& resolution,
                      const RuleContext& context, bool& from_limits) {
  std::optional<MaybeUnlimited> time = resolution.partitions[0]->default_time;
  context.view.steps.attempt(Work::Verdict, [&] {
    if (time || resolution.qos.empty()) return;
    const SubmitCheck submission = check_submission(request, resolution, context.view, {});
    time = submission.time;
    from_limits = submission.time_from_limits;
  });
  Count longest = 0;
  for (const Partition* partition : resolution.partitions)
    longest = std::max(longest, time.value_or(partition->max_time).value());
  return longest;
}

// Slurm ends a job without a time limit at its deadline.
bool ends_by_deadline(const Request& request, Count minutes) {
  const std::time_t start = std::max(request.begin, std::time(nullptr));
  return request.deadline != 0 &&
         request.deadline - start <= static_cast<std::time_t>(minutes * 60);
}

}  // namespace

Request with_max_time(const Request& request, const Resolution& resolution,
                      const RulesInForce& rules, const RuleContext& context) {
  const MaybeUnlimited cap = rules.cap(Key::MaxTime);
  const bool was_given = (request.omitted() & bit_of(Required::Time)) == 0;
  if (!cap.limited() || (was_given && !request.time_min) ||
      !cap.allows(request.time_min.value_or(0)))
    return request;
  bool from_limits = false;
  const Count longest = request.time ? request.time->value()
                                     : default_minutes(request, resolution, context, from_limits);
  if (cap.allows(longest) || (!request.time && !resolution.partitions[0]->default_time &&
                              ends_by_deadline(request, cap.value())))
    return request;

  // Slurm lowers a time of its own choice to fit further limits, but never one that it is given.
  Count minutes = cap.value();
  if (from_limits) {
    const Judgement untimed = judge(request, resolution, context.view, context.options);
    if (untimed.route_result) minutes = untimed.route_result->time.clip(minutes);
  }
  if (context.view.cluster().partition_enforcement == PartitionEnforcement::All) {
    for (const Partition* partition : resolution.partitions)
      minutes = partition->max_time.clip(minutes);
  }
  Request timed = request;
  timed.time = MaybeUnlimited(std::max(minutes, request.time_min.value_or(1)));
  // Slurm does this for a job without a time, so that it can still start shortly before its
  // deadline.
  if (request.deadline != 0 && !request.time && !request.time_min &&
      !resolution.partitions[0]->default_time)
    timed.time_min = 1;
  return timed;
}

Findings check_max_time(const Request& request, const Resolution& resolution,
                        const RulesInForce& rules) {
  const Count minutes =
      request.time ? request.time->clip(kEndlessMinutes) : request.time_min.value_or(0);
  if (rules.cap(Key::MaxTime).allows(minutes)) return {};
  Finding finding = rule_finding(Cause::CapOnTime, Key::MaxTime, *rules.rule(Key::MaxTime),
                                 resolution.partitions[0]->name);
  finding.requested = minutes;
  return {finding};
}

// Of a job's several partitions, one may require what another does not, so each line is looked at.
Findings check_options(const Request& request, const Resolution& resolution,
                       const RulesInForce& rules, const RuleContext& context) {
  Findings findings;
  const auto lines_of_key = [&](Key key) {
    return rules.setting(key).is_default()
               ? std::vector<const Rule*>()
               : rules_setting(key, context.policy, context.user, resolution);
  };
  const std::string_view partition = resolution.partitions[0]->name;
  for (const Rule* rule : lines_of_key(Key::Require)) {
    Finding finding = rule_finding(Cause::OmittedOptions, Key::Require, *rule, partition);
    finding.omitted = rule->setting(Key::Require).choice & request.omitted();
    if (finding.omitted != 0) findings.push_back(finding);
  }
  for (const Rule* rule : lines_of_key(Key::WholeNodes)) {
    if (request.exclusive &&
        static_cast<WholeNodes>(rule->setting(Key::WholeNodes).choice) == WholeNodes::Never)
      findings.push_back(rule_finding(Cause::Exclusive, Key::WholeNodes, *rule, partition));
  }
  return findings;
}

bool keeps_to_option_rules(const Request& request, const RulesInForce& rules) {
  return rules.cap(Key::MaxTime).allows(request.time.value_or(MaybeUnlimited()).value()) &&
         (rules.rule(Key::Require) == nullptr ||
          (rules.setting(Key::Require).choice & request.omitted()) == 0);
}

}  // namespace sgate
