#include "core/audit/ruling.hpp"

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
    if (row.stage != RuleStage::Sum && row.id != Key::SubmitRate) continue;
    for (const Rule* rule : rules_setting(row.id, policy, user, resolution)) {
      if (rule != rules.rule(row.id)) ruling.in_force.emplace_back(rule, row.id);
      if (row.stage == RuleStage::Sum) {
        ruling.sums.emplace_back(rule, row.id);
      } else if (std::ranges::none_of(ruling.rates, [&](const Rule* other) {
                   return other->setting(row.id).rate() == rule->setting(row.id).rate();
                 })) {
        ruling.rates.push_back(rule);
      }
    }
  }
}

// A cap is to blame for a rewrite if the job could have passed it. A sum also narrows jobs that
// have room.
std::vector<LineKey> lines_that_change(const Ruling& ruling, const Rewrite& rewrite,
                                       const NodesAndCores& largest) {
  const bool lays_out = rewrite.tasks_per_socket || rewrite.cores_per_socket ||
                        rewrite.tasks_per_node || rewrite.min_nodes;
  std::vector<LineKey> lines;
  for (const auto& [rule, key] : ruling.in_force) {
    const KeyRow& row = row_of(key);
    const Setting setting = rule->setting(key);
    const bool is_cap = row.syntax == Syntax::Cap;
    if (is_cap ? !setting.cap.allows(largest.of(row.resource))
               : key == Key::Layout && !setting.is_default() &&
                     (lays_out || rewrite.socket_distribution || rewrite.partitions))
      lines.emplace_back(rule, key);
  }
  return lines.empty() ? ruling.sums : lines;
}

}  // namespace

RuleUser Rulings::user_of(const RecordedRequest& job, const std::vector<QueuedUsage>& queued) {
  const auto [groups, is_new] = groups_.try_emplace(job.uid());
  if (is_new) groups->second = groups_of_(job.uid());
  RuleUser user{.uid = job.uid(),
                .gids = groups->second,
                .queued = [&queued]() -> const std::vector<QueuedUsage>& { return queued; },
                .may_rewrite_layout = job.is_complete()};
  user.gids.push_back(job.gid());
  return user;
}

std::shared_ptr<const Ruling> Rulings::make(const RecordedRequest& job, Count tasks,
                                            const RuleUser& user) {
  UserView& view = views_(job.uid());
  const Request request = job.request();
  Resolution resolution = resolve_queued(request, view);
  resolution.jobs = tasks;
  auto ruling = std::make_shared<Ruling>();
  find_lines(*ruling, policy_, user, resolution);
  for (const Partition* partition : resolution.partitions) {
    ruling->threads = std::max(ruling->threads, partition->most_threads);
    for (const Qos* qos : resolution.qos)
      targets_.emplace(user.uid, user.gids, resolution.account, partition->name,
                       qos != nullptr ? qos->name : "");
  }

  const Evaluation evaluation =
      evaluate(request, resolution, {view, policy_, user, {.queued = true}}, Advice::None);
  ruling->usage = usage_of(evaluation);
  ruling->usage.size = ruling->usage.if_enforced = evaluation.size;
  ruling->never_starts = !evaluation.passes_unchanged && job.is_complete();
  for (const Finding& finding : evaluation.judgement.findings) {
    const bool is_certain = job.is_complete() || finding.cause == Cause::CapPerJob ||
                            finding.cause == Cause::CapOverJobs;
    for (const LineKey& line : ruling->in_force) {
      if (is_certain && finding.rule_key == row_of(line.second).name &&
          finding.rule_source == line.first->source)
        ruling->refused_by.push_back(line);
    }
  }
  if (evaluation.rewrite.empty() || !evaluation.passes_unchanged || !ruling->refused_by.empty())
    return ruling;
  const auto lines = lines_that_change(*ruling, evaluation.rewrite,
                                       largest_allocation(request, resolution, view.cluster()));
  // A rewritten job can break one of Slurm's limits that it was within.
  const bool refused = job.is_complete() && is_refusal(evaluation.judgement.verdict);
  (refused ? ruling->refused_by : ruling->changed_by) = lines;
  return ruling;
}

std::shared_ptr<const Ruling> Rulings::of_job(const RecordedRequest& job, Count tasks,
                                              const std::vector<QueuedUsage>& queued) {
  if (known_.size() > kMostKnown) known_.clear();
  const std::vector<QueuedUsage> none;
  auto& alone = known_[{&job, tasks, {}}];
  if (!alone) alone = make(job, tasks, user_of(job, none));
  if (alone->sums.empty() || !alone->refused_by.empty()) return alone;

  const RuleUser user = user_of(job, queued);
  StepBudget unbounded;
  std::vector<Count> used;
  bool has_room = true;
  for (const auto& [rule, key] : alone->sums) {
    const std::string_view resource = row_of(key).resource;
    used.push_back(usage_under(*rule, user, Mode::Enforce, unbounded).of(resource));
    has_room &= rule->setting(key).cap.allows(
        add(used.back(), alone->usage.size.times(tasks).of(resource)));
  }
  if (has_room) return alone;
  auto& among_others = known_[{&job, tasks, used}];
  if (!among_others) among_others = make(job, tasks, user);
  return among_others;
}

std::shared_ptr<const Ruling> Rulings::of_component(const RecordedRequest& job,
                                                    const std::vector<QueuedUsage>& queued,
                                                    NodesAndCores earlier) {
  RuleUser user = user_of(job, queued);
  user.is_component = true;
  user.earlier_components = earlier;
  return make(job, 1, user);
}

const Rule* Rulings::line_that_shadows(const LineKey& line) const {
  for (const auto& [uid, gids, account, partition, qos] : targets_) {
    const RuleTarget target{uid, gids, account, partition, qos};
    const Rule* const last =
        line.first->selects(target) ? policy_.in_force(target).rule(line.second) : nullptr;
    if (last != nullptr && last != line.first) return last;
  }
  return nullptr;
}

}  // namespace sgate
