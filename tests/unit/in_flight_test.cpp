#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_key_is_held_until_its_job_shows_in_the_queue) {
  Site site;
  assert_true(site.submit_once("key").once_hashes == std::vector<std::string>{"key"});
  const Answer racing = site.submit_once("key");
  assert_true(racing.verdict == Verdict::Retry && racing.refusal == ErrorCode::TryAgain);
  assert_text(racing.message, "sgate: a submission with the same key is under way");
  assert_true(site.submit_once("other").verdict == Verdict::Ok);
  site.queue.jobs = {{.id = 42, .uid = kAda, .mark = "key", .seen = FakeQueue::Seen::AfterCatchUp}};
  assert_true(site.submit_once("key").verdict == Verdict::Duplicate);
}

TEST(a_key_is_free_again_if_its_rpc_made_no_job) {
  Site site;
  site.submit_once("key");
  site.end_rpc();
  assert_true(site.submit_once("key").verdict == Verdict::Ok);
  assert_true(
      site.submit({.request = sbatch(""), .once_hashes = {"key"}, .is_only_rpc = true}).verdict ==
      Verdict::Ok);
}

TEST(a_job_whose_rpc_is_over_is_still_a_duplicate) {
  Site site;
  site.submit_once("key");
  site.end_rpc();
  site.queue.jobs = {{.id = 42, .uid = kAda, .mark = "key", .seen = FakeQueue::Seen::AfterCatchUp}};
  assert_true(site.submit_once("key").verdict == Verdict::Duplicate);
}

TEST(an_rpc_whose_end_is_not_seen_is_over_after_a_minute) {
  Site site;
  site.submit_once("key");
  site.let_pass(59);
  assert_true(site.submit_once("key").verdict == Verdict::Retry);
  site.let_pass(2);
  assert_true(site.submit_once("key").verdict == Verdict::Ok);
}

TEST(a_job_counts_once_towards_a_sum_in_flight_or_queued) {
  Site site;
  site.rules("MaxSubmitNodes=4");
  const std::string tag = site.submit("-N3").usage_tag;
  assert_contains(site.message("-N2"), "with 3 taken");
  site.queue.jobs = {
      {.id = 42, .uid = kAda, .mark = tag, .size = {3, 3}, .seen = FakeQueue::Seen::AfterCatchUp}};
  assert_contains(site.message("-N2"), "with 3 taken");
  site.queue.jobs.clear();
  assert_true(site.submit("-N4").verdict == Verdict::Ok);
  site.end_rpc();
  assert_true(site.submit("-N4").verdict == Verdict::Ok);
}
