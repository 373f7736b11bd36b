#include "core/limits/listing.hpp"
#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(the_listing_has_the_limits_in_force_and_no_others) {
  PlainView view;
  view.job_qos.limits = {{LimitId::MaxTresPerJob, kCpu, 20}};
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 5}, {LimitId::GrpJobs, 0, 3, 1}};
  view.main().max_time = MaybeUnlimited(60);
  view.main().max_nodes = MaybeUnlimited(4);
  view.main().min_nodes = 2;
  view.main().max_memory = {Memory::Per::Node, 4000};
  view.job_qos.partition_max_nodes = true;
  std::vector<std::string> shown;
  for (const Finding& limit : limits_of(view.route(), view.facts)) {
    shown.push_back(std::string(limit.limit_name()) + '=' + std::to_string(limit.value));
    if (has_usage(limit)) shown.back() += " used=" + std::to_string(limit.used);
  }
  assert_text(listed(shown),
              "MaxTRESPerJob=20, GrpJobs=3 used=1, MaxTime=60, MinNodes=2, MaxMemPerNode=4000");
}

TEST(a_job_counts_against_its_accounts_and_its_qos) {
  PlainView view;
  const Route lab =
      route_through(view, view.main(), &view.add_association("lab"), &view.job_qos, "lab");
  assert_true(
      counts_against({.limit = LimitId::GrpTres, .association = &view.parent}, "team", lab));
  assert_false(counts_against({.limit = LimitId::GrpTres, .association = &view.own}, "team", lab));
  assert_true(counts_against({.limit = LimitId::GrpTres, .qos = &view.partition_qos}, "team", lab));
  assert_false(
      counts_against({.limit = LimitId::GrpTres, .qos = &view.add_qos("high")}, "team", lab));
  assert_false(
      counts_against({.limit = LimitId::MaxTresPerAccount, .qos = &view.job_qos}, "team", lab));
}
