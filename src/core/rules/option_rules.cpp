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

// The longest time that all the job's partitions allow.
MaybeUnlimited minutes_in_all_partitions(const Resolution& resolution) {
  const auto lifts = [](const Qos* qos) { return qos != nullptr && qos->partition_time_limit; };
  MaybeUnlimited minutes;
  if (!resolution.qos.empty() && std::ranges::all_of(resolution.qos, lifts)) return minutes;
  for (const Partition* partition : resolution.partitions) {
    if (!partition->max_time.allows(minutes.value())) minutes = partition->max_time;
  }
  return minutes;
}

// Slurm ends a job without a time limit at its deadline.
bool ends_by_deadline(const Request& request, Count minutes) {
  const std::time_t start = std::max(request.begin, std::time(nullptr));
  return request.deadline != 0 &&
         request.deadline - start <= static_cast<std::time_t>(minutes * 60);
}

// The option with which the job takes its nodes whole, or none.
std::string_view whole_node_option(const Request& request, const Cluster& cluster) {
  if (request.exclusive) return "--exclusive";
  if (!request.core_spec || !cluster.jobs_set_core_spec) return "";
  return request.core_spec->threads ? "--thread-spec" : "--core-spec";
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
  const bool has_no_default = !request.time && !resolution.partitions[0]->default_time;
  if (cap.allows(longest) || (has_no_default && ends_by_deadline(request, cap.value())))
    return request;

  // Slurm lowers a time of its own choice to fit further limits, but never one that it is given.
  Count minutes = cap.value();
  if (from_limits) {
    const Judgement untimed = judge(request, resolution, context.view, context.options);
    if (untimed.route_result) minutes = untimed.route_result->time.clip(minutes);
  }
  if (context.view.cluster().partition_enforcement == PartitionEnforcement::All)
    minutes = minutes_in_all_partitions(resolution).clip(minutes);
  Request timed = request;
  timed.time = MaybeUnlimited(std::max(minutes, request.time_min.value_or(1)));
  // Slurm does this for a job without a time, so that it can still start shortly before its
  // deadline.
  if (request.deadline != 0 && has_no_default && !request.time_min) timed.time_min = 1;
  return timed;
}

Findings check_max_time(const Request& request, const Resolution& resolution,
                        const RulesInForce& rules) {
  // Under the QOS flag PartitionTimeLimit a --time-min may be above --time, and backfill grants it.
  const Count minutes = std::max(request.time ? request.time->clip(kEndlessMinutes) : 0,
                                 request.time_min.value_or(0));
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
  const std::string_view option = whole_node_option(request, context.view.cluster());
  for (const Rule* rule : lines_of_key(Key::WholeNodes)) {
    if (option.empty() ||
        static_cast<WholeNodes>(rule->setting(Key::WholeNodes).choice) != WholeNodes::Never)
      continue;
    findings.push_back(rule_finding(Cause::Exclusive, Key::WholeNodes, *rule, partition));
    findings.back().name = option;
  }
  return findings;
}

bool keeps_to_option_rules(const Request& request, const RulesInForce& rules) {
  return rules.cap(Key::MaxTime).allows(request.time.value_or(MaybeUnlimited()).value()) &&
         (rules.rule(Key::Require) == nullptr ||
          (rules.setting(Key::Require).choice & request.omitted()) == 0);
}

}  // namespace sgate
