// SubmitRate and steprate: N in SECONDS, of which all N may come at once.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <tuple>

#include "core/policy/policy.hpp"

namespace sgate {

using Instant = std::chrono::steady_clock::time_point;
using Span = std::chrono::steady_clock::duration;

// A token bucket, kept as the one instant at which it will be full again.
struct Bucket {
  Instant full_at;

  // Until the next token; zero if there is one.
  [[nodiscard]] Span wait(const Setting& rate, Instant now) const;
  void take(const Setting& rate, Instant now);
  void give_back(const Setting& rate);
};

// A bucket for each user and rate, forgotten once it is full.
class SubmitRates {
 public:
  // Zero if a token was taken, else the seconds to wait. Without `charge`, only looks.
  Count take(std::uint32_t uid, const Setting& rate, Instant now, bool charge);
  void give_back(std::uint32_t uid, const Setting& rate);

  // Every few seconds, the refusals since the last call as one line; else nothing.
  std::string summary(Instant now);

 private:
  using Owner = std::tuple<std::uint32_t, Count, Count>;

  std::mutex mutex_;
  std::map<Owner, Bucket> buckets_;
  std::map<std::uint32_t, Count> refusals_;
  Instant summarised_at_;
};

}  // namespace sgate
