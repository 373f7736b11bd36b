// The gate's decision on an `scontrol update` of a pending job.
#include <fmt/core.h>

#include "core/gate/evaluate.hpp"
#include "core/gate/refusal.hpp"
#include "core/gate/update_cpus.hpp"
#include "core/gate/user_jobs.hpp"
#include "core/rules/size_caps.hpp"
#include "core/verdict/node_test.hpp"
#include "core/verdict/other_causes.hpp"

namespace sgate {
namespace {

bool changes_more_than_time(const Update& update) {
  Request timed = update.before;
  timed.time = update.after.time;
  timed.time_min = update.after.time_min;
  timed.begin = update.after.begin;
  timed.defaulted = update.after.defaulted;
  timed.command_line = update.after.command_line;
  return timed != update.after;
}

bool has_rule_finding(const Findings& findings) {
  return std::ranges::any_of(findings, &Finding::is_of_a_rule);
}

bool is_below_a_minimum(const Finding& finding) {
  return (finding.cause == Cause::MinimumPerJob && finding.resource == kCores) ||
         finding.cause == Cause::MinimumPerNode || finding.cause == Cause::PartOfANode;
}

bool is_about_nodes(const Finding& finding) {
  return finding.kind() == CauseKind::Hardware || finding.kind() == CauseKind::PartitionNodes;
}

// Slurm gives a job the highest count of its list that fits, even one above its tasks, and the CPUs
// of a task on each node. It cuts the list to the tasks at submission, but not in an update.
std::optional<Request> with_no_more_nodes_than_tasks(Request request) {
  if (request.node_counts.empty() || !request.tasks || request.max_nodes <= request.tasks)
    return std::nullopt;
  request.max_nodes = std::max(request.node_count_up_to(*request.tasks), request.fewest_nodes());
  return request;
}

// See Update::takes_time_of_qos. A longer MaxWall is left out, since Slurm denies one that the
// partition does not allow, and under MaxTime the job keeps its own time.
Update with_time_of_qos(Update update, UserView& view) {
  const Qos* const qos = update.takes_time_of_qos && view.has_accounting()
                             ? view.qos(update.after.qos, update.after.account)
                             : nullptr;
  if (qos == nullptr || !update.after.time) return update;
  const auto wall = std::ranges::find(qos->limits, LimitId::MaxWall, &LimitValue::limit);
  if (wall != qos->limits.end())
    update.after.time = MaybeUnlimited(update.after.time->clip(wall->value));
  return update;
}

// Whether the excluded nodes leave the job none. The verdict need not see that, as where it leaves
// the job to Slurm.
bool is_left_no_nodes(const Request& request, UserView& view) {
  bool lacks_nodes = false;
  view.steps.attempt(Work::Rules, [&] {
    const Resolution resolution = resolve_queued(request, view);
    lacks_nodes = std::ranges::none_of(
        requests_for_rules(request, resolution, view.cluster()),
        [&](const PartitionRequest& job) { return fits_without({}, job, resolution); });
  });
  return lacks_nodes;
}

bool names_what_it_cannot_have(const Request& request, UserView& view) {
  const Resolution resolution = resolve(request, view);
  return resolution.invalid_name || has_invalid_name(request, resolution, view);
}

// Slurm applies a new list of excluded nodes even if it then refuses another field, such as a
// reservation. So a user's job loses the gate's exclusions only if it could not start with them.
bool may_lose_exclusions(const Update& update, const Answer& as_queued, UserView& view) {
  if (!update.own_exclusions || update.by_operator) return update.own_exclusions.has_value();
  if (!is_refusal(as_queued.verdict) && !is_left_no_nodes(update.after, view)) return false;
  Request wider = update.after;
  wider.excluded_nodes = *update.own_exclusions;
  return !names_what_it_cannot_have(wider, view);
}

// Slurm keeps the old list of excluded nodes if the new one has an unknown node, or if it refuses
// the name of the partition, account or QOS, which it reads first. RootOnly and AllowGroups come
// later.
bool replaces_exclusions(const Update& update, UserView& view) {
  const Request& before = update.before;
  const Request& after = update.after;
  if (after.excluded_nodes == before.excluded_nodes ||
      (!after.excluded_nodes.empty() && !view.nodes(after.excluded_nodes)))
    return false;
  const bool moves = after.partitions != before.partitions || after.account != before.account ||
                     after.qos != before.qos;
  return !moves || !resolve(after, view).invalid_name;
}

// Whether Slurm's limits are held against a request, or only the site's rules.
enum class Limits { Judged, LeftToSlurm };

// Whether the job keeps the nodes that the gate has excluded before.
enum class Exclusions { AsQueued, UsersOwn };

class UpdateDecision {
 public:
  UpdateDecision(Gate& gate, Update update, Exclusions exclusions, const GateContext& context)
      : update_(std::move(update)),
        widens_(exclusions == Exclusions::UsersOwn),
        context_(context),
        jobs_(gate.in_flight, context.queue, update_.after.uid),
        user_(jobs_.rule_user(update_.gids, update_.names, context)),
        resizes_(update_.lost_its_reservation || changes_more_than_time(update_)) {
    if (widens_)
      update_.before.excluded_nodes = update_.after.excluded_nodes = *update_.own_exclusions;
    user_.may_rewrite_layout = false;
    user_.earlier_components = update_.other_components;
  }

  Answer run() {
    if (update_.by_operator && !(resizes_ && (update_.has_gates_max_nodes || widens_))) return {};
    Evaluation after = as_queued(update_.after);
    // A minimum or a rule per GPU holds only for a job whose CPUs match its tasks.
    const auto whole = after.rules.act_at(RuleStage::Shape) && !update_.by_operator
                           ? with_cpus_of_its_tasks(update_)
                           : std::nullopt;
    const auto narrow = after.rules.limit_the_allocation() && !update_.by_operator
                            ? with_no_more_nodes_than_tasks(whole.value_or(update_.after))
                            : std::nullopt;
    if (const auto& mended = narrow ? narrow : whole) {
      after = as_queued(*mended);
      after.rewrite = Rewrite::between(update_.after, after.request);
    }
    // Slurm may start a job on nodes that hold fewer tasks than an update has given it.
    if (!whole && update_.after.tasks > update_.before.tasks &&
        update_.after.min_nodes <= update_.before.min_nodes && !after.passes_unchanged &&
        std::ranges::any_of(after.judgement.findings, is_about_nodes))
      after = as_queued(update_.after, Limits::LeftToSlurm);
    const Mode mode = after.rules.mode();
    if (const auto lean = with_too_few_cpus(update_)) {
      Findings findings = as_queued(*lean).judgement.findings;
      std::erase_if(findings, std::not_fn(is_below_a_minimum));
      add_rule_findings(after.judgement, findings);
    }
    const bool rules_hold = !has_rule_finding(after.judgement.findings);
    const bool caps_hold = std::ranges::none_of(after.judgement.findings, &Finding::is_over_a_cap);
    if (update_.by_operator) {
      // An operator may take a job past the rules. Within them it stays bounded.
      Answer answer{.voids_max_nodes = true, .voids_exclusions = widens_};
      if (mode != Mode::Enforce) return answer;
      if (rules_hold) {
        answer = accept(after, mode);
        answer.rewrite = {.max_nodes = after.rewrite.max_nodes,
                          .use_min_nodes = after.rewrite.use_min_nodes};
      }
      if (widens_) answer.rewrite.excluded_kinds = after.rewrite.excluded_kinds;
      return answer;
    }
    // Slurm would keep the fields that it applies before the denied one, and those alone may break
    // a rule: NumNodes=2 OverSubscribe=NO gives a job two nodes that it does not have whole.
    if (update_.needs_an_operator && resizes_ && mode == Mode::Enforce &&
        after.rules.limit_the_allocation())
      return denied();
    if (!is_refusal(after.judgement.verdict)) return accept(after, mode);
    if (context_.has_fresher_facts(after.judgement)) return {.stale = true};

    drop_old_findings(after.judgement);
    // A job that was in breach of one rule already is still rewritten for the others.
    if (after.judgement.findings.empty())
      return caps_hold ? accept(after, mode)
                       : Answer{.rewrite = {.minutes = minutes_for(after, mode)}};
    Answer answer = refusal_in(mode, after.passes_unchanged, {update_.after, after.judgement},
                               subject(), context_);
    answer.voids_max_nodes = resizes_;
    return answer;
  }

 private:
  [[nodiscard]] std::string subject() const {
    return fmt::format(" update job={}", update_.job_id);
  }

  [[nodiscard]] Answer denied() const {
    return {.verdict = Verdict::Never,
            .refusal = ErrorCode::AccessDenied,
            .message = "sgate: nothing was changed: one of these fields is for operators only",
            .log = fmt::format("refused{} uid={} verdict=never reason=AccessDenied", subject(),
                               update_.after.uid),
            .action = {"refused", "AccessDenied"}};
  }

  Resolution resolved(const Request& request) {
    Resolution resolution = resolve_queued(request, context_.view);
    resolution.jobs = update_.jobs;
    // Only an update can leave a job more tasks than CPUs, and Slurm then goes by the CPUs.
    // Nor do further tasks get the nodes that --ntasks-per-node would make of them.
    const bool outgrows_its_nodes =
        request.tasks_per_node && request.tasks > update_.before.tasks &&
        request.tasks > multiply(*request.tasks_per_node, request.min_nodes.value_or(1));
    resolution.left_to_slurm |= update_.exempt || outgrows_its_nodes ||
                                (!request.overcommit && request.tasks > request.min_cpus);
    return resolution;
  }

  Evaluation as_queued(const Request& request, Limits limits = Limits::Judged) {
    Resolution resolution = resolved(request);
    resolution.left_to_slurm |= limits == Limits::LeftToSlurm;
    const JudgeOptions options{
        .queued = true,
        .time_from_limits = update_.time_from_limits && request.time == update_.before.time,
        .trusts_model =
            trusts_model(rules_for(context_.policy, user_, resolution), context_.view.cluster())};
    return evaluate(request, std::move(resolution),
                    {context_.view, context_.policy, user_, options, !resizes_}, Advice::None);
  }

  SizeCounts most_for(const Request& request) {
    const Resolution resolution = resolved(request);
    if (resolution.partitions.empty()) return {};
    return largest_allocation(request, resolution, context_.view.cluster());
  }

  // A job that was stuck already may be updated, as long as that does not make things worse.
  void drop_old_findings(Judgement& judgement) {
    const Findings before = as_queued(update_.before).judgement.findings;
    const bool may_grow = has_rule_finding(judgement.findings) &&
                          most_for(update_.after).less(most_for(update_.before)) != SizeCounts();
    std::erase_if(judgement.findings, [&](const Finding& finding) {
      if ((may_grow && finding.is_over_a_cap()) ||
          (update_.lost_its_reservation && finding.is_of_a_rule()))
        return false;
      return std::ranges::any_of(before, [&](const Finding& old) {
        return old.verdict == finding.verdict && old.same_limit(finding) &&
               old.excess() >= finding.excess() && (finding.omitted & ~old.omitted) == 0;
      });
    });
  }

  // The time limit that MaxTime makes the gate write into the job.
  [[nodiscard]] std::optional<Count> minutes_for(const Evaluation& after, Mode mode) const {
    if (mode != Mode::Enforce) return std::nullopt;
    if (update_.takes_time_of_qos && after.rules.cap(Key::MaxTime).limited() && after.request.time)
      return after.request.time->clip(kEndlessMinutes);
    return after.rewrite.minutes;
  }

  [[nodiscard]] Answer accept(const Evaluation& after, Mode mode) const {
    Answer answer = after.judgement.prediction
                        ? prediction_in({update_.after, after.judgement}, subject(), context_)
                        : Answer();
    answer.voids_max_nodes = resizes_;
    answer.voids_exclusions = widens_ && resizes_ &&
                              !after.judgement.resolution.partitions.empty() &&
                              (after.rules_hold || mode != Mode::Enforce);
    if (mode == Mode::Enforce) {
      answer.rewrite = after.rewrite;
      answer.rewrite.minutes = minutes_for(after, mode);
      answer.enforcing_max_nodes = after.enforcing_max_nodes;
      answer.keeps_tasks = after.rules.limit_the_allocation();
    }
    if (!after.is_summed) return answer;
    if (mode != Mode::Enforce) answer.trial_size = after.size;
    // At worst, each further task adds its whole size to the sums.
    answer.holds_for_tasks =
        std::min(divide(after.spare.nodes, std::max<Count>(after.size.nodes, 1)),
                 divide(after.spare.cores, std::max<Count>(after.size.cores, 1)));
    if (after.size.gpus > 0)
      answer.holds_for_tasks =
          std::min(answer.holds_for_tasks, divide(after.spare.gpus, after.size.gpus));
    return answer;
  }

  Update update_;
  bool widens_;
  const GateContext& context_;
  UserJobs jobs_;
  RuleUser user_;
  bool resizes_;
};

}  // namespace

Answer Gate::admit(const Update& update, const GateContext& context) {
  const Update timed = with_time_of_qos(update, context.view);
  Answer answer = UpdateDecision(*this, timed, Exclusions::AsQueued, context).run();
  if (may_lose_exclusions(timed, answer, context.view)) {
    Answer wider = UpdateDecision(*this, timed, Exclusions::UsersOwn, context).run();
    if (wider.voids_exclusions || wider.stale) answer = std::move(wider);
  }
  const bool replaces = replaces_exclusions(update, context.view);
  const bool is_invalid = (replaces || (update.has_gates_max_nodes && update.after.max_nodes)) &&
                          !update.by_operator &&
                          names_what_it_cannot_have(update.after, context.view);
  if (replaces && is_invalid && !answer.refusal && !answer.stale) {
    // The job may get nothing of the update but its list of excluded nodes.
    Update partial = timed;
    partial.after = partial.before;
    partial.after.excluded_nodes = update.after.excluded_nodes;
    const Answer as_before = UpdateDecision(*this, partial, Exclusions::AsQueued, context).run();
    auto& kinds = answer.rewrite.excluded_kinds;
    std::ranges::copy(as_before.rewrite.excluded_kinds, std::back_inserter(kinds));
    std::ranges::sort(kinds);
    if (as_before.refusal || as_before.stale) answer = as_before;
  }
  answer.replaces_exclusions = replaces;
  answer.has_invalid_name = is_invalid;
  answer.action.rewrites = !answer.rewrite.empty();
  if (!answer.stale && context.counters != nullptr)
    context.counters->count(Call::Update, name_of(answer.verdict), answer.action);
  return answer;
}

}  // namespace sgate
