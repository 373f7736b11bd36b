#include "core/gate/submit_rate.hpp"

#include <fmt/core.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

// Past this many, further users go unlimited rather than wrongly refused.
constexpr std::size_t kMostBuckets = 65536;
constexpr auto kSummaryInterval = std::chrono::seconds(10);

Span per_token(const Setting& rate) {
  return Span(std::chrono::seconds(rate.seconds)) / static_cast<Span::rep>(rate.cap.value());
}

}  // namespace

Span Bucket::wait(const Setting& rate, Instant now) const {
  return std::max(full_at - now + per_token(rate) - std::chrono::seconds(rate.seconds),
                  Span::zero());
}

void Bucket::take(const Setting& rate, Instant now) {
  full_at = std::max(full_at, now) + per_token(rate);
}

void Bucket::give_back(const Setting& rate) { full_at -= per_token(rate); }

Count SubmitRates::take(std::uint32_t uid, const Setting& rate, Instant now, bool charge) {
  const std::lock_guard lock(mutex_);
  const Owner owner{uid, rate.cap.value(), rate.seconds};
  if (buckets_.size() >= kMostBuckets && buckets_.count(owner) == 0) return 0;
  Bucket& bucket = buckets_[owner];
  const auto seconds =
      static_cast<Count>(std::chrono::ceil<std::chrono::seconds>(bucket.wait(rate, now)).count());
  if (charge && seconds == 0) bucket.take(rate, now);
  if (charge && seconds > 0) ++refusals_[uid];
  return seconds;
}

void SubmitRates::give_back(std::uint32_t uid, const Setting& rate) {
  const std::lock_guard lock(mutex_);
  const auto bucket = buckets_.find({uid, rate.cap.value(), rate.seconds});
  if (bucket != buckets_.end()) bucket->second.give_back(rate);
}

std::string SubmitRates::summary(Instant now) {
  const std::lock_guard lock(mutex_);
  if (now - summarised_at_ < kSummaryInterval) return "";
  summarised_at_ = now;
  for (auto bucket = buckets_.begin(); bucket != buckets_.end();)
    bucket = bucket->second.full_at <= now ? buckets_.erase(bucket) : std::next(bucket);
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
