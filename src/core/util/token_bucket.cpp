#include "core/util/token_bucket.hpp"

namespace sgate {
namespace {

Duration per_token(Rate rate) {
  return Duration(std::chrono::seconds(rate.seconds)) / static_cast<Duration::rep>(rate.events);
}

}  // namespace

Duration TokenBucket::wait(Rate rate, Instant now) const {
  return std::max(full_at - now + per_token(rate) - std::chrono::seconds(rate.seconds),
                  Duration::zero());
}

void TokenBucket::take(Rate rate, Instant now) {
  full_at = std::max(full_at, now) + per_token(rate);
}

void TokenBucket::give_back(Rate rate) { full_at -= per_token(rate); }

}  // namespace sgate
