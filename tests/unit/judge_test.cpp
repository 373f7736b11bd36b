#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(limits_must_hold_together_on_some_nodes) {
  PlainView view({PlainView::kind(1, 8, 1), PlainView::kind(2, 32, 1)});
  Request request = tasks(24);
  request.exclusive = true;
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 32}};
  assert_true(view.assess(request).verdict == Verdict::Ok);
  view.own.limits.push_back({LimitId::MaxTresPerJob, kNode, 2});
  assert_true(view.assess(request).verdict == Verdict::Never);
}

TEST(newer_releases_count_less_at_submission) {
  PlainView view({PlainView::kind(2, 8, 1, 2)});
  view.facts.partitions[0].min_nodes = 2;
  view.job_qos.partition_min_nodes = view.job_qos.deny_on_limit = true;
  view.own.limits = {{LimitId::MaxTresPerJob, kNode, 1}, {LimitId::MaxTresPerJob, kMemory, 300}};
  assert_true(view.assess(tasks(2)).verdict == Verdict::Never);
  view.facts.behaviour.qos_keeps_min_nodes_off = true;
  assert_true(view.assess(tasks(2)).verdict == Verdict::Ok);

  Request request = tasks(4);
  request.gres = {{"gpu", "", "gpu", 0, 1}};
  view.facts.partitions[0].default_memory_per_gpu = 200;
  assert_true(view.assess(request).verdict == Verdict::Never);
  view.facts.behaviour.gpu_default_in_estimate = true;
  assert_true(view.assess(request).verdict == Verdict::Ok);
}

TEST(one_listed_partition_that_can_run_the_job_is_enough) {
  PlainView view;
  view.main().max_time = MaybeUnlimited(10);
  view.add_partition("long").max_time = MaybeUnlimited(100);
  assert_text(view.verdict("--partition=main,long --time=100"), "ok");
  assert_text(view.verdict("--partition=long,main --time=101"),
              "never: PartitionTimeLimit 101/10, PartitionTimeLimit 101/100");
}

TEST(a_queued_job_does_not_count_against_submit_limits_again) {
  PlainView view;
  view.own.limits = {{LimitId::MaxSubmitJobs, 0, 5, 5}};
  const Request request = sbatch("-n1");
  assert_text(brief(judge(request, resolve(request, view), view, {})),
              "retry: AssocMaxSubmitJobLimit 1/5");
  assert_text(brief(judge(request, resolve(request, view), view, {.queued = true})), "ok");
}

TEST(the_limit_that_is_broken_furthest_comes_first_after_slurms_reason) {
  PlainView view;
  view.own.limits = {{LimitId::MaxWall, 0, 60},
                     {LimitId::MaxTresPerJob, kCpu, 30},
                     {LimitId::MaxTresPerJob, kMemory, 100}};
  assert_text(view.verdict("-n32 --time=61"),
              "never: AssocMaxWallDurationPerJobLimit 61/60, AssocMaxMemPerJob 3200/100, "
              "AssocMaxCpuPerJobLimit 32/30");
}

TEST(an_unknown_feature_or_a_time_min_above_the_time_is_left_to_slurm) {
  PlainView view;
  assert_true(view.assess(sbatch("--constraint=none")).slurm_refuses);
  assert_true(view.assess(sbatch("--time=10 --time-min=20")).slurm_refuses);
  assert_text(view.verdict("--time=10 --time-min=20"), "never: InvalidOption");
}

TEST(a_job_on_more_nodes_than_tasks_is_left_to_the_releases_that_start_it) {
  PlainView view({PlainView::kind(2, 8, 1, 2)});
  assert_text(view.verdict("-n1 --gpus=4"), "never: BadConstraints 4/2");
  view.facts.behaviour.more_nodes_than_tasks = view.facts.behaviour.adds_nodes_for_gpus = true;
  assert_text(view.verdict("-n1 --gpus=4"), "left to Slurm");
}

TEST(a_job_that_sets_its_specialised_cores_is_left_to_slurm) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 2}};
  assert_text(view.verdict("-n4 --core-spec=0"), "never: AssocMaxCpuPerJobLimit 4/2");
  view.facts.jobs_set_core_spec = true;
  // The job then takes a whole node, and is held only against what it breaks on the smallest.
  assert_text(view.verdict("-n4 --core-spec=0"), "never: AssocMaxCpuPerJobLimit 16/2");
  view.own.limits.clear();
  assert_text(view.verdict("-n4 --core-spec=0"), "left to Slurm");
}

TEST(an_exclusive_partition_that_is_tried_first_stays_with_the_job_on_older_releases) {
  PlainView view;
  view.add_partition("whole").unit = Unit::Node;
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  assert_text(view.verdict("--partition=whole,main -n2"), "never: AssocMaxCpuPerJobLimit 16/8");
  assert_true(view.assess(sbatch("--partition=whole,main -n2")).slurm_refuses);
  assert_false(view.assess(sbatch("--partition=whole,main -n9")).slurm_refuses);
  assert_text(view.verdict("--partition=main,whole -n2"), "ok");
  view.main().priority_tier = 2;
  assert_text(view.verdict("--partition=whole,main -n2"), "ok");
  view.main().priority_tier = 1;
  view.facts.behaviour.tries_partitions_apart = true;
  assert_text(view.verdict("--partition=whole,main -n2"), "ok");
}

TEST(overcommit_with_cpus_per_task_is_refused_where_slurm_never_starts_it) {
  PlainView view;
  assert_text(view.verdict("-N1 -n3 -c2 --overcommit"), "ok");
  view.facts.behaviour.stalls_overcommit_with_cpus_per_task = true;
  assert_text(view.verdict("-N1 -n3 -c2 --overcommit"), "never: Resources");
  assert_text(view.verdict("-N3 -n3 -c2 --overcommit"), "ok");
}

TEST(tasks_with_cores_of_their_own_may_get_half_a_core_less_on_each_further_node) {
  PlainView view({PlainView::kind(1, 4, 2)}, 3);
  view.own.limits = {{LimitId::MaxTresPerNode, kCpu, 4}};
  assert_text(view.verdict("-n4 -c3 --ntasks-per-core=1"), "ok");
}

TEST(components_cannot_share_the_only_nodes_that_suit_them) {
  PlainView view({PlainView::kind(1, 8, 1), PlainView::kind(1, 16, 1)}, 3);
  view.add_partition("large", {1});
  const auto last_of = [&](std::initializer_list<std::string_view> components) {
    HetUsage usage;
    ComponentNodes nodes;
    std::string said;
    for (const std::string_view options : components) {
      const Request request = sbatch(options);
      const Judgement judgement = judge(request, resolve(request, view), view,
                                        {.earlier = &usage, .earlier_nodes = &nodes});
      add_component(judgement, usage, nodes);
      said = brief(judgement);
    }
    return said;
  };
  assert_text(last_of({"-N2 -c9", "-N1 -c9", "-N3"}), "ok");
  assert_text(last_of({"-N2 -c9", "-N2 -Ck1"}), "never: Resources 4/3");
  assert_text(last_of({"-N4", "-N3 -plarge"}), "never: Resources 7/6");
  assert_text(last_of({"-N3 -plarge", "-N4"}), "never: Resources 7/6");
  assert_text(last_of({"-N3 -plarge", "-N3 -Ck0"}), "ok");
}

TEST(newer_releases_do_not_overcommit_a_whole_node) {
  PlainView view({PlainView::kind(1, 8, 1), PlainView::kind(1, 16, 1)});
  assert_text(view.verdict("--exclusive -n17 --overcommit"), "ok");
  view.facts.behaviour.stalls_overcommit_with_cpus_per_task = true;
  assert_text(view.verdict("--exclusive -n17 --overcommit"), "never: Resources 17/16");
  assert_text(view.verdict("--exclusive -n16 --overcommit"), "ok");
  assert_text(view.verdict("--exclusive -n17 -N1-2 --overcommit"), "ok");
}

TEST(a_fix_must_fit_tres_minutes_with_its_full_time) {
  PlainView view;
  view.own.limits = {{LimitId::MaxTresMinsPerJob, kCpu, 100}};
  assert_text(view.verdict("-n4 --time=60 --time-min=10"), "ok");
  assert_text(view.verdict("-n4 --time=60 --time-min=10", Question::SureToStart),
              "never: AssocMaxCpuMinutesPerJobLimit 240/100");
}
