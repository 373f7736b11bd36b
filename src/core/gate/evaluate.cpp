#include "core/gate/evaluate.hpp"

#include "core/advice/suggest.hpp"
#include "core/util/strings.hpp"

namespace sgate {

Options Evaluation::added_options(const Request& submitted) const {
  const bool caps_gpus =
      rules.cap(Key::MaxGpus).limited() || rules.cap(Key::MaxSubmitGpus).limited();
  return rewrite.as_options(submitted, !caps_gpus && !rules.act_at(RuleStage::Shape));
}

Evaluation evaluate(const Request& request, const RuleContext& context, Advice advice) {
  return evaluate(request, resolve(request, context.view), context, advice);
}

Evaluation evaluate(const Request& request, Resolution resolution, const RuleContext& context,
                    Advice advice) {
  Evaluation evaluation{apply_rules(request, std::move(resolution), context)};
  evaluation.rewrite = Rewrite::between(request, evaluation.request);
  add_fixes(evaluation, request, context, advice);
  return evaluation;
}

void add_fixes(Evaluation& evaluation, const Request& request, const RuleContext& context,
               Advice advice) {
  const bool wanted = advice == Advice::Always ||
                      (advice == Advice::WhenShown && evaluation.rules.mode() != Mode::Log);
  if (!wanted || !is_refusal(evaluation.judgement.verdict)) return;
  RuleContext trial = context;
  trial.options.question = Question::SureToStart;
  evaluation.fixes =
      suggest_fixes(request, evaluation.judgement, context.view, [&](const Request& changed) {
        return apply_rules(changed, resolve(changed, context.view), trial).judgement;
      });
}

Judgement evaluate_without_rules(const Request& request, Resolution resolution, UserView& view,
                                 const JudgeOptions& options) {
  static const Policy kNoRules;
  const RuleUser user{.uid = request.uid};
  return evaluate(request, std::move(resolution), {view, kNoRules, user, options}, Advice::None)
      .judgement;
}

std::vector<Fix> fixes_without_rules(const Request& request, const Judgement& judgement,
                                     UserView& view) {
  std::vector<Fix> fixes = suggest_fixes(request, judgement, view, [&](const Request& changed) {
    return evaluate_without_rules(changed, resolve(changed, view), view,
                                  {.question = Question::SureToStart, .queued = true});
  });
  for (Fix& fix : fixes) fix.effect += fix.is_sure ? "" : kMayFindNoNodes;
  return fixes;
}

Request without_reported_max_time(Request request, const Cluster& cluster) {
  const auto names = split(request.partitions);
  const auto lends_its_time = [&](std::string_view name) {
    const Partition* const partition = cluster.partition(name);
    return partition != nullptr && !partition->default_time && request.time == partition->max_time;
  };
  if (names.size() > 1 && std::ranges::any_of(names, lends_its_time)) request.time.reset();
  return request;
}

Resolution resolve_queued(const Request& request, UserView& view) {
  Resolution resolution = resolve(request, view);
  resolution.left_to_slurm |= resolution.invalid_name.has_value();
  resolution.invalid_name.reset();
  if (resolution.qos.empty()) resolution.qos.push_back(nullptr);
  return resolution;
}

}  // namespace sgate
