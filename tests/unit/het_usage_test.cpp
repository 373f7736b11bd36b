#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(components_share_a_group_limit) {
  Site site;
  site.own.limits = {{LimitId::GrpTres, kCpu, 20}};
  assert_true(site.submit_components({"-n12", "-n8"}).verdict == Verdict::Ok);
  const Answer answer = site.submit_components({"-n6", "-n6", "-n9"});
  assert_true(answer.verdict == Verdict::Never);
  assert_contains(answer.message, "its components need 21 CPUs together (12 + 9)");
  assert_contains(answer.message, "this component would pass with --ntasks=8");
  assert_lacks(answer.message, "try:");
}

TEST(components_share_a_limit_on_the_minutes_of_running_jobs) {
  Site site;
  site.own.limits = {{LimitId::GrpTresRunMins, kCpu, 100}};
  assert_true(site.submit_components({"-n2 -t30", "-n1 -t30"}).verdict == Verdict::Ok);
  assert_true(site.submit_components({"-n2 -t30", "-n2 -t30"}).verdict == Verdict::Never);
  for (const double factor : {0.0, 0.5}) {
    site.job_qos.usage_factor = factor;
    assert_true(site.submit_components({"-n2 -t30", "-n2 -t30"}).verdict == Verdict::Ok);
  }
}

TEST(components_under_different_associations_are_not_summed) {
  Site site;
  site.own.limits = site.add_association("lab").limits = {{LimitId::GrpTres, kCpu, 20}};
  assert_true(site.submit_components({"-n12", "-n12 --account=lab"}).verdict == Verdict::Ok);
}

TEST(slurm_sums_a_limit_per_job_over_components_only_under_deny_on_limit) {
  Site site;
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 20}};
  assert_true(site.submit_components({"-n12", "-n12"}).verdict == Verdict::Ok);
  site.job_qos.deny_on_limit = true;
  assert_true(site.submit_components({"-n12", "-n12"}).verdict == Verdict::Never);
}

TEST(each_component_is_a_job) {
  for (const LimitId limit : {LimitId::MaxSubmitJobs, LimitId::MaxJobs}) {
    Site site;
    site.own.limits = {{limit, 0, 2}};
    assert_true(site.submit_components({"-n1", "-n1"}).verdict == Verdict::Ok);
    assert_true(site.submit_components({"-n1", "-n1", "-n1"}).verdict == Verdict::Never);
  }
}
