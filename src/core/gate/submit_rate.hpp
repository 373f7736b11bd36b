// The SubmitRate rule: a token bucket for each user and rate.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "core/util/token_bucket.hpp"

namespace sgate {

// Its methods may be called from many threads.
class SubmitRates {
 public:
  // A rate that has no token now.
  struct Wait {
    std::size_t rate = 0;  // its position among the rates that were asked about
    Count seconds = 0;
  };

  // Takes a token for each of the rates, which must differ. If one has none, it takes nothing and
  // returns the longest wait.
  std::optional<Wait> take(std::uint32_t uid, const std::vector<Rate>& rates, Instant now);
  // The same answer, with nothing taken or counted.
  std::optional<Wait> wait(std::uint32_t uid, const std::vector<Rate>& rates, Instant now);
  void give_back(std::uint32_t uid, const std::vector<Rate>& rates);

  // At most every ten seconds, one line for the log about the refusals since the last such line.
  // Otherwise the result is empty. It also forgets the buckets that are full.
  std::string summary(Instant now);

 private:
  using Owner = std::tuple<std::uint32_t, Count, Count>;  // the uid and the rate

  [[nodiscard]] std::optional<Wait> longest_wait(std::uint32_t uid, const std::vector<Rate>& rates,
                                                 Instant now) const;

  std::mutex mutex_;
  std::map<Owner, TokenBucket> buckets_;
  std::map<std::uint32_t, Count> refusals_;
  Instant summarised_at_;
};

}  // namespace sgate
