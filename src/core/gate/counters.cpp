#include "core/gate/counters.hpp"

#include <map>
#include <memory>

namespace sgate {

LabelledCounts::~LabelledCounts() {
  for (const auto& entry : entries_) delete entry.load();
}

// An open hash table whose entries are never moved or removed.
void LabelledCounts::count(Labels labels) {
  constexpr std::size_t kPlacesToTry = 32;
  const std::size_t hash = std::hash<std::string>()(labels[0] + labels[1] + labels[2]);
  for (std::size_t step = 0; step < kPlacesToTry; ++step) {
    std::atomic<Entry*>& place = entries_.at(modulo(hash + step, entries_.size()));
    Entry* entry = place.load();
    if (entry == nullptr) {
      auto fresh = std::make_unique<Entry>();
      fresh->labels = labels;
      if (place.compare_exchange_strong(entry, fresh.get())) entry = fresh.release();
    }
    if (entry->labels != labels) continue;
    ++entry->count;
    return;
  }
  ++others_;
}

Json LabelledCounts::to_json(const std::array<const char*, 3>& names) const {
  std::map<Labels, Count> sorted;
  for (const auto& place : entries_) {
    if (const Entry* const entry = place.load()) sorted[entry->labels] = entry->count;
  }
  if (others_ > 0) sorted[{"other", "other", "other"}] = others_;
  Json list = Json::array();
  for (const auto& [labels, count] : sorted)
    list.push_back(
        {{names[0], labels[0]}, {names[1], labels[1]}, {names[2], labels[2]}, {"count", count}});
  return list;
}

void Counters::count(Call call, std::string_view verdict, const Action& action) {
  ++calls_.at(static_cast<std::size_t>(call));
  if (call == Call::Test || call == Call::Probe) return;
  if (action.rewrites) ++rewrites_;
  if (action.would_rewrite) ++trial_rewrites_;
  if (action.name.empty()) {
    ++accepted_;
    return;
  }
  verdicts_.count({std::string(action.name), std::string(verdict), action.reason});
  for (const auto& [key, place] : action.rules)
    rules_.count({std::string(action.name), key, place});
}

void Counters::count_out_of_steps(const StepBudget& steps) {
  for (std::size_t work = 0; work < out_of_steps_.size(); ++work)
    out_of_steps_.at(work) += steps.stopped(static_cast<Work>(work)) ? 1 : 0;
}

void Counters::count_time(Duration in_hook) {
  const auto nanoseconds = static_cast<Count>(std::chrono::nanoseconds(in_hook).count());
  nanoseconds_ += nanoseconds;
  ++times_.at(static_cast<std::size_t>(
      std::ranges::lower_bound(kMicroseconds, divide_up(nanoseconds, 1000)) -
      kMicroseconds.begin()));
}

Json Counters::to_json() const {
  const auto by_name = [](const auto& counts, const std::array<const char*, 4>& names) {
    Json object;
    for (std::size_t i = 0; i < names.size(); ++i) object[names.at(i)] = counts.at(i).load();
    return object;
  };
  Json verdicts = verdicts_.to_json({"action", "verdict", "reason"});
  verdicts.insert(verdicts.begin(), Json{{"action", "accepted"},
                                         {"verdict", "ok"},
                                         {"reason", "None"},
                                         {"count", accepted_.load()}});
  Json buckets = Json::array();
  Count calls = 0;
  for (std::size_t i = 0; i < times_.size(); ++i) {
    calls += times_.at(i);
    buckets.push_back(
        {{"up_to",
          i < kMicroseconds.size() ? Json(static_cast<double>(kMicroseconds.at(i)) / 1e6) : Json()},
         {"count", calls}});
  }
  return {
      {"calls", by_name(calls_, {"submission", "test", "probe", "update"})},
      {"verdicts", verdicts},
      {"rules", rules_.to_json({"action", "key", "place"})},
      {"rewrites", {{"rewrote", rewrites_.load()}, {"would_rewrite", trial_rewrites_.load()}}},
      {"faults", faults_.load()},
      {"out_of_steps", by_name(out_of_steps_, {"verdict", "rules", "advice", "listing"})},
      {"hook_seconds",
       {{"count", calls}, {"sum", static_cast<double>(nanoseconds_) / 1e9}, {"buckets", buckets}}}};
}

}  // namespace sgate
