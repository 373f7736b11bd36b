#include "core/gate/submit_rate.hpp"

#include <fmt/core.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

// Past this many, further users go unlimited rather than wrongly refused.
constexpr std::size_t kMostBuckets = 65536;
constexpr auto kSummaryInterval = std::chrono::seconds(10);

Count whole_seconds(Duration duration) {
  return static_cast<Count>(std::chrono::ceil<std::chrono::seconds>(duration).count());
}

}  // namespace

std::optional<SubmitRates::Wait> SubmitRates::longest_wait(std::uint32_t uid,
                                                           const std::vector<Rate>& rates,
                                                           Instant now) const {
  Wait longest;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const auto bucket = buckets_.find({uid, rates[i].events, rates[i].seconds});
    const Count seconds =
        bucket != buckets_.end() ? whole_seconds(bucket->second.wait(rates[i], now)) : 0;
    if (seconds > longest.seconds) longest = {i, seconds};
  }
  return longest.seconds > 0 ? std::optional(longest) : std::nullopt;
}

std::optional<SubmitRates::Wait> SubmitRates::take(std::uint32_t uid,
                                                   const std::vector<Rate>& rates, Instant now) {
  const std::lock_guard lock(mutex_);
  if (const auto wait = longest_wait(uid, rates, now)) {
    ++refusals_[uid];
    return wait;
  }
  for (const Rate rate : rates) {
    const Owner owner{uid, rate.events, rate.seconds};
    if (buckets_.size() < kMostBuckets || buckets_.contains(owner)) buckets_[owner].take(rate, now);
  }
  return std::nullopt;
}

std::optional<SubmitRates::Wait> SubmitRates::wait(std::uint32_t uid,
                                                   const std::vector<Rate>& rates, Instant now) {
  const std::lock_guard lock(mutex_);
  return longest_wait(uid, rates, now);
}

void SubmitRates::give_back(std::uint32_t uid, const std::vector<Rate>& rates) {
  const std::lock_guard lock(mutex_);
  for (const Rate rate : rates) {
    const auto bucket = buckets_.find({uid, rate.events, rate.seconds});
    if (bucket != buckets_.end()) bucket->second.give_back(rate);
  }
}

std::string SubmitRates::summary(Instant now) {
  const std::lock_guard lock(mutex_);
  if (now - summarised_at_ < kSummaryInterval) return "";
  summarised_at_ = now;
  std::erase_if(buckets_, [&](const auto& bucket) { return bucket.second.full_at <= now; });
  if (refusals_.empty()) return "";

  std::vector<std::pair<Count, std::uint32_t>> ranked;
  for (const auto& [uid, count] : refusals_) ranked.emplace_back(count, uid);
  refusals_.clear();
  std::sort(ranked.rbegin(), ranked.rend());
  std::vector<std::string> users;
  users.reserve(ranked.size());
  for (const auto& [count, uid] : ranked)
    users.push_back(fmt::format("uid={} count={}", uid, count));
  return "over SubmitRate: " + listed(users, 10);
}

}  // namespace sgate
