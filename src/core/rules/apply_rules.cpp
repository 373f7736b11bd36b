#include "core/rules/apply_rules.hpp"

#include <fmt/format.h>

#include "core/rules/size_caps.hpp"
#include "core/rules/socket_layout.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

// A list that the rules refuse is cut to this many partitions, and then by one at a time.
constexpr std::size_t kFewPartitions = 4;

// Calls `visit` for each combination of the job's partitions and QOS.
template <class Visit>
void for_each_target(const RuleUser& user, const Resolution& resolution, Visit visit) {
  RuleTarget target{
      .uid = user.uid, .gids = user.gids, .account = resolution.account, .names = user.names};
  if (resolution.partitions.empty() || resolution.qos.empty()) {
    if (!resolution.partitions.empty()) target.partition = resolution.partitions[0]->name;
    return visit(target);
  }
  resolution.steps->spend(resolution.partitions.size() * resolution.qos.size());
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
    for (const KeyRow& row : key_table()) {
      if (row.syntax != Syntax::Cap || !rules.cap(row.id).limited()) continue;
      if (row.stage == RuleStage::Allocation) add_cap(row, *rules.rule(row.id));
      if (row.stage != RuleStage::Sum) continue;
      // Each line that sums selects jobs of its own, so none is stricter than another.
      for (const Rule* rule : rules_setting(row.id, context.policy, context.user, resolution))
        add_cap(row, *rule);
    }
  }

  // `outcome` comes with the judgement of the request as it was made.
  void run(RuleOutcome& outcome) {
    // A narrower job may break a limit per node, so only a job that can be judged again is
    // narrowed.
    may_narrow_ = outcome.passes_unchanged && !outcome.judgement.left_to_slurm &&
                  !context_.view.has_core_reservations();
    const SizeCaps all = caps(OtherJobs::Ignored);
    outcome.is_summed = all.sums_nodes || all.sums_cores;
    if (may_narrow_ && outcome.is_summed) {
      RuleOutcome narrowed = outcome;
      if (apply(narrowed) &&
          (narrowed.request == outcome.request || starts_on_any_kind(narrowed.request))) {
        outcome = std::move(narrowed);
        return;
      }
      may_narrow_ = false;
    }
    apply(outcome);
  }

 private:
  // A bound can make Slurm pick other nodes, on which the job may be counted more than a limit
  // allows.
  [[nodiscard]] bool starts_on_any_kind(const Request& request) const {
    const auto has_one_kind = [](const Partition* partition) {
      return partition->kinds.size() <= 1;
    };
    if (!cluster_.enforces_limits || std::ranges::all_of(resolution_.partitions, has_one_kind))
      return true;
    JudgeOptions options = context_.options;
    options.question = Question::SureToStart;
    const Judgement judgement = judge(request, resolution_, context_.view, options);
    return !judgement.left_to_slurm &&
           std::ranges::none_of(judgement.findings, [](const Finding& finding) {
             return finding.verdict == Verdict::Never && finding.kind() == CauseKind::Accounting;
           });
  }

  // Returns false if Slurm's limits refuse the rewritten request, or if it could not be judged.
  bool apply(RuleOutcome& outcome) const {
    const Request original = outcome.request;
    Findings findings = check_overcommit(original);
    Request rewritten = original;
    CapFit fit = check_caps(rewritten, outcome, findings);

    const auto layout = rules_.choice<Layout>(Key::Layout);
    bool has_its_layout = true;
    if (layout != Layout::Any && outcome.judgement.verdict == Verdict::Never) {
      has_its_layout = has_layout(original, resolution_, cluster_, layout);
    } else if (layout != Layout::Any && worst(findings) != Verdict::Never) {
      Request even = with_layout(original, layout, findings);
      if (even != original) {
        rewritten = std::move(even);
        std::erase_if(findings,
                      [](const Finding& finding) { return finding.verdict == Verdict::Retry; });
        fit = check_caps(rewritten, outcome, findings);
      }
    }
    // A job goes on to Slurm for its refusal only if the rules would bind it there.
    outcome.rules_hold = fit.holds && has_its_layout && findings.empty();
    outcome.judgement.slurm_refuses &= outcome.rules_hold;
    outcome.size = fit.size;
    if (fit.holds && !cap_rules_.empty()) {
      outcome.enforcing_max_nodes =
          enforcing_max_nodes(rewritten, resolution_, cluster_, caps(OtherJobs::Counted), fit.size);
      outcome.spare = spare_beside(fit.size);
    }

    bool passes = true;
    if (outcome.passes_unchanged && rewritten != original) {
      outcome.request = std::move(rewritten);
      outcome.judgement = judge(outcome.request, resolution_, context_.view, context_.options);
      passes = !is_refusal(outcome.judgement.verdict) && !outcome.judgement.left_to_slurm;
    } else if (rewritten != original) {
      outcome.request = std::move(rewritten);
    }
    add_rule_findings(outcome.judgement, findings);
    return passes;
  }

  [[nodiscard]] Finding finding_of(Cause cause, Key key, const Rule& rule) const {
    return {.cause = cause,
            .partition = resolution_.partitions[0]->name,
            .rule_key = row_of(key).name,
            .rule_source = rule.source};
  }

  // Once the steps have run out, every further rule would come to the sum of all the user's jobs.
  NodesAndCores usage_of(const Rule& rule) {
    if (all_jobs_) return *all_jobs_;
    StepBudget& steps = context_.view.steps;
    const Count give_ups = steps.give_ups();
    const NodesAndCores usage = usage_under(rule, context_.user, rules_.mode(), steps);
    if (steps.give_ups() != give_ups) all_jobs_ = usage;
    return usage;
  }

  void add_cap(const KeyRow& row, const Rule& rule) {
    const bool sums = row.stage == RuleStage::Sum;
    Finding finding = finding_of(sums ? Cause::CapOverJobs : Cause::CapPerJob, row.id, rule);
    finding.resource = row.resource;
    finding.value = rule.setting(row.id).cap.value();
    finding.earlier = context_.user.earlier_components.of(row.resource);
    if (sums) {
      // The user's usage includes the earlier components already.
      const Count used = usage_of(rule).of(row.resource);
      finding.earlier = std::min(used, finding.earlier);
      finding.used = used - finding.earlier;
    }
    cap_rules_.push_back({finding, sums ? resolution_.jobs : 1});
  }

  [[nodiscard]] NodesAndCores spare_beside(const NodesAndCores& size) const {
    NodesAndCores spare{kLargestCount, kLargestCount};
    for (const CapRule& cap_rule : cap_rules_) {
      const Finding& cap = cap_rule.finding;
      if (cap.cause != Cause::CapOverJobs) continue;
      Count& left = cap.resource == kCores ? spare.cores : spare.nodes;
      left = std::min(left, subtract(cap_rule.per_job(OtherJobs::Counted), size.of(cap.resource)));
    }
    return spare;
  }

  [[nodiscard]] SizeCaps caps(OtherJobs others) const {
    SizeCaps caps{.nodes = {}, .cores = {}, .may_narrow = may_narrow_};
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
  CapFit check_caps(Request& request, const RuleOutcome& outcome, Findings& findings) const {
    if (cap_rules_.empty()) return {true, {}};
    const CapFit now = fit_to_caps(request, resolution_, cluster_, caps(OtherJobs::Counted));
    if (now.holds) return now;
    Request alone = request;
    const SizeCaps without_others = caps(OtherJobs::Ignored);
    const bool others_count = std::ranges::any_of(
        cap_rules_, [](const CapRule& cap_rule) { return cap_rule.finding.used > 0; });
    const CapFit ever =
        others_count ? fit_to_caps(alone, resolution_, cluster_, without_others) : now;
    const bool fits_later =
        ever.holds || (others_count && ever.requested && without_others.allow(now.size));
    CapFit fit = fits_later ? now : ever;
    fit.holds = false;
    // A job that is refused in any case is not blamed for what a loose bound says.
    const NodesAndCores needs =
        outcome.passes_unchanged ? fit.size : fit.requested.value_or(fit.size);
    for (const CapRule& cap_rule : cap_rules_) {
      Finding finding = cap_rule.finding;
      const Count amount = needs.of(finding.resource);
      if (amount <= cap_rule.per_job(fits_later ? OtherJobs::Counted : OtherJobs::Ignored))
        continue;
      finding.verdict = fits_later ? Verdict::Retry : Verdict::Never;
      finding.requested = add(finding.earlier, multiply(amount, cap_rule.jobs));
      findings.push_back(finding);
    }
    return fit;
  }

  [[nodiscard]] Findings check_overcommit(const Request& request) const {
    if (!request.overcommit || rules_.choice<Overcommit>(Key::Overcommit) == Overcommit::Yes)
      return {};
    Count cpus = kLargestCount;
    const bool counted = context_.view.steps.attempt(Work::Rules, [&] {
      for (const AllocationEstimator& estimator : estimators_for(request, resolution_, cluster_)) {
        for (const NodeSet& node_set : estimator.node_sets())
          cpus = std::min(cpus, estimator.allocation(node_set, node_set.min_nodes).least[kCpu]);
      }
    });
    if (!counted || cpus == kLargestCount) cpus = request.min_cpus;
    if (request.tasks.value_or(0) <= cpus) return {};
    Finding finding = finding_of(Cause::Overcommit, Key::Overcommit, *rules_.rule(Key::Overcommit));
    finding.resource = "tasks";
    finding.value = cpus;
    finding.requested = *request.tasks;
    return {finding};
  }

  [[nodiscard]] Request with_layout(const Request& request, Layout layout,
                                    Findings& findings) const {
    if (has_layout(request, resolution_, cluster_, layout)) return request;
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
    std::optional<Request> even;
    context_.view.steps.attempt(Work::Rules, [&] {
      even = even_layout(request, resolution_, cluster_, layout, acceptable);
    });
    if (even) return std::move(*even);
    // Going on with the rewrite that came closest lets the refusal name the limit in its way.
    findings.push_back(finding_of(Cause::Layout, Key::Layout, *rules_.rule(Key::Layout)));
    return over_a_limit.value_or(request);
  }

  const Resolution& resolution_;
  const RulesInForce& rules_;
  const RuleContext& context_;
  const Cluster& cluster_;
  std::vector<CapRule> cap_rules_;
  bool may_narrow_ = false;
  std::optional<NodesAndCores> all_jobs_;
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

std::vector<const Rule*> rules_setting(Key key, const Policy& policy, const RuleUser& user,
                                       const Resolution& resolution) {
  std::vector<const Rule*> rules;
  for_each_target(user, resolution, [&](const RuleTarget& target) {
    const RulesInForce own = policy.in_force(target);
    if (!own.setting(key).is_default() && !has(rules, own.rule(key)))
      rules.push_back(own.rule(key));
  });
  return rules;
}

QueuedUsage usage_of(const RuleOutcome& outcome) {
  const Resolution& resolution = outcome.judgement.resolution;
  QueuedUsage usage{std::string(resolution.account), "", "", outcome.size.times(resolution.jobs)};
  for (const Partition* partition : resolution.partitions)
    usage.partitions += partition->name + ',';
  for (const Qos* qos : resolution.qos)
    usage.qos += qos != nullptr ? std::string(qos->name) + ',' : "";
  return usage;
}

RuleOutcome apply_rules(const Request& request, Resolution resolution, const RuleContext& context) {
  RuleOutcome whole = apply_in_all_partitions(request, std::move(resolution), context);
  const auto& partitions = whole.judgement.resolution.partitions;
  const auto is_of_a_rule = [](const Finding& finding) {
    return finding.kind() == CauseKind::SiteRule;
  };
  const bool by_rules = (whole.passes_unchanged && is_refusal(whole.judgement.verdict)) ||
                        std::ranges::any_of(whole.judgement.findings, is_of_a_rule);
  if (partitions.size() < 2 || !by_rules) return whole;

  // A rule of one listed partition need not keep the job out of the others.
  const auto within = [&](std::string names) {
    Request fewer = request;
    fewer.partitions = fewer.owned.keep(std::move(names));
    Resolution own = resolve(fewer, context.view);
    own.jobs = whole.judgement.resolution.jobs;
    return apply_in_all_partitions(fewer, std::move(own), context);
  };
  std::optional<RuleOutcome> first;
  std::vector<std::string_view> usable;
  context.view.steps.attempt(Work::Rules, [&] {
    for (const Partition* partition : partitions) {
      RuleOutcome alone = within(partition->name);
      if (is_refusal(alone.judgement.verdict)) continue;
      usable.push_back(partition->name);
      if (!first) first = std::move(alone);
    }
  });
  // Together the partitions bring the strictest value of each key, which the job may break again.
  for (; usable.size() > 1;
       usable.resize(usable.size() > kFewPartitions ? kFewPartitions : usable.size() - 1)) {
    RuleOutcome together = within(fmt::format("{}", fmt::join(usable, ",")));
    if (!is_refusal(together.judgement.verdict)) return together;
  }
  return first ? std::move(*first) : std::move(whole);
}

}  // namespace sgate
