#include "core/gate/queued_sums.hpp"

namespace sgate {
namespace {

// Each rule is matched against each place, so further places are summed as one.
constexpr std::size_t kMostPlaces = 512;
// No job counts more than this, so that a sum never saturates and can be subtracted from.
constexpr SizeCounts kLargestSize = SizeCounts::each(Count{1} << 36U);

}  // namespace

void QueuedSums::add(std::uint32_t job) {
  if (!positions_.contains(job)) unread_.push_back(job);
}

void QueuedSums::forget_a_few(bool (*exists)(std::uint32_t job)) {
  for (int i = 0; i < 2 && !unread_.empty(); ++i) {
    next_unread_ = modulo(next_unread_ + 1, unread_.size());
    if (positions_.contains(unread_[next_unread_]) || exists(unread_[next_unread_])) continue;
    unread_[next_unread_] = unread_.back();
    unread_.pop_back();
  }
}

void QueuedSums::forget_unread() {
  std::erase_if(unread_, [&](std::uint32_t job) { return !positions_.contains(job); });
}

void QueuedSums::note_update(std::uint32_t job) {
  const auto known = positions_.find(job);
  if (known == positions_.end() || !entries_[known->second].state) return;
  entries_[known->second].state.reset();
  unread_.push_back(job);
}

void QueuedSums::uncount(Entry& entry) {
  if (!entry.place) return;
  Sum& sum = (*entry.place)->second;
  sum = {sum.size.less(entry.size), sum.if_enforced.less(entry.if_enforced), sum.jobs - 1};
  if (sum.jobs == 0) sums_.erase(*entry.place);
  entry.place.reset();
}

bool QueuedSums::look_at(std::size_t position, JobRecords& records, Count generation) {
  Entry& entry = entries_[position];
  const auto state = records.state_of(entry.job);
  if (!state) {
    uncount(entry);
    const std::uint32_t gone = entry.job;
    entry = entries_.back();
    positions_[entry.job] = position;
    positions_.erase(gone);
    entries_.pop_back();
    return false;
  }
  if (state == entry.state && (entry.generation == generation || !records.can_be_exact()))
    return true;

  auto [usage, exact] = records.read(entry.job);
  uncount(entry);
  entry = {.job = entry.job,
           .state = state,
           .generation = exact ? generation : 0,
           .size = usage.size.at_most(kLargestSize),
           .if_enforced = usage.if_enforced.at_most(kLargestSize)};
  if (entry.size == SizeCounts()) return true;
  entry.place = sums_.try_emplace(usage.place()).first;
  Sum& sum = (*entry.place)->second;
  sum.size += entry.size;
  sum.if_enforced += entry.if_enforced;
  ++sum.jobs;
  return true;
}

bool QueuedSums::refresh(JobRecords& records, Count generation, std::size_t most) {
  if (entries_.empty()) positions_.reserve(unread_.size());
  for (; !unread_.empty(); unread_.pop_back()) {
    const auto [known, is_new] = positions_.try_emplace(unread_.back(), entries_.size());
    if (is_new) entries_.push_back({.job = unread_.back()});
    look_at(known->second, records, generation);
  }
  bool exact = entries_.size() <= most;
  if (exact) next_entry_ = 0;
  for (std::size_t left = std::min(most, entries_.size()); left > 0; --left) {
    if (next_entry_ >= entries_.size()) next_entry_ = 0;
    if (!look_at(next_entry_, records, generation)) continue;
    exact &= entries_[next_entry_++].generation == generation;
  }
  return exact;
}

std::vector<QueuedUsage> QueuedSums::sums(std::optional<std::uint32_t> without_job) const {
  const auto known = without_job ? positions_.find(*without_job) : positions_.end();
  const Entry* const left_out = known != positions_.end() ? &entries_[known->second] : nullptr;
  std::vector<QueuedUsage> all;
  for (const auto& [place, whole] : sums_) {
    Sum sum = whole;
    if (left_out != nullptr && left_out->place && &(*left_out->place)->second == &whole)
      sum = {sum.size.less(left_out->size), sum.if_enforced.less(left_out->if_enforced)};
    if (all.size() < kMostPlaces) {
      const auto& [account, partitions, qos, reservations, interactive, from_crontab] = place;
      all.push_back({account, partitions, qos, sum.size, sum.if_enforced, from_crontab,
                     reservations, interactive});
      continue;
    }
    all.back().size += sum.size;
    all.back().if_enforced += sum.if_enforced;
    all.back().from_crontab = false;
    all.back().anywhere = true;
  }
  return all;
}

}  // namespace sgate
