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

Count SubmitRates::take(std::uint32_t uid, Rate rate, Instant now) {
  const std::lock_guard lock(mutex_);
  const Owner owner{uid, rate.events, rate.seconds};
  if (buckets_.size() >= kMostBuckets && !buckets_.contains(owner)) return 0;
  TokenBucket& bucket = buckets_[owner];
  const Count seconds = whole_seconds(bucket.wait(rate, now));
  if (seconds == 0) {
    bucket.take(rate, now);
  } else {
    ++refusals_[uid];
  }
  return seconds;
}

Count SubmitRates::wait(std::uint32_t uid, Rate rate, Instant now) {
  const std::lock_guard lock(mutex_);
  const auto bucket = buckets_.find({uid, rate.events, rate.seconds});
  return bucket != buckets_.end() ? whole_seconds(bucket->second.wait(rate, now)) : 0;
}

void SubmitRates::give_back(std::uint32_t uid, Rate rate) {
  const std::lock_guard lock(mutex_);
  const auto bucket = buckets_.find({uid, rate.events, rate.seconds});
  if (bucket != buckets_.end()) bucket->second.give_back(rate);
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
