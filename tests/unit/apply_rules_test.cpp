#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(caps_per_job_hold_for_each_array_task_and_count_physical_cores) {
  Site site({PlainView::kind(2, 8, 2)});
  site.rules("MaxNodes=2 MaxCores=20");
  assert_text(site.ruling("-N2 -n40 --array=1-50"), "ok");
  assert_text(site.ruling("-N3"), "never: SgateMaxNodes 3/2");
  assert_text(site.ruling("-n41"), "never: SgateMaxCores 21/20");
  assert_text(site.ruling("-N2 --exclusive"), "never: SgateMaxCores 32/20");
}

TEST(a_cap_per_job_covers_all_components) {
  Site site;
  site.rules("MaxNodes=4");
  assert_true(site.submit_components({"-N2", "-N2"}).verdict == Verdict::Ok);
  assert_contains(unwrapped(site.submit_components({"-N2", "-N3"}).message),
                  "its components need 5 nodes together (2 + 3), and the limit is 4 the limit is "
                  "MaxNodes of the site rule at r.conf:1");
}

TEST(over_a_sum_is_retry_unless_the_job_alone_is_too_large) {
  Site site;
  site.rules("MaxSubmitNodes=6 MaxSubmitCores=50");
  site.queue.jobs = {{.id = 1, .uid = kAda, .size = {4, 40}},
                     {.id = 2, .uid = 8, .size = {8, 128}}};
  assert_text(site.ruling("-N2 -n10"), "ok");
  assert_text(site.ruling("-N3"), "retry: SgateMaxSubmitNodes 3/6");
  assert_text(site.ruling("-N1 -n11"), "retry: SgateMaxSubmitCores 11/50");
  assert_text(site.ruling("-N1 --array=1-3"), "retry: SgateMaxSubmitNodes 3/6");
  assert_text(site.ruling("-N7"), "never: SgateMaxSubmitNodes 7/6");
  assert_text(site.ruling("-N1 --array=1-7"), "never: SgateMaxSubmitNodes 7/6");
  assert_true(site.check("-N1-8").request.max_nodes == Count{2});
}

TEST(a_job_loses_the_listed_partitions_whose_rules_it_breaks) {
  Site site;
  site.add_partition("short");
  site.add_partition("wide");
  site.rules("MaxNodes=6\nPartition=short MaxNodes=2");
  assert_text(site.added("-N2 --partition=main,short,wide"), "");
  assert_text(site.added("-N3 --partition=main,short,wide"), "--partition=main,wide");
  assert_text(site.added("-N7 --partition=main,short"), "never: SgateMaxNodes 7/2");
}

TEST(overcommit_no_refuses_more_tasks_than_cpus) {
  Site site;
  assert_text(site.ruling("-N2 -n8 --overcommit"), "ok");
  site.rules("Overcommit=no");
  assert_text(site.ruling("-N2 -n8 --overcommit"), "never: SgateOvercommit 8/2");
  assert_text(site.ruling("-N1 -n16 --overcommit --exclusive"), "ok");
}

TEST(rules_hold_without_accounting_and_where_limits_are_left_to_slurm) {
  Site site;
  site.rules("MaxNodes=2");
  site.accounting = false;
  assert_text(site.ruling("-N3"), "never: SgateMaxNodes 3/2");
  site.federated = true;
  assert_text(site.ruling("-N3"), "never: SgateMaxNodes 3/2");
}

TEST(equal_nodes_bring_a_job_within_a_cap_that_a_half_used_core_would_pass) {
  Site site({PlainView::kind(2, 4, 2)});
  site.rules("MaxCores=7");
  assert_text(site.added("-N2 -n4 -c3"), "");
  site.rules("MaxCores=6");
  assert_contains(site.added("-N2 -n4 -c3"), "--ntasks-per-node=2");
  site.rules("MaxCores=5");
  assert_text(site.added("-N2 -n4 -c3"), "never: SgateMaxCores 6/5");
}

TEST(an_overcommitted_job_with_gres_is_not_held_to_one_node_by_a_cap_with_room) {
  Site site({PlainView::kind(1, 2, 1, 2)}, 8);
  site.rules("MaxSubmitNodes=4");
  assert_int_equal(site.submit("-n4 --gres=gpu:2 --overcommit").enforcing_max_nodes.value(), 4);
}

TEST(a_spread_job_with_tasks_per_gpu_is_counted_a_core_on_each_further_node) {
  Site site({PlainView::kind(2, 8, 1, 4)});
  site.rules("MaxCores=10");
  assert_text(site.added("-n8 --gres=gpu:4 --ntasks-per-gpu=2"), "");
  assert_text(site.added("-n8 --gres=gpu:4 --ntasks-per-gpu=2 --spread-job"), "--nodes=1-3");
}
