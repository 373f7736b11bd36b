#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_time_from_limits_is_not_lowered_for_the_grp_wall_of_a_further_association) {
  PlainView view;
  view.facts.enforces_safe = true;
  view.parent.limits = {{LimitId::GrpWall, 0, 30}};
  assert_text(view.verdict("-n1"), "ok");
  view.own.limits = {{LimitId::GrpWall, 0, 240}};
  assert_text(view.verdict("-n1"), "never: AssocGrpWallLimit 240/30");
  assert_text(view.verdict("-n1 --time=30"), "ok");
}

TEST(a_full_limit_waits_and_the_gate_does_not_ask) {
  PlainView view;
  view.job_qos.limits = {{LimitId::MaxJobsPerUser, 0, 2, 2}};
  assert_text(view.verdict("-n1"), "waits: QOSMaxJobsPerUserLimit 1/2");
  assert_text(view.verdict("-n1", Question::CanEverStart), "ok");
  view.job_qos.limits = {{LimitId::MaxJobsPerUser, 0, 0}};
  assert_text(view.verdict("-n1", Question::CanEverStart), "never: QOSMaxJobsPerUserLimit 1/0");
}

TEST(a_spent_budget_waits_and_under_safe_one_too_small_is_never) {
  PlainView view;
  view.own.limits = {{LimitId::GrpTresMins, kCpu, 1000, 900}};
  assert_text(view.verdict("-n4 --time=500"), "ok");
  view.facts.enforces_safe = true;
  assert_text(view.verdict("-n4 --time=25"), "ok");
  assert_text(view.verdict("-n4 --time=26"), "waits: AssocGrpCPUMinutesLimit 104/1000");
  assert_text(view.verdict("-n4 --time=251"), "never: AssocGrpCPUMinutesLimit 1004/1000");
  view.own.limits = {{LimitId::GrpTresMins, kCpu, 0}};
  assert_text(view.verdict("-n4 --time=1"), "waits: AssocGrpCPUMinutesLimit 4/0");
}

TEST(time_min_counts_against_max_time_and_minutes_but_not_max_wall) {
  PlainView view;
  view.main().max_time = MaybeUnlimited(20);
  view.own.limits = {{LimitId::MaxTresMinsPerJob, kCpu, 20}};
  assert_text(view.verdict("--time=100 --time-min=20"), "ok");
  view.own.limits = {{LimitId::MaxWall, 0, 20}};
  assert_text(view.verdict("--time=100 --time-min=20"),
              "never: AssocMaxWallDurationPerJobLimit 100/20");
}

TEST(usage_factor_scales_the_time_only_with_usage_factor_safe) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresMinsPerJob, kCpu, 100}};
  view.job_qos.usage_factor = 2;
  assert_text(view.verdict("--time=60"), "ok");
  view.job_qos.usage_factor_safe = true;
  assert_text(view.verdict("--time=60"), "never: AssocMaxCpuMinutesPerJobLimit 120/100");
}

TEST(a_limit_per_node_can_be_met_on_more_nodes) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresPerNode, kCpu, 4}};
  assert_text(view.verdict("-n16"), "ok");
  assert_text(view.verdict("-N2 -n16"), "never: AssocMaxCpuPerNode 8/4");
}

TEST(a_node_that_the_user_already_runs_on_counts_once) {
  PlainView view;
  view.own.limits = {
      {.limit = LimitId::GrpTres, .resource = kNode, .value = 1, .used = 1, .used_cpus = 10}};
  assert_text(view.verdict("-N1 -n6"), "ok");
  assert_text(view.verdict("-N1 -n7"), "waits: AssocGrpNodeLimit 1/1");
  assert_text(view.verdict("-N1 --exclusive"), "waits: AssocGrpNodeLimit 1/1");
}

TEST(a_verdict_needs_some_nodes_to_pass_and_a_fix_needs_all) {
  PlainView view({PlainView::kind(1, 8, 1), PlainView::kind(2, 16, 1)});
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  assert_text(view.verdict("--exclusive", Question::CanEverStart), "ok");
  assert_text(view.verdict("--exclusive", Question::SureToStart),
              "never: AssocMaxCpuPerJobLimit 32/8");
}

TEST(a_limit_on_node_minutes_is_not_one_that_slurm_refuses_by_itself) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresMinsPerJob, kNode, 30}, {LimitId::GrpTres, kNode, 4}};
  const Judgement judgement = view.assess(sbatch("-N2 --time=60"));
  assert_true(judgement.refusal.value().code == ErrorCode::AccountingPolicy);
  assert_false(judgement.slurm_refuses);
}

TEST(slurm_tests_no_nodes_for_a_job_that_waits_on_a_limit) {
  PlainView view;
  assert_true(view.assess(sbatch("-c20")).slurm_refuses);
  view.own.limits = {{LimitId::MaxJobs, 0, 2, 2}};
  assert_false(view.assess(sbatch("-c20")).slurm_refuses);
}

TEST(a_job_that_may_also_lack_nodes_is_refused_in_the_words_for_that) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 2}};
  assert_true(view.assess(sbatch("-N2 -n4")).refusal.value().code == ErrorCode::AccountingPolicy);
  const Judgement judgement = view.assess(sbatch("-N2 -n4 --constraint=k0*2"));
  assert_false(judgement.slurm_refuses);
  assert_true(judgement.refusal == Refusal{ErrorCode::NodeConfiguration});
}

TEST(it_is_left_to_slurm_if_only_a_model_that_does_not_cover_it_puts_it_over_the_limit) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 4}};
  const Judgement covered = view.assess(sbatch("-N2 -n4 -c2 --contiguous"));
  assert_false(covered.slurm_refuses);
  assert_true(covered.verdict == Verdict::Never);
  assert_false(view.assess(sbatch("-N2 -n4 -c2")).slurm_refuses);
  assert_true(view.assess(sbatch("-N2 -n4 -c2 --constraint=k0*2")).slurm_refuses);
  assert_false(view.assess(sbatch("-N2 -n4 --exclusive --constraint=k0*2")).slurm_refuses);
}

TEST(a_job_with_gpus_per_job_is_not_counted_a_full_last_node) {
  PlainView view({PlainView::kind(2, 4, 1, 2)});
  view.job_qos.limits = {{LimitId::MaxTresPerJob, kCpu, 12}};
  assert_text(brief(view.assess(sbatch("-n9 --ntasks-per-node=8 --gpus=2"))), "ok");
  assert_contains(brief(view.assess(sbatch("-n9 --ntasks-per-node=8"))), "never");
}

TEST(a_small_node_meets_no_limit_for_a_whole_node_job_if_its_gpus_bring_too_many_cpus) {
  PlainView view({PlainView::kind(2, 8, 1, 2), PlainView::kind(1, 4, 1, 2)});
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  assert_text(view.verdict("--exclusive --gpus=1 --cpus-per-gpu=2"), "ok");
  assert_text(view.verdict("--exclusive --gpus=1 --cpus-per-gpu=4"),
              "never: AssocMaxCpuPerJobLimit 16/8");
}
