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

// What each user's jobs add up to at the present moment of the replay.
class ReplayedQueue {
 public:
  void advance_to(Time now) {
    for (; !changes_.empty() && changes_.top().at <= now; changes_.pop()) apply(changes_.top());
  }

  const std::vector<QueuedUsage>& usage(std::uint32_t uid) { return usage_[uid]; }

  void add(const Entry& job, const Ruling& ruling) {
    std::vector<QueuedUsage>& places = usage_[job.request->uid()];
    const auto place = static_cast<std::size_t>(
        std::ranges::find_if(places,
                             [&](const QueuedUsage& usage) {
                               return usage.account == ruling.usage.account &&
                                      usage.partitions == ruling.usage.partitions &&
                                      usage.qos == ruling.usage.qos;
                             }) -
        places.begin());
    if (place == places.size())
      places.push_back({ruling.usage.account, ruling.usage.partitions, ruling.usage.qos, {}});
    const NodesAndCores pending = ruling.usage.size.times(job.tasks);
    const NodesAndCores running =
        job.started != 0
            ? ruling.allocation_of(job.allocated_nodes, job.allocated_cpus).at_most(pending)
            : pending;
    apply({0, &places, place, pending, {}});
    if (job.started != 0) changes_.push({job.started, &places, place, {}, pending.less(running)});
    if (job.ended != 0) changes_.push({job.ended, &places, place, {}, running});
  }

 private:
  struct Change {
    Time at;
    std::vector<QueuedUsage>* places;
    std::size_t place;
    NodesAndCores more, less;

    bool operator<(const Change& other) const { return at > other.at; }
  };

  static void apply(const Change& change) {
    QueuedUsage& usage = change.places->at(change.place);
    usage.size += change.more;
    usage.if_enforced = usage.size = usage.size.less(change.less);
  }

  std::map<std::uint32_t, std::vector<QueuedUsage>> usage_;
  std::priority_queue<Change> changes_;
};

class Replayer {
 public:
  Replayer(const Policy& policy, Rulings& rulings) : rulings_(rulings) {
    for (const Rule& rule : policy.rules) {
      for (const KeyRow& row : key_table()) {
        if (!rule.sets(row.id)) continue;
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
    std::vector<QueuedUsage> with_components;
    if (first.is_component) with_components = queue_.usage(uid);
    NodesAndCores earlier;
    bool never_starts = false;
    while (!records.empty() && marks.refused.empty() && !never_starts) {
      const Entries own = records.first(static_cast<std::size_t>(
          std::ranges::find_if(
              records, [&](const Entry& job) { return job.component != records[0].component; }) -
          records.begin()));
      records = records.subspan(own.size());
      Count tasks = 0;
      for (const Entry& job : own) tasks += job.tasks;
      const auto ruling = first.is_component
                              ? rulings_.of_component(*own[0].request, with_components, earlier)
                              : rulings_.of_job(*own[0].request, tasks, queue_.usage(uid));
      if (first.is_component) with_components.push_back(ruling->usage);
      earlier += ruling->usage.size;
      never_starts |= ruling->never_starts && own[0].started == 0;
      mark(marks, own, *ruling);
      components.emplace_back(own, ruling);
    }
    charge_rates(marks, first, *components[0].second, never_starts);
    if (first.selected) count(marks, first);
    if (!marks.refused.empty() || never_starts) return;
    for (const auto& [own, ruling] : components) {
      for (const Entry& job : ruling->sums.empty() ? Entries() : own) queue_.add(job, *ruling);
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
    if (records[0].request->is_complete())
      return marks.changed.insert(ruling.changed_by.begin(), ruling.changed_by.end());

    // The ruling is on the smallest request that fits the record, so only its refusal is certain.
    marks.complete = false;
    NodesAndCores most;
    for (const Entry& job : records)
      most = most.at_least(ruling.allocation_of(job.allocated_nodes, job.allocated_cpus));
    for (const LineKey& line : ruling.in_force) {
      const KeyRow& row = row_of(line.second);
      const Setting setting = line.first->setting(row.id);
      if (setting.is_default() ||
          (row.stage != RuleStage::Allocation && row.stage != RuleStage::Sum))
        continue;
      if (row.stage == RuleStage::Sum || row.syntax != Syntax::Cap || most.nodes == 0) {
        marks.not_judged.insert(line);
      } else if (!setting.cap.allows(most.of(row.resource))) {
        marks.refused_or_changed.insert(line);
      }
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
  DraftEffect effect_;
  std::map<LineKey, std::size_t> positions_;
  ReplayedQueue queue_;
  SubmitRates rates_;
};

}  // namespace

bool KeyEffect::is_judged() const {
  return key != Key::Mode && row_of(key).stage != RuleStage::Step;
}

void DraftReplay::add(const JobRecord& job) {
  entries_.push_back({.request = &*requests_.emplace(job).first,
                      .submitted = job.submitted,
                      .started = job.started,
                      .ended = job.ended,
                      .id = job.id,
                      .tasks = static_cast<std::uint32_t>(job.tasks),
                      .allocated_nodes = static_cast<std::uint32_t>(job.allocated_nodes),
                      .allocated_cpus = static_cast<std::uint32_t>(job.allocated_cpus),
                      .component = static_cast<std::uint16_t>(job.component.value_or(0)),
                      .is_component = job.component.has_value(),
                      .selected = job.selected});
}

DraftEffect DraftReplay::run(
    const Policy& policy, const Views& views,
    const std::function<std::vector<std::uint32_t>(std::uint32_t)>& groups_of,
    const std::function<void(Count, Count)>& progress) {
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
