#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(partition_limits_hold_up_to_their_value) {
  PlainView view;
  view.main().max_time = MaybeUnlimited(60);
  view.main().min_nodes = 2;
  view.main().max_nodes = MaybeUnlimited(4);
  assert_text(view.verdict("-N2-4 --time=60"), "ok");
  assert_text(view.verdict("-N2 --time=61"), "never: PartitionTimeLimit 61/60");
  assert_text(view.verdict("-N1"), "never: PartitionNodeLimit 1/2");
  assert_text(view.verdict("-N2-5"), "never: PartitionNodeLimit 5/4");
  assert_text(view.verdict("-n65"), "never: PartitionNodeLimit 5/4");
  view.job_qos.partition_time_limit = view.job_qos.partition_min_nodes =
      view.job_qos.partition_max_nodes = true;
  assert_text(view.verdict("-N1 --time=61"), "ok");
  assert_text(view.verdict("-N5"), "ok");
  // With MaxNodes lifted, Slurm goes on to its test of the nodes, and refuses the job there.
  assert_true(view.assess(sbatch("-N5 -n81")).slurm_refuses);
}

TEST(a_job_cannot_outgrow_its_partition) {
  PlainView view({PlainView::kind(2, 8, 1), PlainView::kind(1, 4, 1)});
  view.add_partition("small", {1});
  assert_text(view.verdict("--partition=small -n32"), "ok");
  assert_text(view.verdict("--partition=small -n33"), "never: PartitionConfig 33/32");
  assert_text(view.verdict("--partition=small -N9"), "never: PartitionNodeLimit 9/8");
  assert_true(view.error("--partition=small --nodelist=n0") == ErrorCode::NodeConfiguration);
}

TEST(an_allow_list_overrides_the_deny_list) {
  PlainView view;
  view.main().deny_accounts = {"team"};
  assert_text(view.verdict(""), "never: PartitionConfig");
  view.main().allow_accounts = {"team"};
  assert_text(view.verdict(""), "ok");
  view.main().deny_qos = {"normal"};
  assert_text(view.verdict(""), "never: QOSNotAllowed");
  view.main().allow_qos = {"Normal"};
  assert_text(view.verdict(""), "ok");
}

TEST(newer_releases_let_accounts_inherit_access) {
  PlainView view;
  view.main().allow_accounts = {"top"};
  assert_text(view.verdict(""), "never: PartitionConfig");
  view.facts.behaviour.accounts_inherit_access = true;
  assert_text(view.verdict(""), "ok");
}
