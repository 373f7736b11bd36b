#include "core/gate/submit_rate.hpp"

#include "check.hpp"

using namespace sgate;

TEST(each_user_has_a_bucket_and_the_wait_is_rounded_up) {
  const Instant now = Instant() + std::chrono::hours(1);
  const std::vector<Rate> rate{{1, 10}};
  SubmitRates rates;
  assert_false(rates.wait(7, rate, now).has_value());
  assert_false(rates.take(7, rate, now).has_value());
  assert_false(rates.take(8, rate, now).has_value());
  assert_int_equal(rates.take(7, rate, now + std::chrono::milliseconds(500)).value().seconds, 10);
  assert_int_equal(rates.wait(7, rate, now + std::chrono::seconds(4)).value().seconds, 6);
  rates.give_back(7, rate);
  assert_false(rates.take(7, rate, now).has_value());
}

TEST(several_rates_are_taken_all_or_not_at_all) {
  const Instant now = Instant() + std::chrono::hours(1);
  const Rate slow{1, 600};
  const Rate fast{2, 10};
  SubmitRates rates;
  assert_false(rates.take(7, {fast, slow}, now).has_value());
  assert_int_equal(rates.take(7, {fast, slow}, now).value().rate, 1);
  assert_false(rates.take(7, {fast}, now).has_value());
  assert_true(rates.take(7, {fast}, now).has_value());
}

TEST(refusals_are_summed_up_every_ten_seconds_with_the_worst_user_first) {
  const Instant now = Instant() + std::chrono::hours(1);
  SubmitRates rates;
  for (const std::uint32_t uid : {8U, 8U, 7U, 7U, 7U, 9U}) rates.take(uid, {{1, 600}}, now);
  assert_text(rates.summary(now), "over SubmitRate: uid=7 count=2, uid=8 count=1");
  rates.take(9, {{1, 600}}, now);
  assert_text(rates.summary(now + std::chrono::seconds(9)), "");
  assert_text(rates.summary(now + std::chrono::seconds(10)), "over SubmitRate: uid=9 count=1");
  assert_text(rates.summary(now + std::chrono::seconds(20)), "");
}
