#include "core/audit/ruling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/gate/evaluate.hpp"
#include "core/rules/size_caps.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostKnown = 50'000;

void find_lines(Ruling& ruling, const Policy& policy, const RuleUser& user,
                const Resolution& resolution) {
  const RulesInForce rules = rules_for(policy, user, resolution);
  for (const KeyRow& row : key_table()) {
    if (rules.rule(row.id) != nullptr) ruling.in_force.emplace_back(rules.rule(row.id), row.id);
    // Of these keys, the line of each of the job's partitions holds.
    if (row.stage != RuleStage::Sum &&
        !has(std::array{Key::SubmitRate, Key::Require, Key::WholeNodes}, row.id))
      continue;
    for (const Rule* rule : rules_setting(row.id, policy, user, resolution)) {
      if (rule != rules.rule(row.id)) ruling.in_force.emplace_back(rule, row.id);
      if (row.stage == RuleStage::Sum) {
        ruling.sums.emplace_back(rule, row.id);
      } else if (row.id == Key::SubmitRate &&
                 std::ranges::none_of(ruling.rates, [&](const Rule* other) {
                   return other->setting(row.id).rate() == rule->setting(row.id).rate();
                 })) {
        ruling.rates.push_back(rule);
      }
    }
  }
}

bool is_of_line(const Findings& findings, const LineKey& line) {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    return line.first != nullptr && finding.rule_key == row_of(line.second).name &&
           finding.rule_source == line.first->source;
  });
}

template <class Sums, class Owner>
const std::vector<QueuedUsage>& usage_in(const Sums& sums, const Owner& owner) {
  static const std::vector<QueuedUsage> kNone;
  const auto found = sums.find(owner);
  return found != sums.end() ? found->second : kNone;
}

// A cap is to blame for a rewrite if the job could have passed it. A sum also narrows jobs that
// have room.
std::vector<LineKey> lines_that_change(const Ruling& ruling, const Evaluation& evaluation,
                                       const SizeCounts& largest) {
  const Rewrite& rewrite = evaluation.rewrite;
  const bool lays_out = rewrite.tasks_per_socket || rewrite.cores_per_socket ||
                        rewrite.tasks_per_node || rewrite.min_nodes;
  std::vector<LineKey> lines;
  for (const auto& [rule, key] : ruling.in_force) {
    const KeyRow& row = row_of(key);
    const Setting setting = rule->setting(key);
    const bool is_to_blame =
        row.is_size_cap() ? !setting.cap.allows(largest.of(row.resource))
                          : key == Key::Layout && !setting.is_default() &&
                                (lays_out || rewrite.socket_distribution || rewrite.partitions);
    if (is_to_blame || is_of_line(evaluation.averted, {rule, key})) lines.emplace_back(rule, key);
  }
  return lines.empty() ? ruling.sums : lines;
}

}  // namespace

RuleUser Rulings::user_of(const RecordedRequest& job, const QueueSums& queued) {
  const auto [groups, is_new] = groups_.try_emplace(job.uid());
  if (is_new) groups->second = groups_of_(job.uid());
  if (is_new && policy_.matches_names()) names_[job.uid()].user = views_(job.uid()).user_name();
  RuleUser user{
      .uid = job.uid(),
      .gids = groups->second,
      .names = &names_[job.uid()],
      .queued = [&queued, uid = job.uid()]() -> const std::vector<QueuedUsage>& {
        return usage_in(queued.by_user, uid);
      },
      .queued_in_account = [&queued](std::string_view account) -> const std::vector<QueuedUsage>& {
        return usage_in(queued.by_account, account);
      },
      .may_rewrite_layout = job.is_complete()};
  user.gids.push_back(job.gid());
  return user;
}

std::shared_ptr<const Ruling> Rulings::make(const RecordedRequest& job, Time submitted, Count tasks,
                                            const RuleUser& user, EarlierComponents* earlier) {
  UserView& view = views_(job.uid());
  Request request = job.request();
  request.submitted = submitted;
  Resolution resolution = resolve_queued(request, view);
  resolution.jobs = tasks;
  auto ruling = std::make_shared<Ruling>();
  find_lines(*ruling, policy_, user, resolution);
  for (const Partition* partition : resolution.partitions) {
    ruling->threads = std::max(ruling->threads, partition->most_threads);
    for (const Qos* qos : resolution.qos) {
      Target target{std::string(resolution.account),
                    partition->name,
                    std::string(qos != nullptr ? qos->name : ""),
                    std::string(request.reservation),
                    {.uid = user.uid,
                     .gids = user.gids,
                     .names = user.names,
                     .association = resolution.association,
                     .interactive = request.interactive,
                     .submitted = submitted}};
      const std::string text = fmt::format(
          "{} {} {} {} {} {} {} {}", user.uid, user.gids.back(), target.account, target.partition,
          target.qos, target.reservation, request.interactive, policy_.days_over_at(submitted));
      targets_.try_emplace(text, std::move(target));
    }
  }

  const JudgeOptions options{.queued = true,
                             .earlier = earlier != nullptr ? &earlier->usage : nullptr,
                             .earlier_nodes = earlier != nullptr ? &earlier->nodes : nullptr};
  const Evaluation evaluation =
      evaluate(request, resolution, {view, policy_, user, options}, Advice::None);
  if (earlier != nullptr) {
    earlier->size += evaluation.size;
    add_component(evaluation.judgement, earlier->usage, earlier->nodes);
  }
  ruling->records_gpus = view.cluster().find_tres("gres", "gpu").has_value();
  ruling->usage = usage_of(evaluation);
  ruling->usage.size = ruling->usage.if_enforced = evaluation.size;
  ruling->never_starts = !evaluation.passes_unchanged && job.is_complete();
  ruling->can_wait = evaluation.rules_hold && !request.interactive;
  for (const Finding& finding : evaluation.judgement.findings) {
    const bool is_certain =
        finding.cause == Cause::CapOnTime
            ? job.knows_defaults()
            : job.is_complete() ||
                  has(std::array{Cause::CapPerJob, Cause::CapOverJobs, Cause::Exclusive},
                      finding.cause);
    for (const LineKey& line : ruling->in_force) {
      if (!is_of_line({finding}, line)) continue;
      if (is_certain) ruling->refused_by.push_back(line);
      if (!is_certain && finding.cause == Cause::CapOnTime) ruling->over_time.push_back(line);
    }
  }
  if (const Rule* const rule = evaluation.rules.rule(Key::MaxTime);
      !job.is_complete() && is_of_line(evaluation.averted, {rule, Key::MaxTime}))
    ruling->over_time.emplace_back(rule, Key::MaxTime);
  if (evaluation.rewrite.empty() || !evaluation.passes_unchanged || !ruling->refused_by.empty())
    return ruling;
  const auto lines = lines_that_change(*ruling, evaluation,
                                       largest_allocation(request, resolution, view.cluster()));
  // A rewritten job can break one of Slurm's limits that it was within.
  const bool refused = job.is_complete() && is_refusal(evaluation.judgement.verdict);
  (refused ? ruling->refused_by : ruling->changed_by) = lines;
  return ruling;
}

std::shared_ptr<const Ruling> Rulings::of_job(const RecordedRequest& job, Time submitted,
                                              Count tasks, const QueueSums& queued) {
  if (known_.size() > kMostKnown) known_.clear();
  static const QueueSums kNone;
  const std::size_t days_over = policy_.days_over_at(submitted);
  auto& alone = known_[{&job, days_over, tasks, {}}];
  if (!alone) alone = make(job, submitted, tasks, user_of(job, kNone));
  if (alone->sums.empty() || !alone->refused_by.empty()) return alone;

  const RuleUser user = user_of(job, queued);

  std::vector<Count> used;
  bool has_room = true;
  for (const auto& [rule, key] : alone->sums) {
    const std::string_view resource = row_of(key).resource;
    used.push_back(usage_under(*rule, user, alone->usage.account, Mode::Enforce, views_(job.uid()))
                       .of(resource));
    has_room &= rule->setting(key).cap.allows(
        add(used.back(), alone->usage.size.times(tasks).of(resource)));
  }
  if (has_room) return alone;
  auto& among_others = known_[{&job, days_over, tasks, used}];
  if (!among_others) among_others = make(job, submitted, tasks, user);
  return among_others;
}

std::shared_ptr<const Ruling> Rulings::of_component(const RecordedRequest& job, Time submitted,
                                                    const QueueSums& queued,
                                                    EarlierComponents& earlier, Count later) {
  RuleUser user = user_of(job, queued);
  user.is_component = true;
  user.earlier_components = earlier.size;
  user.later_components = later;
  return make(job, submitted, 1, user, &earlier);
}

const Rule* Rulings::line_that_shadows(const LineKey& line) const {
  for (const auto& [text, place] : targets_) {
    RuleTarget target = place.rest;
    std::tie(target.account, target.partition, target.qos, target.reservation) =
        std::tie(place.account, place.partition, place.qos, place.reservation);
    if (!line.first->selects(target)) continue;
    const RulesInForce rules = policy_.in_force(target);
    const Rule* const last =
        rules.rule(rules.exempt() && line.second != Key::Mode ? Key::Exempt : line.second);
    if (last != nullptr && last != line.first) return last;
  }
  return nullptr;
}

}  // namespace sgate
