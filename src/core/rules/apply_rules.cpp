#include "core/rules/apply_rules.hpp"

#include <fmt/core.h>

#include "core/rules/size_caps.hpp"
#include "core/rules/socket_layout.hpp"

namespace sgate {
namespace {

// Calls `visit` for each combination of the job's partitions and QOS.
template <class Visit>
void for_each_target(const RuleUser& user, const Resolution& resolution, Visit visit) {
  RuleTarget target{.uid = user.uid, .gids = user.gids, .account = resolution.account};
  if (resolution.partitions.empty() || resolution.qos.empty()) {
    if (!resolution.partitions.empty()) target.partition = resolution.partitions[0]->name;
    return visit(target);
  }
  for (const Partition* partition : resolution.partitions) {
    for (const Qos* qos : resolution.qos) {
      target.partition = partition->name;
      target.qos = qos != nullptr ? qos->name : "";
      visit(target);
    }
  }
}

// Whether a cap is taken as it is, or less what the user's other jobs use of it.
enum class OtherJobs { Ignored, Counted };

// One cap on nodes or cores. Its finding holds the cap's value and what is used of it.
struct CapRule {
  Finding finding;
  Count jobs = 1;  // the array tasks that share the cap

  [[nodiscard]] Count per_job(OtherJobs others) const {
    return subtract(finding.value,
                    finding.earlier + (others == OtherJobs::Counted ? finding.used : 0)) /
           jobs;
  }
};

class RuleApplier {
 public:
  RuleApplier(const Resolution& resolution, const RulesInForce& rules, const RuleContext& context)
      : resolution_(resolution),
        rules_(rules),
        context_(context),
        cluster_(context.view.cluster()) {
    add_caps(RuleStage::Allocation, rules);
    // Each line that sums selects jobs of its own, so none is stricter than another.
    for_each_target(context.user, resolution, [&](const RuleTarget& target) {
      add_caps(RuleStage::Sum, context.policy.in_force(target));
    });
  }

  // `outcome` comes with the judgement of the request as it was made.
  void run(RuleOutcome& outcome) const {
    const Request original = outcome.request;
    const SizeCaps all = caps(OtherJobs::Ignored);
    outcome.is_summed = all.sums_nodes || all.sums_cores;
    Findings findings = check_overcommit(original);
    Request rewritten = original;
    outcome.size = check_caps(rewritten, findings);

    const auto layout = rules_.choice<Layout>(Key::Layout);
    if (layout != Layout::Any && worst(findings) != Verdict::Never &&
        outcome.judgement.verdict != Verdict::Never) {
      rewritten = with_layout(original, layout, findings);
      std::erase_if(findings,
                    [](const Finding& finding) { return finding.verdict == Verdict::Retry; });
      outcome.size = check_caps(rewritten, findings);
    }
    if (!is_refusal(outcome.judgement.verdict) && rewritten != original) {
      outcome.request = std::move(rewritten);
      outcome.judgement = judge(outcome.request, resolution_, context_.view, context_.options);
    }
    add_rule_findings(outcome.judgement, findings);
  }

 private:
  [[nodiscard]] Finding finding_of(Cause cause, Key key, const RulesInForce& rules) const {
    return {.cause = cause,
            .partition = resolution_.partitions[0]->name,
            .rule_key = row_of(key).name,
            .rule_source = rules.rule(key)->source};
  }

  void add_caps(RuleStage stage, const RulesInForce& rules) {
    for (const KeyRow& row : key_table()) {
      if (row.stage != stage || row.syntax != Syntax::Cap || !rules.cap(row.id).limited()) continue;
      const bool sums = stage == RuleStage::Sum;
      Finding finding = finding_of(sums ? Cause::CapOverJobs : Cause::CapPerJob, row.id, rules);
      finding.resource = row.resource;
      finding.value = rules.cap(row.id).value();
      if (std::ranges::any_of(
              cap_rules_, [&](const CapRule& known) { return known.finding.same_limit(finding); }))
        continue;
      finding.earlier = context_.user.earlier_components.of(row.resource);
      if (sums) {
        // The user's usage includes the earlier components already.
        const Count used = usage_under(*rules.rule(row.id), context_.user).of(row.resource);
        finding.earlier = std::min(used, finding.earlier);
        finding.used = used - finding.earlier;
      }
      cap_rules_.push_back({finding, sums ? resolution_.jobs : 1});
    }
  }

  [[nodiscard]] SizeCaps caps(OtherJobs others) const {
    SizeCaps caps;
    for (const CapRule& cap_rule : cap_rules_) {
      const bool of_cores = cap_rule.finding.resource == kCores;
      MaybeUnlimited& cap = of_cores ? caps.cores : caps.nodes;
      cap = MaybeUnlimited(cap.clip(cap_rule.per_job(others)));
      (of_cores ? caps.sums_cores : caps.sums_nodes) |=
          cap_rule.finding.cause == Cause::CapOverJobs || context_.user.is_component;
    }
    return caps;
  }

  // Bounds the request so that the caps hold, or adds a finding for each cap in its way. The
  // verdict is `retry` if the job would fit once the user's other jobs are gone.
  NodesAndCores check_caps(Request& request, Findings& findings) const {
    if (cap_rules_.empty()) return {};
    Request alone = request;
    const CapFit now = fit_to_caps(request, resolution_, cluster_, caps(OtherJobs::Counted));
    if (now.holds) return now.size;
    const CapFit ever = fit_to_caps(alone, resolution_, cluster_, caps(OtherJobs::Ignored));
    const NodesAndCores needs = ever.holds ? now.size : ever.size;
    for (const CapRule& cap_rule : cap_rules_) {
      Finding finding = cap_rule.finding;
      const Count amount = needs.of(finding.resource);
      if (amount <= cap_rule.per_job(ever.holds ? OtherJobs::Counted : OtherJobs::Ignored))
        continue;
      finding.verdict = ever.holds ? Verdict::Retry : Verdict::Never;
      finding.requested = add(finding.earlier, multiply(amount, cap_rule.jobs));
      add_finding(findings, finding);
    }
    return needs;
  }

  [[nodiscard]] Findings check_overcommit(const Request& request) const {
    if (!request.overcommit || rules_.choice<Overcommit>(Key::Overcommit) == Overcommit::Yes)
      return {};
    Count cpus = kLargestCount;
    for (const AllocationEstimator& estimator : estimators_for(request, resolution_, cluster_)) {
      for (const NodeSet& node_set : estimator.node_sets())
        cpus = std::min(cpus, estimator.allocation(node_set, node_set.min_nodes).least[kCpu]);
    }
    if (request.tasks.value_or(0) <= cpus) return {};
    Finding finding = finding_of(Cause::Overcommit, Key::Overcommit, rules_);
    finding.resource = "tasks";
    finding.value = cpus;
    finding.requested = *request.tasks;
    return {finding};
  }

  [[nodiscard]] Request with_layout(const Request& request, Layout layout,
                                    Findings& findings) const {
    std::optional<Request> over_a_limit;
    const auto acceptable = [&](const Request& candidate) {
      if (!context_.user.may_rewrite_layout) return false;
      Request capped = candidate;
      const bool within_caps =
          cap_rules_.empty() ||
          fit_to_caps(capped, resolution_, cluster_, caps(OtherJobs::Ignored)).holds;
      JudgeOptions options = context_.options;
      options.question = Question::CanStartNow;
      const Judgement judgement = judge(capped, resolution_, context_.view, options);
      const bool has_nodes =
          judgement.left_to_slurm || (judgement.route_result && judgement.route_result->dependable);
      if (has_nodes && !over_a_limit) over_a_limit = candidate;
      return has_nodes && within_caps && judgement.verdict != Verdict::Never;
    };
    if (auto even = even_layout(request, resolution_, cluster_, layout, acceptable))
      return std::move(*even);
    // Going on with the rewrite that came closest lets the refusal name the limit in its way.
    findings.push_back(finding_of(Cause::Layout, Key::Layout, rules_));
    return over_a_limit.value_or(request);
  }

  const Resolution& resolution_;
  const RulesInForce& rules_;
  const RuleContext& context_;
  const Cluster& cluster_;
  std::vector<CapRule> cap_rules_;
};

// Holds the job to the strictest rules of all its partitions.
RuleOutcome apply_in_all_partitions(const Request& request, Resolution resolution,
                                    const RuleContext& context) {
  const RulesInForce rules = rules_for(context.policy, context.user, resolution);
  if (!rules.limit_size_or_layout() || resolution.invalid_name || resolution.partitions.empty())
    return {request, judge(request, std::move(resolution), context.view, context.options), rules};
  RuleOutcome outcome{request, judge(request, resolution, context.view, context.options), rules};
  RuleApplier(resolution, rules, context).run(outcome);
  return outcome;
}

}  // namespace

RulesInForce rules_for(const Policy& policy, const RuleUser& user, const Resolution& resolution) {
  std::optional<RulesInForce> rules;
  for_each_target(user, resolution, [&](const RuleTarget& target) {
    const RulesInForce own = policy.in_force(target);
    if (rules) {
      rules->tighten(own);
    } else {
      rules = own;
    }
  });
  return *rules;
}

RuleOutcome apply_rules(const Request& request, Resolution resolution, const RuleContext& context) {
  RuleOutcome whole = apply_in_all_partitions(request, std::move(resolution), context);
  const auto& partitions = whole.judgement.resolution.partitions;
  if (partitions.size() < 2 ||
      std::ranges::none_of(whole.judgement.findings, [](const Finding& finding) {
        return finding.kind() == CauseKind::SiteRule;
      }))
    return whole;

  // A rule of one listed partition need not keep the job out of the others.
  std::optional<RuleOutcome> narrowed;
  for (const Partition* partition : partitions) {
    Request fewer = request;
    fewer.partitions = fewer.owned.keep(
        narrowed ? fmt::format("{},{}", narrowed->request.partitions, partition->name)
                 : partition->name);
    Resolution own = resolve(fewer, context.view);
    own.jobs = whole.judgement.resolution.jobs;
    RuleOutcome outcome = apply_in_all_partitions(fewer, std::move(own), context);
    if (!is_refusal(outcome.judgement.verdict)) narrowed = std::move(outcome);
  }
  return narrowed ? std::move(*narrowed) : std::move(whole);
}

}  // namespace sgate
