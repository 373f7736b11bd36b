#include "core/util/token_bucket.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_bucket_gives_all_its_tokens_at_once_and_refills_evenly) {
  using std::chrono::seconds;
  const Rate rate{3, 60};
  const Instant start = Instant() + seconds(1000);
  TokenBucket bucket;
  for (int token = 0; token < 3; ++token) {
    assert_true(bucket.wait(rate, start) == seconds(0));
    bucket.take(rate, start);
  }
  assert_true(bucket.wait(rate, start) == seconds(20));
  assert_true(bucket.wait(rate, start + seconds(15)) == seconds(5));
  assert_true(bucket.wait(rate, start + seconds(20)) == seconds(0));
  bucket.give_back(rate);
  assert_true(bucket.wait(rate, start) == seconds(0));
}

TEST(an_idle_bucket_saves_up_no_more_than_its_size) {
  const Rate rate{1, 10};
  const Instant later = Instant() + std::chrono::hours(24);
  TokenBucket bucket;
  bucket.take(rate, later);
  assert_true(bucket.wait(rate, later) == std::chrono::seconds(10));
}
