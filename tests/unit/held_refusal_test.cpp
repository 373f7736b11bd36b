#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_refusal_waits_for_the_last_component) {
  Site site;
  site.main().max_time = MaybeUnlimited(60);
  const Answer first = site.submit_components({"--time=90"}, "sbatch : ");
  assert_false(first.refusal.has_value());
  assert_true(first.message.starts_with("sgate: this job can never start"));
  assert_text(first.log, "");

  const Answer last = site.submit_components({"--time=90", "-n1"}, "sbatch : ");
  assert_true(last.refusal == ErrorCode::InvalidTime);
  assert_text(last.message, "PartitionTimeLimit");
  assert_contains(last.log, "reason=PartitionTimeLimit");
  assert_lacks(last.log, "by=slurm");

  const Answer left = site.submit_components({"--time=90", "-c99"}, "sbatch : ");
  assert_false(left.refusal.has_value());
  assert_contains(left.log, "by=slurm");
}

TEST(a_component_that_may_lack_nodes_decides_the_words_of_the_refusal) {
  Site site;
  site.main().max_time = MaybeUnlimited(60);
  const std::string_view unusual = "-N2 --constraint=k0*2 --time=30";
  for (const Answer& last : {site.submit_components({"--time=90", unusual}, "sbatch : "),
                             site.submit_components({unusual, "--time=90"}, "sbatch : ")}) {
    assert_true(last.refusal == ErrorCode::NodeConfiguration);
    assert_lacks(last.message, "PartitionTimeLimit");
  }
}

TEST(a_site_rule_never_waits_for_a_component_that_may_not_come) {
  Site site;
  site.main().max_time = MaybeUnlimited(60);
  site.rules("MaxNodes=2");
  assert_true(site.submit_components({"-N3"}, "sbatch : ").refusal.has_value());
  assert_true(site.submit_components({"-N3 --time=90"}, "sbatch : ").refusal.has_value());
}

TEST(a_component_leaves_room_under_a_cap_for_those_that_follow) {
  Site site;
  site.rules("MaxNodes=3");
  const Answer first = site.submit_components({"-N1-4"}, "sbatch : ");
  assert_int_equal(first.rewrite.max_nodes.value(), 2);
  assert_false(site.submit_components({"-N1-4", "-n1"}, "sbatch : ").refusal.has_value());
  assert_true(site.submit_components({"-N3", "-n1"}, "sbatch : ").refusal.has_value());
  site.main().max_memory = {Memory::Per::Node, 200};
  assert_false(
      site.submit_components({"-N1-3 -n6 --mem-per-cpu=100"}, "sbatch : ").refusal.has_value());
}
