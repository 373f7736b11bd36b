#include "core/verdict/submit_check.hpp"
#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

// What plain Slurm says at submission: its findings, or "ok" if it takes the job.
std::string at_submission(PlainView& view, std::string_view options) {
  const Request request = sbatch(options);
  const SubmitCheck check = check_submission(request, resolve(request, view), view, {});
  return brief({.verdict = worst(check.findings), .findings = check.findings});
}

}  // namespace

TEST(a_full_submit_limit_is_retry_and_an_array_above_it_never) {
  PlainView view;
  view.own.limits = {{LimitId::MaxSubmitJobs, 0, 10, 7}};
  assert_text(at_submission(view, "--array=1-3"), "ok");
  assert_text(at_submission(view, "--array=1-4%1"), "retry: AssocMaxSubmitJobLimit 4/10");
  assert_text(at_submission(view, "--array=1-11"), "never: AssocMaxSubmitJobLimit 11/10");
}

TEST(slurm_checks_what_was_typed_and_only_under_deny_on_limit) {
  PlainView view({PlainView::kind(2, 8, 2)});
  view.facts.one_task_per_core = true;
  view.job_qos.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  assert_text(at_submission(view, "-n9"), "ok");
  view.partition_qos.deny_on_limit = true;
  assert_text(at_submission(view, "-n9"), "never: QOSMaxCpuPerJobLimit 9/8");
  assert_text(at_submission(view, "-n8"), "ok");
  assert_text(view.verdict("-n8"), "never: QOSMaxCpuPerJobLimit 16/8");
}

TEST(deny_on_limit_covers_minima_limits_per_node_and_minutes) {
  PlainView view;
  view.job_qos.deny_on_limit = true;
  view.job_qos.limits = {{LimitId::MinTresPerJob, kCpu, 2},
                         {LimitId::MaxTresPerNode, kCpu, 4},
                         {LimitId::MaxTresMinsPerJob, kCpu, 800}};
  assert_text(at_submission(view, "-N2 -n8 --time=100"), "ok");
  assert_text(at_submission(view, "-n1"), "never: QOSMinCpuNotSatisfied 1/2");
  assert_text(at_submission(view, "-N2 -n10"), "never: QOSMaxCpuPerNode 5/4");
  assert_text(at_submission(view, "-N2 -n8 --time=101"),
              "never: QOSMaxCpuMinutesPerJobLimit 808/800");
}

TEST(a_job_without_a_time_takes_the_default_or_the_longest_allowed) {
  PlainView view;
  view.job_qos.deny_on_limit = true;
  view.job_qos.limits = {{LimitId::MaxWall, 0, 90}, {LimitId::MaxTresMinsPerJob, kCpu, 400}};
  const auto time = [&](const char* options) {
    const Request request = sbatch(options);
    return check_submission(request, resolve(request, view), view, {}).time;
  };
  assert_true(time("-n1") == MaybeUnlimited(90));
  assert_true(time("-n8") == MaybeUnlimited(50));
  view.main().default_time = MaybeUnlimited(15);
  assert_true(time("-n8") == MaybeUnlimited(15));
}

TEST(enforce_part_limits_decides_how_many_partitions_must_fit) {
  PlainView view;
  view.main().max_time = MaybeUnlimited(10);
  view.add_partition("long");
  assert_text(at_submission(view, "--time=11"), "ok");
  view.facts.partition_enforcement = PartitionEnforcement::Any;
  assert_true(view.error("--time=11") == ErrorCode::InvalidTime);
  assert_text(at_submission(view, "--time=11 --partition=main,long"), "ok");
  view.facts.partition_enforcement = PartitionEnforcement::All;
  assert_text(at_submission(view, "--time=11 --partition=main,long"),
              "never: PartitionTimeLimit 11/10");
  assert_true(view.assess(sbatch("--time=11 --partition=main,long")).refused_for_one_list_entry);
  view.main().max_memory = {Memory::Per::Node, 4000};
  assert_true(view.error("--mem=4001") == ErrorCode::InvalidMemory);
}

TEST(some_refusals_need_no_enforce_part_limits) {
  PlainView view;
  view.main().max_time = MaybeUnlimited(10);
  view.add_partition("class").req_resv = true;
  assert_true(view.error("--time=30 --time-min=11") == ErrorCode::InvalidTimeMin);
  assert_true(view.error("--partition=class") == ErrorCode::AccessDenied);
  assert_true(view.error("--licenses=tool:11") == ErrorCode::InvalidLicenses);
  assert_text(at_submission(view, "--licenses=tool:10"), "ok");
}
