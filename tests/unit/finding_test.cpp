#include "core/model/finding.hpp"

#include "check.hpp"

using namespace sgate;

TEST(one_finding_is_kept_for_each_limit_and_it_is_the_worst) {
  Finding full = never(Cause::PartitionMaxNodes, "a", "node", 4, 3);
  full.verdict = Verdict::Waits;
  Findings findings{full};
  add_finding(findings, never(Cause::PartitionMaxNodes, "a", "node", 4, 5));
  add_finding(findings, never(Cause::PartitionMaxNodes, "a", "node", 4, 6));
  assert_int_equal(findings.size(), 1);
  assert_int_equal(findings[0].requested, 5);
  add_finding(findings, never(Cause::PartitionMaxNodes, "b", "node", 4, 6));
  assert_int_equal(findings.size(), 2);
  assert_true(worst(findings) == Verdict::Never);
  assert_true(worst({}) == Verdict::Ok);
}

TEST(a_minimum_is_missed_further_by_a_smaller_job) {
  assert_true(never(Cause::PartitionMinNodes, "a", "node", 8, 1).excess() >
              never(Cause::PartitionMinNodes, "a", "node", 8, 7).excess());
}
