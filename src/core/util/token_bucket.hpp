// A rate limit of N events in SECONDS, of which all N may come at once.
#pragma once

#include <chrono>

#include "core/util/count.hpp"

namespace sgate {

using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

// Neither figure may be zero.
struct Rate {
  Count events = 1, seconds = 1;

  bool operator==(const Rate&) const = default;
};

// The bucket stores only the instant at which it will be full again, so it needs no timer.
struct TokenBucket {
  Instant full_at{};

  // The time until the next token, or zero if there is one now.
  [[nodiscard]] Duration wait(Rate rate, Instant now) const;
  void take(Rate rate, Instant now);
  void give_back(Rate rate);
};

}  // namespace sgate
