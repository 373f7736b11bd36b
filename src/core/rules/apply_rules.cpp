#include "core/rules/apply_rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/rules/option_rules.hpp"
#include "core/rules/reserved_nodes.hpp"
#include "core/rules/second_tries.hpp"
#include "core/rules/shape_rules.hpp"
#include "core/rules/size_caps.hpp"
#include "core/rules/socket_layout.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

// If the partitions that each take a job do not take it together, so many of them are combined.
constexpr std::size_t kFewPartitions = 4;
// In a longer list of reservations, the further ones count as none.
constexpr std::size_t kMostReservations = 8;

// Calls `visit` for each combination of the job's partitions, QOS and reservations.
template <class Visit>
void for_each_target(const Policy& policy, const RuleUser& user, const Resolution& resolution,
                     Visit visit) {
  RuleTarget target{.uid = user.uid,
                    .gids = user.gids,
                    .account = resolution.account,
                    .names = user.names,
                    .association = resolution.association,
                    .interactive = resolution.interactive,
                    .submitted = resolution.submitted};
  if (resolution.partitions.empty() || resolution.qos.empty()) {
    if (!resolution.partitions.empty()) target.partition = resolution.partitions[0]->name;
    return visit(target);
  }
  const auto visit_places = [&] {
    resolution.steps->spend(resolution.partitions.size() * resolution.qos.size());
    for (const Partition* partition : resolution.partitions) {
      for (const Qos* qos : resolution.qos) {
        target.partition = partition->name;
        target.qos = qos != nullptr ? qos->name : "";
        visit(target);
      }
    }
  };
  const auto reservations = split(policy.selects_reservations() ? resolution.reservations : "");
  for (const std::string_view name :
       std::span(reservations).first(std::min(reservations.size(), kMostReservations))) {
    target.reservation = name;
    visit_places();
  }
  target.reservation = {};
  if (reservations.empty() || reservations.size() > kMostReservations) visit_places();
}

// Whether a cap is taken as it is, or less what the user's other jobs use of it.
enum class OtherJobs { Ignored, Counted };

// One cap on nodes, cores or GPUs. Its finding holds the cap's value and what is used of it.
struct CapRule {
  Finding finding;
  Count jobs = 1;  // the array tasks that share the cap

  [[nodiscard]] Count per_job(OtherJobs others) const {
    return divide(subtract(finding.value,
                           finding.earlier + (others == OtherJobs::Counted ? finding.used : 0)),
                  jobs);
  }
};

class RuleApplier {
 public:
  RuleApplier(const Resolution& resolution, const RulesInForce& rules, const RuleContext& context)
      : resolution_(resolution),
        rules_(rules),
        context_(context),
        cluster_(context.view.cluster()),
        shape_rules_(shape_lines(), resolution, cluster_, context.user.may_rewrite_layout) {
    for (const KeyRow& row : key_table()) {
      if (!row.is_size_cap() || !rules.cap(row.id).limited()) continue;
      if (row.stage == RuleStage::Allocation) add_cap(row, *rules.rule(row.id));
      if (row.stage != RuleStage::Sum) continue;
      // Each line that sums selects jobs of its own, so none is stricter than another.
      for (const Rule* rule : rules_setting(row.id, context.policy, context.user, resolution))
        add_cap(row, *rule);
    }
  }

  // `outcome` comes with the judgement of the request as it was made, and `findings` with those
  // of the rules on its options.
  void run(RuleOutcome& outcome, Findings findings) {
    ShapeFit shape = shape_rules_.fit(outcome.request);
    const bool but_for_reservations =
        needs_reserved_nodes(outcome.request, shape.request, resolution_, context_.view);
    for (Finding& breach : shape.breaches) breach.but_for_reservations = but_for_reservations;
    if (but_for_reservations ||
        (shape.request.max_nodes != outcome.request.max_nodes &&
         may_lack_reserved_cores(shape.request, resolution_, context_.view))) {
      shape.request = outcome.request;
      shape.holds = false;
    }
    // A job that is refused in any case is not blamed for what a loose bound says.
    const bool is_blamed = !shape.holds && (outcome.passes_unchanged || !shape.is_loose);
    Findings& breaches = is_blamed ? findings : outcome.averted;
    breaches.insert(breaches.end(), shape.breaches.begin(), shape.breaches.end());
    shaped_ = {std::move(shape.request), std::move(findings), shape.holds};
    // A narrower job may break a limit per node, so only a job that can be judged again is
    // narrowed. It may also have to wait, which a job with --immediate cannot.
    may_narrow_ = outcome.passes_unchanged && !outcome.request.immediate &&
                  !outcome.judgement.left_to_slurm && !resolution_.cores_are_reserved;
    const SizeCaps all = caps(OtherJobs::Ignored);
    outcome.is_summed = all.is_summed();
    if (may_narrow_ && outcome.is_summed) {
      RuleOutcome narrowed = outcome;
      if (apply(narrowed) && (narrowed.request == outcome.request ||
                              (starts_on_any_kind(narrowed.request) &&
                               !needs_reserved_nodes(outcome.request, narrowed.request, resolution_,
                                                     context_.view)))) {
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
    findings.insert(findings.end(), shaped_.breaches.begin(), shaped_.breaches.end());
    Request rewritten = shaped_.request;
    CapFit fit = check_caps(rewritten, outcome, findings);

    const auto layout = rules_.choice<Layout>(Key::Layout);
    bool has_its_layout = true;
    if (layout != Layout::Any && outcome.judgement.only_by_other_cause && findings.empty()) {
      // The cause may be mistaken, so the job gets its layout and Slurm decides.
      Findings unmet;
      Request even = with_layout(shaped_.request, layout, unmet, OtherCauses::Ignored);
      const CapFit even_fit = unmet.empty() ? check_caps(even, outcome, unmet) : CapFit{};
      has_its_layout = unmet.empty() && even_fit.holds;
      if (has_its_layout) {
        rewritten = std::move(even);
        fit = even_fit;
      }
    } else if (layout != Layout::Any && outcome.judgement.verdict == Verdict::Never) {
      has_its_layout = has_layout(shaped_.request, resolution_, cluster_, layout);
    } else if (layout != Layout::Any && worst(findings) != Verdict::Never) {
      Request even = with_layout(shaped_.request, layout, findings, OtherCauses::Sought);
      if (even != shaped_.request) {
        rewritten = std::move(even);
        std::erase_if(findings,
                      [](const Finding& finding) { return finding.verdict == Verdict::Retry; });
        fit = check_caps(rewritten, outcome, findings);
      }
    }
    // A job goes on to Slurm for its refusal only if the rules would bind it there.
    outcome.rules_hold = fit.holds && shaped_.holds && has_its_layout && findings.empty();
    outcome.judgement.slurm_refuses &= outcome.rules_hold;
    outcome.size = fit.size;
    if (fit.holds && !cap_rules_.empty()) {
      outcome.enforcing_max_nodes =
          enforcing_max_nodes(rewritten, resolution_, cluster_, caps(OtherJobs::Counted), fit.size);
      outcome.spare = spare_beside(fit.size);
    }

    drop_harmful_bound(rewritten, original);
    bool passes = true;
    if (outcome.passes_unchanged && rewritten != original) {
      outcome.request = std::move(rewritten);
      outcome.judgement = judge(outcome.request, resolution_, context_.view, context_.options);
      // Slurm queues a job that is too large for a list of reservations or for one of cores, so it
      // must not be let in.
      outcome.judgement.slurm_refuses &= !contains(original.reservation, ",") &&
                                         !context_.view.reserves_cores(original.reservation);
      passes = !is_refusal(outcome.judgement.verdict) && !outcome.judgement.left_to_slurm;
    } else if (rewritten != original) {
      outcome.request = std::move(rewritten);
    }
    add_rule_findings(outcome.judgement, findings);
    return passes;
  }

  // Slurm divides a job's tasks by its max_nodes for MaxMemPerNode. Where that would refuse the job
  // and the partition's MaxNodes holds it to as few nodes, it needs no maximum of its own.
  void drop_harmful_bound(Request& rewritten, const Request& original) const {
    const auto is_as_tight = [&](const Partition* partition) {
      return partition->max_nodes.value() <= *rewritten.max_nodes &&
             size_job(rewritten, resolution_, *partition, cluster_).over_max_memory;
    };
    if (original.max_nodes || !rewritten.max_nodes ||
        resolution_.any_qos_has(&Qos::partition_max_nodes) || original.spread_job ||
        rewritten.tasks_per_node != original.tasks_per_node ||
        !std::ranges::all_of(resolution_.partitions, is_as_tight))
      return;
    rewritten.max_nodes.reset();
    rewritten.use_min_nodes = original.use_min_nodes;
  }

  [[nodiscard]] Finding finding_of(Cause cause, Key key, const Rule& rule) const {
    return rule_finding(cause, key, rule, resolution_.partitions[0]->name);
  }

  [[nodiscard]] std::vector<ShapeRules::Line> shape_lines() const {
    std::vector<ShapeRules::Line> lines;
    for (const KeyRow& row : key_table()) {
      if (row.stage != RuleStage::Shape || rules_.setting(row.id).is_default()) continue;
      // No value of WholeNodes is stricter than all others, so that of each partition holds.
      for (const Rule* rule : row.id == Key::WholeNodes ? rules_setting(row.id, context_.policy,
                                                                        context_.user, resolution_)
                                                        : std::vector{rules_.rule(row.id)}) {
        const auto choice = rule->setting(row.id).choice;
        const auto says_the_same = [&](const ShapeRules::Line& line) {
          return line.first == row.id && line.second->setting(row.id).choice == choice;
        };
        if (static_cast<WholeNodes>(choice) != WholeNodes::Never &&
            std::ranges::none_of(lines, says_the_same))
          lines.emplace_back(row.id, rule);
      }
    }
    return lines;
  }

  // Once the steps have run out, every further rule would come to the sum of all the jobs.
  SizeCounts usage_of(const Rule& rule) {
    std::optional<SizeCounts>& all_jobs = all_jobs_.at(rule.sums_over_account() ? 1 : 0);
    if (all_jobs) return *all_jobs;
    const Count give_ups = context_.view.steps.give_ups();
    const SizeCounts usage =
        usage_under(rule, context_.user, resolution_.account, rules_.mode(), context_.view);
    if (context_.view.steps.give_ups() != give_ups) all_jobs = usage;
    return usage;
  }

  void add_cap(const KeyRow& row, const Rule& rule) {
    const bool sums = row.stage == RuleStage::Sum;
    Finding finding = finding_of(sums ? Cause::CapOverJobs : Cause::CapPerJob, row.id, rule);
    finding.over_account = sums && rule.sums_over_account();
    finding.earlier = context_.user.earlier_components.of(row.resource);
    if (sums) {
      // The user's usage includes the earlier components already.
      const Count used = usage_of(rule).of(row.resource);
      finding.earlier = std::min(used, finding.earlier);
      finding.used = used - finding.earlier;
    }
    cap_rules_.push_back({finding, sums ? resolution_.jobs : 1});
  }

  [[nodiscard]] SizeCounts spare_beside(const SizeCounts& size) const {
    SizeCounts spare = SizeCounts::each(kLargestCount);
    for (const CapRule& cap_rule : cap_rules_) {
      const Finding& cap = cap_rule.finding;
      if (cap.cause != Cause::CapOverJobs) continue;
      Count& left = spare.*SizeCounts::field_of(cap.resource);
      left = std::min(left, subtract(cap_rule.per_job(OtherJobs::Counted), size.of(cap.resource)));
    }
    return spare;
  }

  [[nodiscard]] SizeCaps caps(OtherJobs others) const {
    SizeCaps caps{.may_narrow = may_narrow_};
    for (const CapRule& cap_rule : cap_rules_)
      caps.lower(cap_rule.finding.resource, cap_rule.per_job(others),
                 cap_rule.finding.cause == Cause::CapOverJobs || context_.user.is_component);
    return caps;
  }

  // A component that can make do with less leaves a node and a core for each that follows it.
  std::optional<CapFit> fit_before_later_components(Request& request) const {
    const Count later = context_.user.later_components;
    if (later == 0) return std::nullopt;
    SizeCaps fewer = caps(OtherJobs::Counted);
    for (MaybeUnlimited* cap : {&fewer.nodes, &fewer.cores}) {
      if (cap->limited()) *cap = MaybeUnlimited(subtract(cap->value(), later));
    }
    Request bounded = request;
    const CapFit fit = fit_beside_reservations(bounded, resolution_, context_.view, fewer);
    // On fewer nodes the component may break a limit per node.
    if (!fit.holds ||
        (bounded != request &&
         is_refusal(judge(bounded, resolution_, context_.view, context_.options).verdict)))
      return std::nullopt;
    request = std::move(bounded);
    return fit;
  }

  // Bounds the request so that the caps hold, or adds a finding for each cap in its way. The
  // verdict is `retry` if the job would fit once the user's other jobs are gone.
  CapFit check_caps(Request& request, const RuleOutcome& outcome, Findings& findings) const {
    if (cap_rules_.empty()) return {true, {}};
    if (const auto fit = fit_before_later_components(request)) return *fit;
    const CapFit now =
        fit_beside_reservations(request, resolution_, context_.view, caps(OtherJobs::Counted));
    if (now.holds) return now;
    Request alone = request;
    const SizeCaps without_others = caps(OtherJobs::Ignored);
    const bool others_count = std::ranges::any_of(
        cap_rules_, [](const CapRule& cap_rule) { return cap_rule.finding.used > 0; });
    const CapFit ever =
        others_count ? fit_beside_reservations(alone, resolution_, context_.view, without_others)
                     : now;
    const bool fits_later =
        ever.holds || (others_count && ever.requested && without_others.allow(now.size));
    CapFit fit = fits_later ? now : ever;
    fit.holds = false;
    // A job that is refused in any case is not blamed for what a loose bound says.
    const SizeCounts needs = outcome.passes_unchanged ? fit.size : fit.requested.value_or(fit.size);
    for (const CapRule& cap_rule : cap_rules_) {
      Finding finding = cap_rule.finding;
      const Count amount = needs.of(finding.resource);
      if (amount <= cap_rule.per_job(fits_later ? OtherJobs::Counted : OtherJobs::Ignored))
        continue;
      finding.verdict = fits_later ? Verdict::Retry : Verdict::Never;
      finding.is_upper_bound = fit.is_upper_bound;
      finding.but_for_reservations = fit.but_for_reservations;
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

  [[nodiscard]] Request with_layout(const Request& request, Layout layout, Findings& findings,
                                    OtherCauses other_causes) const {
    if (has_layout(request, resolution_, cluster_, layout)) return request;
    std::optional<Request> over_a_limit;
    const auto acceptable = [&](const Request& candidate) {
      if (!context_.user.may_rewrite_layout || !shape_rules_.hold_for(candidate)) return false;
      Request capped = candidate;
      const bool within_caps =
          cap_rules_.empty() ||
          fit_to_caps(capped, resolution_, cluster_, caps(OtherJobs::Ignored)).holds;
      JudgeOptions options = context_.options;
      options.question = Question::CanStartNow;
      options.other_causes = other_causes;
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
  ShapeRules shape_rules_;
  ShapeFit shaped_{};  // with the findings of the rules on options too
  std::vector<CapRule> cap_rules_;
  bool may_narrow_ = false;
  std::array<std::optional<SizeCounts>, 2> all_jobs_;  // the user's, and the account's
};

// A job with --nodes=0-4 would keep every free core of its nodes, whatever its tasks, so no rule
// could hold. See also SlurmBehaviour::starts_jobs_on_no_nodes.
void start_range_at_one(Request& request, const RulesInForce& rules, const RuleContext& context) {
  if (request.min_nodes != Count{0} || request.takes_no_nodes() || context.only_max_time) return;
  if (rules.limit_the_allocation() ||
      (context.view.cluster().behaviour.starts_jobs_on_no_nodes && !context.options.queued))
    request.min_nodes = 1;
}

RuleOutcome apply_strictest(const Request& request, Resolution resolution,
                            const RuleContext& context) {
  const RulesInForce rules = rules_for(context.policy, context.user, resolution);
  if (!(rules.limit_the_allocation() || rules.act_at(RuleStage::Options)) ||
      resolution.invalid_name || resolution.partitions.empty()) {
    RuleOutcome outcome{
        request, judge(request, std::move(resolution), context.view, context.options), rules};
    start_range_at_one(outcome.request, rules, context);
    return outcome;
  }

  // The time comes first, since a job may pass Slurm's limits with it and not with its default.
  Request timed = with_max_time(request, resolution, rules, context);
  start_range_at_one(timed, rules, context);
  JudgeOptions options = context.options;
  options.time_from_limits &= timed.time == request.time;
  RuleOutcome outcome{timed, judge(timed, resolution, context.view, options), rules};
  if (timed.time != request.time)
    outcome.averted = {rule_finding(Cause::CapOnTime, Key::MaxTime, *rules.rule(Key::MaxTime), {})};
  Findings findings = check_max_time(timed, resolution, rules);
  if (context.only_max_time) {
    add_rule_findings(outcome.judgement, findings);
    return outcome;
  }
  std::ranges::move(check_options(request, resolution, rules, context),
                    std::back_inserter(findings));
  const bool may_lay_out = outcome.passes_unchanged && context.user.may_rewrite_layout;
  RuleApplier applier(resolution, rules, context);
  applier.run(outcome, findings);
  const Cluster& cluster = context.view.cluster();
  const auto try_again = [&](const std::optional<Request>& changed) -> std::optional<RuleOutcome> {
    if (!changed || needs_reserved_nodes(timed, *changed, resolution, context.view))
      return std::nullopt;
    RuleOutcome again{*changed, judge(*changed, resolution, context.view, options), rules};
    applier.run(again, findings);
    again.averted.insert(again.averted.end(), outcome.averted.begin(), outcome.averted.end());
    return again;
  };
  const auto lets_in = [](const RuleOutcome& one) {
    return one.rules_hold && !is_refusal(one.judgement.verdict);
  };

  // A job that its GPUs spread is another job on one node, so the rules are held against that anew.
  if (const bool is_narrowed = outcome.request.max_nodes == Count{1};
      is_narrowed || !outcome.rules_hold) {
    auto on_one = try_again(with_tasks_on_one_node(timed, resolution, cluster));
    if (on_one && (is_narrowed || on_one->judgement.verdict < outcome.judgement.verdict)) {
      on_one->passes_unchanged |= outcome.passes_unchanged;
      return std::move(*on_one);
    }
  }

  if (auto elsewhere = try_again(without_kinds_that_failed(timed, outcome, resolution, cluster));
      elsewhere && lets_in(*elsewhere))
    return std::move(*elsewhere);

  // Where idle cores are the cause, dropping them serves the job better than losing nodes does.
  if (!may_lay_out || (outcome.rules_hold && outcome.request.excluded_kinds.empty()))
    return outcome;
  auto equal = try_again(with_fewer_cores(timed, outcome, resolution, cluster));
  if (!equal) return outcome;
  RuleOutcome second = std::move(*equal);
  if (outcome.judgement.verdict == Verdict::Never && second.judgement.verdict == Verdict::Retry)
    return second;
  // A refusal gives the smaller size, since that is what the rule would have to allow.
  Findings& refused_for = outcome.judgement.findings;
  if (outcome.judgement.verdict == second.judgement.verdict && refused_for.size() == 1 &&
      second.judgement.findings.size() == 1 &&
      second.judgement.findings[0].same_limit(refused_for[0]) &&
      second.judgement.findings[0].excess() < refused_for[0].excess())
    refused_for = second.judgement.findings;
  if (!lets_in(second)) return outcome;
  std::ranges::copy_if(outcome.judgement.findings, std::back_inserter(second.averted),
                       &Finding::is_of_a_rule);
  return second;
}

// Holds the job to the strictest rules of all its partitions. A --prefer is dropped if they refuse
// the job only with it, as for the nodes that its counts would bring, or because a rule has
// excluded all that it prefers.
RuleOutcome apply_in_all_partitions(const Request& request, Resolution resolution,
                                    const RuleContext& context) {
  RuleOutcome outcome = apply_strictest(request, std::move(resolution), context);
  if (request.prefer.empty() || context.options.queued || !outcome.passes_unchanged ||
      outcome.judgement.verdict != Verdict::Never)
    return outcome;
  Request changed = request;
  changed.prefer = {};
  Resolution own = resolve(changed, context.view);
  own.jobs = outcome.judgement.resolution.jobs;
  RuleOutcome indifferent = apply_strictest(changed, std::move(own), context);
  return indifferent.judgement.verdict == Verdict::Never ? outcome : indifferent;
}

// Whether the job has lost all the nodes of a listed partition to the rules of another. Under
// MinGPUs on gpu, `-p cpu,gpu --exclusive` would otherwise be held to the nodes with GPUs.
bool closes_a_partition(const RuleOutcome& outcome, const RuleContext& context) {
  const auto& excluded = outcome.request.excluded_kinds;
  if (excluded.empty()) return false;
  const auto is_excluded = [&](const NodeCount& kind) {
    return std::ranges::binary_search(excluded, kind.index);
  };
  Resolution alone = outcome.judgement.resolution;
  return std::ranges::any_of(outcome.judgement.resolution.partitions, [&](const Partition* one) {
    if (one->kinds.empty() || !std::ranges::all_of(one->kinds, is_excluded)) return false;
    alone.partitions = {one};
    RulesInForce own = rules_for(context.policy, context.user, alone);
    own.take(Key::Mode, outcome.rules);
    return own != outcome.rules;
  });
}

}  // namespace

RulesInForce rules_for(const Policy& policy, const RuleUser& user, const Resolution& resolution) {
  std::optional<RulesInForce> rules;
  for_each_target(policy, user, resolution, [&](const RuleTarget& target) {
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
  for_each_target(policy, user, resolution, [&](const RuleTarget& target) {
    const RulesInForce own = policy.in_force(target);
    if (!own.setting(key).is_default() && !has(rules, own.rule(key)))
      rules.push_back(own.rule(key));
  });
  return rules;
}

QueuedUsage usage_of(const RuleOutcome& outcome) {
  const Resolution& resolution = outcome.judgement.resolution;
  QueuedUsage usage{std::string(resolution.account), "", "", outcome.size.times(resolution.jobs)};
  usage.reservations = resolution.reservations;
  usage.interactive = resolution.interactive;
  for (const Partition* partition : resolution.partitions)
    usage.partitions += partition->name + ',';
  for (const Qos* qos : resolution.qos)
    usage.qos += qos != nullptr ? std::string(qos->name) + ',' : "";
  return usage;
}

RuleOutcome apply_rules(const Request& request, Resolution resolution, const RuleContext& context) {
  RuleOutcome whole = apply_in_all_partitions(request, std::move(resolution), context);
  const auto& partitions = whole.judgement.resolution.partitions;
  if (partitions.size() < 2) return whole;
  // The time that MaxTime gives a job may be too long for the only partition that has its nodes.
  const auto passes_with_own_time = [&] {
    return whole.request.time != request.time &&
           !is_refusal(
               judge(request, whole.judgement.resolution, context.view, context.options).verdict);
  };
  const bool by_rules =
      std::ranges::any_of(whole.judgement.findings, &Finding::is_of_a_rule) ||
      (is_refusal(whole.judgement.verdict) && (whole.passes_unchanged || passes_with_own_time()));
  if (!by_rules && !closes_a_partition(whole, context)) return whole;

  // A rule of one listed partition need not keep the job out of the others.
  const auto within = [&](std::string names) {
    Request fewer = request;
    fewer.partitions = fewer.owned.keep(std::move(names));
    Resolution own = resolve(fewer, context.view);
    own.jobs = whole.judgement.resolution.jobs;
    RuleOutcome outcome = apply_in_all_partitions(fewer, std::move(own), context);
    // Under the milder mode of the partitions that are left, the job would keep its whole list.
    outcome.rules.take(Key::Mode, whole.rules);
    return outcome;
  };
  std::optional<RuleOutcome> first;
  std::vector<std::string_view> usable;
  context.view.steps.attempt(Work::Rules, [&] {
    for (const Partition* partition : partitions) {
      // A partition that hands out whole nodes has none to give in a reservation of cores.
      if (partition->unit == Unit::Node && context.view.reserves_cores(request.reservation))
        continue;
      RuleOutcome alone = within(partition->name);
      if (is_refusal(alone.judgement.verdict)) continue;
      usable.push_back(partition->name);
      if (!first) first = std::move(alone);
    }
  });
  if (!first) return whole;
  // Together the partitions bring the strictest value of each key, which the job may break again.
  const auto keep = [&](std::string names) {
    RuleOutcome together = within(std::move(names));
    if (is_refusal(together.judgement.verdict) || closes_a_partition(together, context))
      return false;
    first = std::move(together);
    return true;
  };
  if (usable.size() > 2 && keep(fmt::format("{}", fmt::join(usable, ","))))
    return std::move(*first);
  for (std::size_t i = 1; i < std::min(usable.size(), kFewPartitions); ++i)
    keep(fmt::format("{},{}", first->request.partitions, usable[i]));
  return std::move(*first);
}

}  // namespace sgate
