#include "core/gate/gate.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/gate/evaluate.hpp"
#include "core/gate/refusal.hpp"
#include "core/gate/user_jobs.hpp"
#include "core/output/probe_answer.hpp"
#include "core/output/protocol.hpp"
#include "core/output/trial_mark.hpp"
#include "core/rules/option_rules.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/fast_path.hpp"

namespace sgate {
namespace {

// Any refusal that Slurm is expected to give counts as a failed test.
NodeTest node_test_of(const Judgement& judgement) {
  if (!judgement.route_result || judgement.refused_at_submission) return NodeTest::Fails;
  const bool is_by_the_test = judgement.route_result->node_test == NodeTest::Unknown &&
                              judgement.refusal == Refusal{ErrorCode::NodeConfiguration, {}};
  return judgement.slurm_refuses && !is_by_the_test ? NodeTest::Fails
                                                    : judgement.route_result->node_test;
}

// The decision on one submission.
class Admission {
 public:
  Admission(Gate& gate, const Submission& submission, const GateContext& context)
      : gate_(gate),
        submission_(submission),
        request_(submission.request),
        context_(context),
        probe_(submission.probe),
        earlier_(submission.het_job != nullptr ? *submission.het_job : HetJobState()),
        jobs_(gate.in_flight, context.queue, request_.uid,
              submission.is_only_rpc ? std::optional(submission.rpc) : std::nullopt),
        user_(jobs_.rule_user(submission.gids, submission.names, context, submission.crontab)) {
    user_.earlier_components = earlier_.size;
    user_.is_component = submission.het_job != nullptr;
    // The colons of salloc and srun cannot be told from those of the command that they run.
    if (user_.is_component && earlier_.components == 0 && !request_.interactive)
      earlier_.all_components = count_components(request_);
    const Count is_first = user_.is_component && earlier_.components == 0 ? 1 : 0;
    user_.later_components =
        std::max(is_first, subtract(earlier_.all_components, earlier_.components + 1));
  }

  Answer run() {
    if (auto message = probe_ ? components_answer(request_) : std::nullopt)
      return {.refusal = ErrorCode::AccountingPolicy, .message = std::move(*message)};
    if (auto answer = check_once_hashes()) return std::move(*answer);
    Resolution resolution = resolve(request_, context_.view);
    const RulesInForce rules = rules_for(context_.policy, user_, resolution);
    const std::optional<Finding> too_fast =
        rules.cap(Key::SubmitRate).limited() ? check_rates(resolution) : std::nullopt;
    if (!too_fast && !probe_ && !user_.is_component && !rules.limit_the_allocation() &&
        keeps_to_option_rules(request_, rules) &&
        fast_path_accepts(request_, resolution, context_.view)) {
      Answer answer;
      mark(answer, rules);
      return answer;
    }
    return decide(std::move(resolution), rules, too_fast);
  }

 private:
  Answer decide(Resolution resolution, const RulesInForce& rules,
                const std::optional<Finding>& too_fast) {
    const RuleContext context{
        context_.view,
        context_.policy,
        user_,
        {.question = probe_ ? Question::CanStartNow : Question::CanEverStart,
         .earlier = user_.is_component ? &earlier_.het_usage : nullptr,
         .earlier_nodes = user_.is_component ? &earlier_.nodes : nullptr,
         .trusts_model = probe_ || trusts_model(rules, context_.view.cluster())}};
    // A submission over SubmitRate gets no verdict, so that a flood stays cheap.
    Evaluation evaluation =
        too_fast && !probe_ ? Evaluation{{request_, {.resolution = std::move(resolution)}, rules}}
                            : evaluate(request_, std::move(resolution), context, Advice::None);
    if (too_fast) {
      add_rule_findings(evaluation.judgement, {*too_fast});
    } else if (is_refusal(evaluation.judgement.verdict)) {
      const bool stale = context_.has_fresher_facts(evaluation.judgement);
      // A refused job costs no token. For a later component that is asked about again, the token
      // stays taken.
      if (!stale || earlier_.components == 0)
        gate_.rates.give_back(request_.uid, std::exchange(earlier_.rates_charged, {}));
      if (stale) return {.stale = true};
      if (evaluation.rules_hold) follow_earlier_components(evaluation.judgement);
      add_fixes(evaluation, request_, context, probe_ ? Advice::Always : Advice::WhenShown);
    } else if (has_misplaced_licenses()) {
      Judgement& judgement = evaluation.judgement;
      judgement.verdict = Verdict::Never;
      judgement.findings = {never(Cause::LicenseOfComponent, {})};
      judgement.refusal = {row_of(Cause::LicenseOfComponent).code, {}};
      judgement.slurm_refuses = true;
      evaluation.passes_unchanged = false;
    }

    Answer answer;
    if (probe_ || is_refusal(evaluation.judgement.verdict)) {
      answer = explain(evaluation);
    } else if (evaluation.judgement.prediction) {
      answer = prediction_in(
          {.request = request_, .judgement = evaluation.judgement, .is_test = submission_.will_run},
          "", context_);
    }
    if (user_.is_component) hold_or_settle(answer, evaluation);
    if (!answer.refusal) let_in(answer, evaluation);
    if (user_.is_component) pass_on(answer, evaluation);
    return answer;
  }

  [[nodiscard]] bool has_misplaced_licenses() const {
    return earlier_.components > 0 && !request_.licenses.empty() &&
           context_.view.cluster().behaviour.licenses_only_on_leader;
  }

  // The first component has the command line and script of all.
  [[nodiscard]] bool may_have_misplaced_licenses_later() const {
    return user_.is_component && request_.licenses.empty() && request_.mentions("--licenses") &&
           context_.view.cluster().behaviour.licenses_only_on_leader;
  }

  // Slurm may stop at an earlier component or at the licenses of any, and its words must stand.
  void follow_earlier_components(Judgement& judgement) const {
    const bool is_unknown = earlier_.node_test == NodeTest::Unknown;
    judgement.slurm_refuses |=
        earlier_.node_test == NodeTest::Fails || has_misplaced_licenses() ||
        (judgement.refused_at_submission && (is_unknown || may_have_misplaced_licenses_later()));
    if (is_unknown && !judgement.slurm_refuses)
      judgement.refusal = {ErrorCode::NodeConfiguration, {}};
  }

  // Only a job that Slurm would queue and that keeps to the site's rules can wait for its refusal,
  // since the last component may never come.
  void hold_or_settle(Answer& answer, const Evaluation& evaluation) {
    const Judgement& judgement = evaluation.judgement;
    const bool is_last = earlier_.components + 1 >= earlier_.all_components;
    const bool can_wait = answer.refusal && makes_job() && judgement.verdict == Verdict::Never &&
                          !judgement.refused_at_submission && !evaluation.passes_unchanged &&
                          evaluation.rules_hold;
    NodeTest test = node_test_of(judgement);
    if (can_wait && (!is_last || earlier_.held)) {
      HeldRefusal own = HeldRefusal::take_from(answer, *judgement.refusal);
      test =
          own.refusal.code == ErrorCode::NodeConfiguration ? NodeTest::Unknown : NodeTest::Passes;
      if (!earlier_.held) earlier_.held = std::move(own);
    }
    earlier_.node_test = std::max(earlier_.node_test, test);
    if (is_last && earlier_.held && !answer.refusal)
      earlier_.held->settle(answer, earlier_.node_test);
  }

  // The user asked for --once, so it holds in every mode.
  std::optional<Answer> check_once_hashes() {
    for (const std::string& once_hash : submission_.once_hashes) {
      if (has(earlier_.once_hashes, once_hash)) continue;
      const InFlightJobs::Earlier duplicate = jobs_.locked().find(request_.uid, once_hash);
      if (duplicate.job && probe_)
        return Answer{.verdict = Verdict::Duplicate,
                      .refusal = ErrorCode::DuplicateJob,
                      .message = duplicate_answer(*duplicate.job)};
      if (duplicate.job) {
        return Answer{
            .verdict = Verdict::Duplicate,
            .refusal = ErrorCode::DuplicateJob,
            .message = fmt::format("sgate: {}{}", kDuplicateLead, *duplicate.job),
            .log = fmt::format(
                "refused uid={} verdict=duplicate job={}{}", request_.uid, *duplicate.job,
                job_in_log(request_, resolve(request_, context_.view), submission_.will_run)),
            .action = {"refused", "Once"}};
      }
      if (duplicate.in_flight && !probe_)
        return Answer{.verdict = Verdict::Retry,
                      .refusal = ErrorCode::TryAgain,
                      .message = fmt::format("sgate: {}", kInFlightLead),
                      .action = {"refused", "Once"}};
      new_once_hashes_.push_back(once_hash);
    }
    return std::nullopt;
  }

  // A job that lists partitions or QOS obeys the rate of each. A heterogeneous job takes its tokens
  // with its first component. A crontab takes none, since Slurm drops all of it for one refused
  // entry.
  std::optional<Finding> check_rates(const Resolution& resolution) {
    if (earlier_.components > 0 || submission_.crontab != nullptr) return std::nullopt;
    std::vector<Rate> rates;
    std::vector<const Rule*> sources;
    for (const Rule* rule : rules_setting(Key::SubmitRate, context_.policy, user_, resolution)) {
      const Rate rate = rule->setting(Key::SubmitRate).rate();
      if (has(rates, rate)) continue;
      rates.push_back(rate);
      sources.push_back(rule);
    }
    const Instant now = std::chrono::steady_clock::now();
    const auto wait = makes_job() ? gate_.rates.take(request_.uid, rates, now)
                                  : gate_.rates.wait(request_.uid, rates, now);
    if (!wait && makes_job()) earlier_.rates_charged = rates;
    if (!wait) return std::nullopt;
    const Rate rate = rates[wait->rate];
    return Finding{.verdict = Verdict::Retry,
                   .cause = Cause::SubmitRate,
                   .resource = kJobs,
                   .value = rate.events,
                   .requested = 1,
                   .used = rate.events,
                   .rule_key = row_of(Key::SubmitRate).name,
                   .rule_source = sources[wait->rate]->source,
                   .rule_message = sources[wait->rate]->message,
                   .seconds = rate.seconds,
                   .wait = wait->seconds};
  }

  [[nodiscard]] bool makes_job() const { return !probe_ && !submission_.will_run; }

  Answer explain(const Evaluation& evaluation) {
    // Where Slurm's limits refuse the request as it was made, the rewrite plays no part in that.
    Report report{
        .request = request_,
        .judgement = evaluation.judgement,
        .fixes = evaluation.fixes,
        .rewrite = evaluation.passes_unchanged ? evaluation.added_options(request_) : Options(),
        .component = user_.is_component,
        .help = context_.policy.help,
        .is_test = submission_.will_run};
    if (probe_) {
      report.once_hashes = submission_.once_hashes;
      return {.verdict = evaluation.judgement.verdict,
              .refusal = ErrorCode::AccountingPolicy,
              .message = probe_answer(report, evaluation.rules, context_.view)};
    }
    Answer answer =
        refusal_in(evaluation.rules.mode(), evaluation.passes_unchanged, report, "", context_);
    // A job that only its rewrite makes break one of Slurm's limits is refused by that rule.
    if (evaluation.passes_unchanged && answer.action.rules.empty()) {
      for (const Finding& finding : evaluation.averted)
        answer.action.rules.emplace_back(finding.rule_key, finding.rule_source);
    }
    return answer;
  }

  // Gives the answer what every accepted job carries, and records its --once hashes as in flight.
  void mark(Answer& answer, const RulesInForce& rules) {
    answer.rules = rules;
    if (new_once_hashes_.empty()) return;
    answer.once_hashes = new_once_hashes_;
    if (!makes_job()) return;
    for (const std::string& once_hash : new_once_hashes_)
      jobs_.locked().add_once_hash(submission_.rpc, request_.uid, once_hash);
  }

  void let_in(Answer& answer, const Evaluation& evaluation) {
    mark(answer, evaluation.rules);
    const bool enforces = evaluation.rules.mode() == Mode::Enforce;
    const bool refused = is_refusal(evaluation.judgement.verdict);
    if (enforces) answer.rewrite = evaluation.rewrite;
    (enforces ? answer.action.rewrites : answer.action.would_rewrite) =
        !refused && !evaluation.rewrite.empty();
    if (answer.action.would_rewrite) answer.trial_mark = TrialMark().text();
    // Slurm's answer to --test-only would take any max_nodes for the job's size.
    if (enforces && makes_job()) answer.enforcing_max_nodes = evaluation.enforcing_max_nodes;
    if (!enforces && refused && evaluation.rules.act_at(RuleStage::Sum))
      answer.trial_size = SizeCounts();
    // A job that Slurm is expected to refuse holds no room. If it is taken, it counts from the
    // queue.
    if (!evaluation.is_summed || refused) return;
    if (!enforces) answer.trial_size = evaluation.size;
    if (submission_.crontab != nullptr) {
      answer.crontab_usage = usage_of(evaluation);
    } else if (makes_job()) {
      answer.usage_tag =
          jobs_.locked().add_usage(submission_.rpc, request_.uid, usage_of(evaluation));
    }
  }

  void pass_on(Answer& answer, const Evaluation& evaluation) {
    HetJobState& next = answer.het_job = earlier_;
    ++next.components;
    next.size += evaluation.size;
    add_component(evaluation.judgement, next.het_usage, next.nodes);
    next.once_hashes.insert(next.once_hashes.end(), new_once_hashes_.begin(),
                            new_once_hashes_.end());
  }

  Gate& gate_;
  const Submission& submission_;
  const Request& request_;
  const GateContext& context_;
  bool probe_;
  HetJobState earlier_;
  UserJobs jobs_;
  RuleUser user_;
  std::vector<std::string> new_once_hashes_;
};

}  // namespace

bool is_probe(const Request& request) {
  constexpr std::size_t kLeadingOptions = 512;  // a site's sbatch wrapper may put its own first
  return contains(request.command_line.substr(0, kLeadingOptions), kProbeOption);
}

Answer Gate::admit(const Submission& submission, const GateContext& context) {
  Answer answer = Admission(*this, submission, context).run();
  const Call call = submission.probe      ? Call::Probe
                    : submission.will_run ? Call::Test
                                          : Call::Submission;
  if (!answer.stale && context.counters != nullptr)
    context.counters->count(call, name_of(answer.verdict), answer.action);
  return answer;
}

std::string Gate::list_rules(std::uint32_t uid, const std::vector<std::uint32_t>& gids,
                             const ClientNames& names, const GateContext& context) {
  UserJobs jobs(in_flight, context.queue, uid);
  return rules_answer(context.policy, jobs.rule_user(gids, names, context), context.view);
}

}  // namespace sgate
