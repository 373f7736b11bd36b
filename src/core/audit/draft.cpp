#include "core/audit/draft.hpp"

#include <queue>
#include <span>

#include "core/audit/ruling.hpp"
#include "core/gate/submit_rate.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

using Entry = DraftReplay::Entry;
using Entries = std::span<const Entry>;

constexpr std::size_t kExamples = 3;

SizeCounts allocation_of(const Entry& job, const Ruling& ruling) {
  return ruling.allocation_of(job.allocated_nodes, job.allocated_cpus, job.allocated_gpus);
}

// Whether a job that ran, and whose record lacks options, broke the rule. The result is empty if
// the record does not tell: it has the totals of an allocation, and not the share of each node.
std::optional<bool> ran_in_breach(const LineKey& line, const Entry& job, const Ruling& ruling) {
  const KeyRow& row = row_of(line.second);
  const Count bound = line.first->setting(row.id).cap.value();
  const SizeCounts size = allocation_of(job, ruling);
  const bool per_gpu = row.id == Key::MaxCoresPerGpu || row.id == Key::MaxMemPerGpu;
  const bool of_memory = row.syntax == Syntax::Memory;
  if (size.nodes == 0 || row.stage == RuleStage::Sum || !row.choices.empty() ||
      row.id == Key::MaxSockets || (!ruling.records_gpus && (per_gpu || row.resource == kGpus)) ||
      (of_memory && job.allocated_memory == 0))
    return std::nullopt;
  const Count amount = of_memory ? job.allocated_memory : size.of(row.resource);
  if (per_gpu) return size.gpus > 0 && amount > multiply(bound, size.gpus);
  const Count total = multiply(bound, of_memory ? size.nodes : 1);
  const bool broke = row.is_minimum() ? amount < total : amount > total;
  return broke || !of_memory || size.nodes == 1 ? std::optional(broke) : std::nullopt;
}

// What the jobs add up to at the present moment of the replay.
class ReplayedQueue {
 public:
  void advance_to(Time now) {
    for (; !changes_.empty() && changes_.top().at <= now; changes_.pop()) apply(changes_.top());
  }

  [[nodiscard]] const QueueSums& sums() const { return sums_; }

  void add(const Entry& job, const Ruling& ruling, bool to_account_too) {
    add_to(sums_.by_user[job.request->uid()], job, ruling);
    if (to_account_too) add_to(sums_.by_account[ruling.usage.account], job, ruling);
  }

 private:
  struct Change {
    Time at;
    std::vector<QueuedUsage>* places;
    std::size_t place;
    SizeCounts more, less;

    bool operator<(const Change& other) const { return at > other.at; }
  };

  void add_to(std::vector<QueuedUsage>& places, const Entry& job, const Ruling& ruling) {
    const auto place = static_cast<std::size_t>(
        std::ranges::find(places, ruling.usage.place(), &QueuedUsage::place) - places.begin());
    if (place == places.size()) places.emplace_back(ruling.usage).size = {};
    const SizeCounts pending = ruling.usage.size.times(job.tasks);
    const SizeCounts running =
        job.started != 0 ? allocation_of(job, ruling).at_most(pending) : pending;
    apply({0, &places, place, pending, {}});
    if (job.started != 0) changes_.push({job.started, &places, place, {}, pending.less(running)});
    if (job.ended != 0) changes_.push({job.ended, &places, place, {}, running});
  }

  static void apply(const Change& change) {
    QueuedUsage& usage = change.places->at(change.place);
    usage.size += change.more;
    usage.if_enforced = usage.size = usage.size.less(change.less);
  }

  QueueSums sums_;
  std::priority_queue<Change> changes_;
};

class Replayer {
 public:
  Replayer(const Policy& policy, Rulings& rulings)
      : rulings_(rulings), sums_accounts_(policy.uses(Key::SumOver)) {
    for (const Rule& rule : policy.rules) {
      for (const KeyRow& row : key_table()) {
        if (!rule.sets(row.id) || row.stage == RuleStage::Line) continue;
        positions_[{&rule, row.id}] = effect_.keys.size();
        effect_.keys.push_back({.rule = &rule, .key = row.id});
      }
    }
  }

  // The records are those of one submission, sorted by component.
  void submit(Entries records) {
    const Entry& first = records[0];
    const std::uint32_t uid = first.request->uid();
    queue_.advance_to(first.submitted);
    Marks marks;
    std::vector<std::pair<Entries, std::shared_ptr<const Ruling>>> components;
    QueueSums with_components;
    if (first.is_component) with_components.by_account = queue_.sums().by_account;
    if (first.is_component && queue_.sums().by_user.contains(uid))
      with_components.by_user[uid] = queue_.sums().by_user.at(uid);
    EarlierComponents earlier;
    bool never_starts = false;
    bool is_refused_at_once = false;
    while (!records.empty() && marks.refused.empty() && !is_refused_at_once) {
      const Entries own = records.first(static_cast<std::size_t>(
          std::ranges::find_if(
              records, [&](const Entry& job) { return job.component != records[0].component; }) -
          records.begin()));
      records = records.subspan(own.size());
      Count tasks = 0;
      for (const Entry& job : own) tasks += job.tasks;
      const Count later = records.empty() ? 0 : records.back().component - own[0].component;
      const auto ruling =
          first.is_component
              ? rulings_.of_component(*own[0].request, first.submitted, with_components, earlier,
                                      later)
              : rulings_.of_job(*own[0].request, first.submitted, tasks, queue_.sums());
      const bool is_refused = ruling->never_starts && own[0].started == 0;
      if (first.is_component && !is_refused) {
        with_components.by_user[uid].push_back(ruling->usage);
        with_components.by_account[ruling->usage.account].push_back(ruling->usage);
      }
      never_starts |= is_refused;
      is_refused_at_once = is_refused && !ruling->can_wait;
      mark(marks, own, *ruling);
      components.emplace_back(own, ruling);
    }
    charge_rates(marks, first, *components[0].second, never_starts);
    if (first.selected) count(marks, first);
    if (!marks.refused.empty() || never_starts) return;
    for (const auto& [own, ruling] : components) {
      for (const Entry& job : ruling->sums.empty() && !sums_accounts_ ? Entries() : own)
        queue_.add(job, *ruling, sums_accounts_);
    }
  }

  DraftEffect finish() {
    for (KeyEffect& key : effect_.keys) {
      if (key.in_force == 0) key.shadowed_by = rulings_.line_that_shadows({key.rule, key.key});
    }
    return std::move(effect_);
  }

 private:
  // The lines and keys that have something to say about one submission.
  struct Marks {
    std::set<LineKey> in_force, refused, changed, refused_or_changed, not_judged;
    bool complete = true;
  };

  static void mark(Marks& marks, Entries records, const Ruling& ruling) {
    marks.in_force.insert(ruling.in_force.begin(), ruling.in_force.end());
    marks.refused.insert(ruling.refused_by.begin(), ruling.refused_by.end());
    marks.refused_or_changed.insert(ruling.over_time.begin(), ruling.over_time.end());
    // Without all the options, the ruling is on the smallest request that fits the record, so only
    // its refusal is certain.
    const RecordedRequest& request = *records[0].request;
    marks.complete &= request.is_complete();
    if (request.is_complete())
      marks.changed.insert(ruling.changed_by.begin(), ruling.changed_by.end());
    for (const LineKey& line :
         request.knows_defaults() ? std::span<const LineKey>() : ruling.in_force) {
      const RuleStage stage = row_of(line.second).stage;
      if (line.first->setting(line.second).is_default()) continue;
      if (line.second == Key::Require) marks.not_judged.insert(line);
      if (request.is_complete() ||
          (stage != RuleStage::Allocation && stage != RuleStage::Shape && stage != RuleStage::Sum))
        continue;
      std::optional<bool> broke;
      for (const Entry& job : records) broke = std::max(broke, ran_in_breach(line, job, ruling));
      if (!broke) marks.not_judged.insert(line);
      if (broke.value_or(false)) marks.refused_or_changed.insert(line);
    }
  }

  // The gate looks at the rate first, and gives the token back if it then refuses the job.
  void charge_rates(Marks& marks, const Entry& job, const Ruling& ruling, bool never_starts) {
    std::vector<Rate> rates;
    for (const Rule* rule : ruling.rates) rates.push_back(rule->setting(Key::SubmitRate).rate());
    if (rates.empty()) return;
    const std::uint32_t uid = job.request->uid();
    if (const auto wait = rates_.take(uid, rates, Instant(std::chrono::seconds(job.submitted)))) {
      marks.refused = {{ruling.rates[wait->rate], Key::SubmitRate}};
    } else if (!marks.refused.empty() || never_starts) {
      rates_.give_back(uid, rates);
    }
  }

  void count(const Marks& marks, const Entry& job) {
    const auto add_to = [&](const std::set<LineKey>& lines, Count KeyEffect::*counter,
                            Count& total) {
      total += lines.empty() ? 0 : 1;
      for (const LineKey& line : lines) {
        KeyEffect& key = effect_.keys[positions_.at(line)];
        ++(key.*counter);
        key.users.insert(job.request->uid());
        if (key.examples.size() < kExamples) key.examples.push_back(job.id);
      }
    };
    ++effect_.jobs;
    effect_.incomplete += marks.complete ? 0 : 1;
    for (const LineKey& line : marks.in_force) ++effect_.keys[positions_.at(line)].in_force;
    if (!marks.refused.empty()) return add_to(marks.refused, &KeyEffect::refused, effect_.refused);
    add_to(marks.changed, &KeyEffect::changed, effect_.changed);
    add_to(marks.refused_or_changed, &KeyEffect::refused_or_changed, effect_.refused_or_changed);
    for (const LineKey& line : marks.not_judged) ++effect_.keys[positions_.at(line)].not_judged;
  }

  Rulings& rulings_;
  bool sums_accounts_;
  DraftEffect effect_;
  std::map<LineKey, std::size_t> positions_;
  ReplayedQueue queue_;
  SubmitRates rates_;
};

}  // namespace

bool KeyEffect::is_judged() const {
  return key != Key::Mode && key != Key::Exempt && row_of(key).stage != RuleStage::Step;
}

void DraftReplay::add(const JobRecord& job) {
  entries_.push_back({.request = &*requests_.emplace(job).first,
                      .submitted = job.submitted,
                      .started = job.started,
                      .ended = job.ended,
                      .id = job.id,
                      .own_id = job.own_id,
                      .tasks = static_cast<std::uint32_t>(job.tasks),
                      .allocated_nodes = static_cast<std::uint32_t>(job.allocated_nodes),
                      .allocated_cpus = static_cast<std::uint32_t>(job.allocated_cpus),
                      .allocated_gpus = static_cast<std::uint32_t>(job.allocated_gpus),
                      .allocated_memory = static_cast<std::uint32_t>(job.allocated_memory),
                      .component = static_cast<std::uint16_t>(job.component.value_or(0)),
                      .is_component = job.component.has_value(),
                      .selected = job.selected});
}

// A job that was requeued has a record for each run, but is in the queue only once.
void DraftReplay::join_runs() {
  std::ranges::sort(entries_, {},
                    [](const Entry& job) { return std::tuple(job.id, job.own_id, job.submitted); });
  std::size_t kept = 0;
  for (const Entry& job : entries_) {
    Entry* const before = kept > 0 ? &entries_[kept - 1] : nullptr;
    if (before != nullptr && job.own_id != 0 && job.own_id == before->own_id &&
        job.id == before->id && before->started != 0 &&
        job.request->uid() == before->request->uid()) {
      before->ended = job.ended;
    } else {
      entries_[kept++] = job;
    }
  }
  entries_.resize(kept);
}

DraftEffect DraftReplay::run(
    const Policy& policy, const Views& views,
    const std::function<std::vector<std::uint32_t>(std::uint32_t)>& groups_of,
    const std::function<void(Count, Count)>& progress) {
  join_runs();
  // A task that was requeued has a later time of submission, and so has a later component at times.
  std::ranges::sort(entries_, {},
                    [](const Entry& job) { return std::pair(job.id, job.submitted); });
  for (std::size_t i = 1; i < entries_.size(); ++i) {
    const Entry& before = entries_[i - 1];
    if (entries_[i].id == before.id && entries_[i].request->uid() == before.request->uid())
      entries_[i].submitted = before.submitted;
  }
  std::ranges::sort(entries_, {}, [](const Entry& job) {
    return std::tuple(job.submitted, job.id, job.component, !job.request->is_complete());
  });

  Rulings rulings(policy, views, groups_of);
  Replayer replayer(policy, rulings);
  for (auto first = entries_.begin(); first != entries_.end();) {
    const auto end = std::find_if(first, entries_.end(), [&](const Entry& job) {
      return job.id != first->id || job.submitted != first->submitted;
    });
    replayer.submit({first, end});
    progress(static_cast<Count>(end - entries_.begin()), entries_.size());
    first = end;
  }
  return replayer.finish();
}

}  // namespace sgate
