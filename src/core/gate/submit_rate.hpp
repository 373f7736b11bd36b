// The SubmitRate rule: a token bucket for each user and rate.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "core/util/token_bucket.hpp"

namespace sgate {

// Its methods may be called from many threads.
class SubmitRates {
 public:
  // Takes a token and returns 0, or returns the seconds until there is one.
  Count take(std::uint32_t uid, Rate rate, Instant now);
  // The same answer, with nothing taken or counted.
  Count wait(std::uint32_t uid, Rate rate, Instant now);
  void give_back(std::uint32_t uid, Rate rate);

  // At most every ten seconds, one line for the log about the refusals since the last such line.
  // Otherwise the result is empty. It also forgets the buckets that are full.
  std::string summary(Instant now);

 private:
  using Owner = std::tuple<std::uint32_t, Count, Count>;  // the uid and the rate

  std::mutex mutex_;
  std::map<Owner, TokenBucket> buckets_;
  std::map<std::uint32_t, Count> refusals_;
  Instant summarised_at_;
};

}  // namespace sgate
