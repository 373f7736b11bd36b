#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(first_value_set_wins_even_if_looser) {
  PlainView view({PlainView::kind(2, 8, 1)});
  view.partition_qos.limits = {{LimitId::MaxTresPerJob, kCpu, 20}};
  view.job_qos.limits = {{LimitId::MaxTresPerJob, kCpu, 10}};
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 5}};
  assert_true(view.assess(tasks(20)).verdict == Verdict::Ok);
  view.job_qos.over_partition_qos = true;
  assert_int_equal(view.assess(tasks(20)).findings.at(0).value, 10);
}

TEST(every_ancestor_counts_and_a_full_one_only_waits) {
  PlainView view({PlainView::kind(2, 8, 1)});
  view.own.limits = {{LimitId::GrpTres, kCpu, 100}};
  view.parent.limits = {{LimitId::GrpTres, kCpu, 10, 8}, {LimitId::MaxTresPerJob, kCpu, 1}};
  assert_true(view.assess(tasks(2)).verdict == Verdict::Ok);
  assert_true(view.assess(tasks(3)).verdict == Verdict::Waits);
  assert_true(view.assess(tasks(11)).verdict == Verdict::Never);
  view.federated = true;
  assert_true(view.assess(tasks(11)).left_to_slurm);
}

TEST(a_qos_grp_limit_hides_that_of_every_account_for_its_tres_alone) {
  PlainView view;
  view.job_qos.limits = {{LimitId::GrpTres, kCpu, 64}};
  view.own.limits = {{LimitId::GrpTres, kCpu, 4}};
  view.parent.limits = {{LimitId::GrpTres, kCpu, 2}, {LimitId::GrpTres, kNode, 2}};
  assert_text(view.verdict("-n32"), "ok");
  assert_text(view.verdict("-N3"), "never: AssocGrpNodeLimit 3/2");
}

TEST(either_qos_form_of_max_submit_jobs_hides_the_associations) {
  PlainView view;
  view.own.limits = {{LimitId::MaxSubmitJobs, 0, 1, 1}};
  for (const LimitId limit : {LimitId::MaxSubmitJobsPerUser, LimitId::MaxSubmitJobsPerAccount}) {
    view.job_qos.limits = {{limit, 0, 10, 1}};
    assert_text(view.verdict("-n1"), "ok");
  }
  view.job_qos.limits = {{LimitId::GrpSubmitJobs, 0, 10, 1}};
  assert_text(view.verdict("-n1"), "retry: AssocMaxSubmitJobLimit 1/1");
}

TEST(limit_factor_scales_the_associations_tres_but_not_its_time) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 10}, {LimitId::MaxWall, 0, 60}};
  view.job_qos.limit_factor = 2.5;
  assert_text(view.verdict("-n25"), "ok");
  assert_text(view.verdict("-n26"), "never: AssocMaxCpuPerJobLimit 26/25");
  assert_text(view.verdict("--time=61"), "never: AssocMaxWallDurationPerJobLimit 61/60");
}

TEST(submission_skips_limits_that_the_scheduler_applies) {
  PlainView view;
  view.partition_qos.limits = {{LimitId::GrpTres, kCpu, 64}};
  view.job_qos.limits = {{LimitId::MaxTresPerUser, kCpu, 8}};
  view.own.limits = view.parent.limits = {{LimitId::GrpWall, 0, 100}};
  assert_int_equal(limits_in_force(view.route(), view.facts, Stage::Submission).size(), 2);
  assert_int_equal(limits_in_force(view.route(), view.facts, Stage::Scheduling).size(), 4);
}

TEST(limits_count_only_where_they_are_enforced) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 1}};
  view.facts.enforces_limits = false;
  assert_text(view.verdict("-n8"), "ok");
}

TEST(slurm_picks_nodes_without_the_limit_factor_of_the_second_qos) {
  PlainView view;
  view.own.limits = {{LimitId::GrpTres, kNode, 2}};
  view.partition_qos.limit_factor = 2;
  assert_text(view.verdict("-N4"), "ok");
  view.partition_qos.limit_factor.reset();
  view.job_qos.limit_factor = 2;
  assert_text(view.verdict("-N2"), "ok");
  assert_text(view.verdict("-N3"), "never: AssocGrpNodeLimit 3/2");
  // Once it has met a GrpTRES that binds, it looks at no association above.
  view.own.limits = {{LimitId::GrpTres, kNode, 4}};
  view.parent.limits = {{LimitId::GrpTres, kNode, 2}};
  assert_text(view.verdict("-N4"), "ok");
}
