#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

// The fixes for a job under one limit, on nodes of 16 CPUs and 4 GPUs.
std::string fixes_under(const LimitValue& limit, const std::string& options) {
  Site site({PlainView::kind(2, 8, 1, 4, "a100")});
  site.job_qos.limits = {limit};
  return site.fixes(options);
}

}  // namespace

TEST(a_fix_lowers_the_count_that_keeps_most_of_the_job) {
  const LimitValue limit{LimitId::MaxTresPerJob, kCpu, 24};
  assert_text(fixes_under(limit, "-n30"), "--ntasks=24");
  assert_text(fixes_under(limit, "-n2 -c16"), "--cpus-per-task=12");
  assert_text(fixes_under(limit, "-N4 --ntasks-per-node=8"), "--nodes=3 --ntasks=24");
  assert_text(fixes_under(limit, "-N2 --ntasks-per-node=16"), "--ntasks-per-node=12 --ntasks=24");
  assert_text(fixes_under(limit, "-n32 --ntasks-per-node=8"), "--ntasks=24");
  assert_text(fixes_under({LimitId::MaxTresPerJob, kCpu, 12}, "--gres=gpu:2 --cpus-per-gpu=8"),
              "--cpus-per-gpu=6");
}

TEST(a_fix_keeps_the_users_own_form_of_memory) {
  const LimitValue limit{LimitId::MaxTresPerJob, kMemory, 4096};
  assert_text(fixes_under(limit, "--mem=8G"), "--mem=4G");
  assert_text(fixes_under(limit, "--mem=0"), "--mem=4G");
  assert_text(fixes_under(limit, "-n1 --mem-per-cpu=8G"), "--mem-per-cpu=4G");
  assert_text(fixes_under(limit, "--gres=gpu:1 --mem-per-gpu=8G"), "--mem-per-gpu=4G");
}

TEST(a_fix_keeps_the_users_own_form_of_gpus) {
  const LimitValue limit{LimitId::MaxTresPerJob, kGpu, 2};
  assert_text(fixes_under(limit, "--gres=gpu:a100:4"), "--gres=gpu:a100:2");
  assert_text(fixes_under(limit, "--gpus-per-node=4"), "--gpus-per-node=2");
  assert_text(fixes_under(limit, "--gpus=a100:4"), "--gpus=a100:2");
  assert_text(fixes_under(limit, "-n1 --gpus-per-task=4"), "--gpus-per-task=2");
}

TEST(a_fix_shortens_time_licenses_and_plain_arrays) {
  assert_text(fixes_under({LimitId::MaxWall, 0, 1500}, "--time=3000"), "--time=1-01:00:00");
  assert_text(fixes_under({LimitId::MaxTresMinsPerJob, kCpu, 400}, "-n8 --time=60"),
              "--time=50:00");
  assert_text(fixes_under({LimitId::MaxTresPerJob, kToolLicense, 3}, "--licenses=tool:5"),
              "--licenses=tool:3");
  const LimitValue room_for_six{LimitId::MaxSubmitJobsPerUser, 0, 10, 4};
  assert_text(fixes_under(room_for_six, "--array=5-14%2"), "--array=5-10%2");
  assert_text(fixes_under(room_for_six, "--array=1-20:2"), "");
}

TEST(a_fix_raises_a_job_to_a_minimum) {
  assert_text(fixes_under({LimitId::MinTresPerJob, kCpu, 9}, "-n1 -c2"), "--ntasks=5");
  assert_text(fixes_under({LimitId::MinTresPerJob, kNode, 3}, "-N1"), "--nodes=3");
  assert_text(fixes_under({LimitId::MinTresPerJob, kMemory, 8000}, "-N2 --mem=1000"),
              "--mem=4000M");
  assert_text(fixes_under({LimitId::MinTresPerJob, kGpu, 1}, "-n1"), "--gres=gpu:1");
  assert_text(fixes_under({LimitId::MinTresPerJob, kGpu, 3}, "--gres=gpu:1"), "--gres=gpu:3");
}

TEST(the_same_work_in_another_shape_comes_before_less_work) {
  assert_text(fixes_under({LimitId::MaxTresPerNode, kCpu, 4}, "-N2 -n16"),
              "--nodes=4 | --ntasks=9");
  Site site({PlainView::kind(2, 8, 2)});
  assert_text(site.fixes("-N1 -n40"), "--nodes=2 | --ntasks=32");
  site.facts.one_task_per_core = true;
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 16}};
  assert_text(site.fixes("-n12"), "--ntasks-per-core=2 | --ntasks=8");
}

TEST(a_fix_changes_the_nodes_of_a_job_whose_other_counts_follow_them) {
  const LimitValue limit{LimitId::MaxTresPerJob, kNode, 1};
  assert_text(fixes_under(limit, "-N2-3 -c2 --overcommit"), "--nodes=1");
  assert_text(fixes_under(limit, "-N2-4 --threads-per-core=1"), "--nodes=1 --ntasks=1");
}
