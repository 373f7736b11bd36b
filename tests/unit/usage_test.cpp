#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_sum_covers_the_jobs_that_its_line_selects) {
  const std::vector<QueuedUsage> jobs{{"team", "gpu", "normal", {1, 10}},
                                      {"team", "main,gpu", "normal,high", {2, 20}},
                                      {"lab", "main", "", {4, 40}}};
  const RuleUser user{.uid = kAda,
                      .queued = [&]() -> const std::vector<QueuedUsage>& { return jobs; }};
  PlainView view({PlainView::kind(2, 8, 1)});
  const auto sum = [&](const std::string& selector) {
    return usage_under(policy_of(selector + " MaxSubmitNodes=9").rules.back(), user, "team",
                       Mode::Enforce, view);
  };
  assert_true(sum("User=ada") == (SizeCounts{7, 70}));
  assert_int_equal(sum("Partition=gpu").nodes, 3);
  assert_int_equal(sum("Account=lab").nodes, 4);
  assert_int_equal(sum("QOS=high").nodes, 2);
  assert_int_equal(sum("Account=lab Partition=gpu").nodes, 0);
  // Without steps to sort them, all the jobs count.
  view.steps = StepBudget(0);
  assert_int_equal(sum("Partition=gpu").nodes, 7);
}
