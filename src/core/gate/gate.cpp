#include "core/gate/gate.hpp"

#include <fmt/core.h>

#include "core/gate/evaluate.hpp"
#include "core/output/probe_answer.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/fast_path.hpp"

namespace sgate {
namespace {

// One user's jobs, queued and in flight. The lock on the in-flight records is taken when a decision
// first needs them, which most never do, and is kept until the decision is over.
class UserJobs {
 public:
  // With `only_rpc`, every other RPC is known to be over.
  UserJobs(InFlightJobs& in_flight, Queue& queue, std::uint32_t uid,
           std::optional<RpcId> only_rpc = std::nullopt)
      : in_flight_(in_flight), queue_(queue), uid_(uid), only_rpc_(only_rpc) {}

  InFlightJobs::Locked& locked() {
    if (locked_) return *locked_;
    locked_.emplace(in_flight_.lock(queue_));
    if (only_rpc_) locked_->end_all_but(*only_rpc_);
    return *locked_;
  }

  RuleUser rule_user(const std::vector<std::uint32_t>& gids) {
    return {.uid = uid_, .gids = gids, .queued = [this]() -> const std::vector<QueuedUsage>& {
              if (!usage_) usage_ = locked().usage(uid_);
              return *usage_;
            }};
  }

 private:
  InFlightJobs& in_flight_;
  Queue& queue_;
  std::uint32_t uid_;
  std::optional<RpcId> only_rpc_;
  std::optional<InFlightJobs::Locked> locked_;
  std::optional<std::vector<QueuedUsage>> usage_;
};

QueuedUsage usage_of(const RuleOutcome& outcome) {
  const Resolution& resolution = outcome.judgement.resolution;
  QueuedUsage usage{std::string(resolution.account), "", "", outcome.size.times(resolution.jobs)};
  for (const Partition* partition : resolution.partitions)
    usage.partitions += partition->name + ',';
  for (const Qos* qos : resolution.qos)
    usage.qos += qos != nullptr ? std::string(qos->name) + ',' : "";
  return usage;
}

// What a refusal comes to in that mode. `subject` follows the first word of the log line.
Answer refusal_in(Mode mode, Report report, std::string_view subject, const GateContext& context) {
  const Judgement& judgement = report.judgement;
  Answer answer{.verdict = judgement.verdict};
  report.help = context.policy.help;
  report.user = context.view.user_name();
  if (mode == Mode::Enforce) {
    answer.refusal = judgement.refusal->code;
    if (!judgement.refusal->slurm_line.empty())
      answer.message = judgement.refusal->slurm_line + '\n';
  }
  if (mode != Mode::Log) answer.message += message_of(report, context.view);
  // A flood of submissions must not become a flood of log lines, so SubmitRates sums these up.
  if (judgement.findings.at(0).cause != Cause::SubmitRate) {
    answer.log = log_line(
        report, fmt::format("{}{}", mode == Mode::Enforce ? "refused" : "would refuse", subject));
  }
  return answer;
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
        user_(jobs_.rule_user(submission.gids)) {
    user_.earlier_components = earlier_.size;
    user_.is_component = submission.het_job != nullptr;
  }

  Answer run() {
    if (auto answer = check_once_hashes()) return std::move(*answer);
    Resolution resolution = resolve(request_, context_.view);
    const RulesInForce rules = rules_for(context_.policy, user_, resolution);
    const std::optional<Finding> too_fast = check_rate(rules);
    if (!too_fast && !probe_ && !user_.is_component && !rules.limit_size_or_layout() &&
        fast_path_accepts(request_, resolution, context_.view)) {
      Answer answer;
      mark(answer, rules);
      return answer;
    }
    Answer answer = decide(std::move(resolution), rules, too_fast);
    if (answer.refusal && earlier_.rate_charged)
      gate_.rates.give_back(request_.uid, *earlier_.rate_charged);
    return answer;
  }

 private:
  Answer decide(Resolution resolution, const RulesInForce& rules,
                const std::optional<Finding>& too_fast) {
    const RuleContext context{context_.view,
                              context_.policy,
                              user_,
                              {.question = probe_ ? Question::CanStartNow : Question::CanEverStart,
                               .earlier = user_.is_component ? &earlier_.het_usage : nullptr}};
    const Advice advice = too_fast ? Advice::None : probe_ ? Advice::Always : Advice::WhenShown;
    // A submission over SubmitRate gets no verdict, so that a flood stays cheap.
    Evaluation evaluation = too_fast && rules.mode() == Mode::Enforce && !probe_
                                ? Evaluation{{request_, {}, rules}}
                                : evaluate(request_, std::move(resolution), context, advice);
    if (too_fast) add_rule_findings(evaluation.judgement, {*too_fast});

    Answer answer =
        probe_ || is_refusal(evaluation.judgement.verdict) ? explain(evaluation) : Answer();
    if (!answer.refusal) let_in(answer, evaluation);
    if (user_.is_component) pass_on(answer, evaluation);
    return answer;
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
        return Answer{.verdict = Verdict::Duplicate,
                      .refusal = ErrorCode::DuplicateJob,
                      .message = fmt::format("sgate: {}{}", kDuplicateLead, *duplicate.job),
                      .log = fmt::format("refused uid={} verdict=duplicate job={}", request_.uid,
                                         *duplicate.job)};
      }
      if (duplicate.in_flight && !probe_)
        return Answer{.verdict = Verdict::Retry,
                      .refusal = ErrorCode::TryAgain,
                      .message = fmt::format("sgate: {}", kInFlightLead)};
      new_once_hashes_.push_back(once_hash);
    }
    return std::nullopt;
  }

  // A heterogeneous job takes one token, with its first component.
  std::optional<Finding> check_rate(const RulesInForce& rules) {
    if (!rules.cap(Key::SubmitRate).limited() || earlier_.components > 0) return std::nullopt;
    const Rate rate = rules.setting(Key::SubmitRate).rate();
    const Instant now = std::chrono::steady_clock::now();
    const Count wait = probe_ ? gate_.rates.wait(request_.uid, rate, now)
                              : gate_.rates.take(request_.uid, rate, now);
    if (wait == 0 && !probe_) earlier_.rate_charged = rate;
    if (wait == 0) return std::nullopt;
    return Finding{.verdict = Verdict::Retry,
                   .cause = Cause::SubmitRate,
                   .resource = kJobs,
                   .value = rate.events,
                   .requested = 1,
                   .used = rate.events,
                   .rule_key = row_of(Key::SubmitRate).name,
                   .rule_source = rules.rule(Key::SubmitRate)->source,
                   .seconds = rate.seconds,
                   .wait = wait};
  }

  Answer explain(const Evaluation& evaluation) {
    const Report report{.request = request_,
                        .judgement = evaluation.judgement,
                        .fixes = evaluation.fixes,
                        .rewrite = evaluation.rewrite.as_options(request_),
                        .component = user_.is_component,
                        .help = context_.policy.help};
    if (!probe_) return refusal_in(evaluation.rules.mode(), report, "", context_);
    return {.verdict = evaluation.judgement.verdict,
            .refusal = ErrorCode::AccountingPolicy,
            .message = probe_answer(report, evaluation.rules, context_.view)};
  }

  // Gives the answer what every accepted job carries, and records its --once hashes as in flight.
  void mark(Answer& answer, const RulesInForce& rules) {
    answer.rules = rules;
    if (new_once_hashes_.empty()) return;
    answer.once_hashes = new_once_hashes_;
    // `sbatch --test-only` makes no job, and only its command line tells it from a submission.
    const std::string_view line = request_.command_line;
    if (line.substr(std::min(line.find(' '), line.size())).starts_with(" --test-only ")) return;
    for (const std::string& once_hash : new_once_hashes_)
      jobs_.locked().add_once_hash(submission_.rpc, request_.uid, once_hash);
  }

  void let_in(Answer& answer, const Evaluation& evaluation) {
    mark(answer, evaluation.rules);
    if (evaluation.is_summed)
      answer.usage_tag =
          jobs_.locked().add_usage(submission_.rpc, request_.uid, usage_of(evaluation));
    if (evaluation.rules.mode() == Mode::Enforce) answer.rewrite = evaluation.rewrite;
  }

  void pass_on(Answer& answer, const Evaluation& evaluation) {
    HetJobState& next = answer.het_job = earlier_;
    const HetUsage& own = evaluation.judgement.het_usage;
    ++next.components;
    next.het_usage.insert(next.het_usage.end(), own.begin(), own.end());
    next.size += evaluation.size;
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
  return Admission(*this, submission, context).run();
}

Answer Gate::admit(const Update& update, const GateContext& context) {
  UserJobs jobs(in_flight, context.queue, update.after.uid);
  RuleUser user = jobs.rule_user(update.gids);
  user.may_rewrite_layout = false;
  user.earlier_components = update.other_components;
  const auto as_queued = [&](const Request& request) {
    Resolution resolution = resolve_queued(request, context.view);
    resolution.jobs = update.jobs;
    resolution.left_to_slurm |= update.exempt;
    return evaluate(request, std::move(resolution),
                    {context.view, context.policy, user, {.queued = true}}, Advice::None);
  };
  Evaluation after = as_queued(update.after);
  const Mode mode = after.rules.mode();
  if (!is_refusal(after.judgement.verdict))
    return {.rewrite = mode == Mode::Enforce ? after.rewrite : Rewrite()};

  // A job that was stuck already may be updated, as long as that does not make things worse.
  const Findings before = as_queued(update.before).judgement.findings;
  std::erase_if(after.judgement.findings, [&](const Finding& finding) {
    return std::ranges::any_of(before, [&](const Finding& old) {
      return old.verdict == finding.verdict && old.same_limit(finding) &&
             old.excess() >= finding.excess();
    });
  });
  if (after.judgement.findings.empty()) return {};
  return refusal_in(mode, {.request = update.after, .judgement = after.judgement},
                    fmt::format(" update job={}", update.job_id), context);
}

std::string Gate::list_rules(std::uint32_t uid, const std::vector<std::uint32_t>& gids,
                             const GateContext& context) {
  UserJobs jobs(in_flight, context.queue, uid);
  return rules_answer(context.policy, jobs.rule_user(gids), context.view);
}

}  // namespace sgate
