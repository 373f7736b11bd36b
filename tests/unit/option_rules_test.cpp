#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(max_time_refuses_a_longer_time_and_replaces_a_longer_default) {
  Site site;
  site.rules("MaxTime=1:00:00");
  assert_text(site.added("--time=61"), "never: SgateMaxTime 61/60");
  assert_text(site.added("--time=600 --time-min=30"), "--time=1:00:00");
  assert_text(site.fixes("--time=61"), "--time=1:00:00");
  assert_true(site.submit("-n1").rewrite.minutes == Count{60});
  assert_true(site.update("--time=5", "--time=61").refusal.has_value());
  site.main().default_time = MaybeUnlimited(30);
  assert_text(site.added("-n1"), "");
}

TEST(max_time_holds_for_a_time_min_above_the_time_where_slurm_takes_one) {
  Site site;
  site.rules("MaxTime=1:00:00");
  assert_true(site.added("--time=10 --time-min=600").starts_with("never: InvalidOption"));
  site.job_qos.partition_time_limit = true;
  assert_true(site.added("--time=10 --time-min=600").starts_with("never: SgateMaxTime 600/60"));
}

TEST(a_time_from_max_wall_is_kept_if_it_is_shorter) {
  Site site;
  site.rules("MaxTime=60");
  site.own.limits = {{.limit = LimitId::MaxWall, .value = 20}};
  assert_text(site.added("-n1"), "");
  site.own.limits[0].value = 90;
  assert_text(site.added("-n1"), "--time=1:00:00");
}

TEST(required_options_are_named_with_their_defaults) {
  Site site;
  site.main().default_time = MaybeUnlimited(30);
  site.rules("Require=time,Account,nodes,partition Message=\"see the guide\"");
  assert_contains(site.sentences("-N1 --partition=main"),
                  "it must give --time, --account that is Require of the site rule at "
                  "r.conf:1\nsgate: the site says: see the guide\n");
  assert_text(site.fixes("-n20"), "--time=30:00 --partition=main --account=team --nodes=2");
  site.rules("Require=mem\nAccount=team Require=none");
  assert_text(site.added("-n1"), "");
}

TEST(a_node_count_that_sbatch_derives_does_not_meet_require) {
  Request request = sbatch("-n8 --ntasks-per-node=4");
  request.min_nodes = 2;
  assert_true((request.omitted() & bit_of(Required::Nodes)) != 0);
  request.max_nodes = 2;
  assert_true((request.omitted() & bit_of(Required::Nodes)) == 0);
}
