#include <numeric>
#include <random>

#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

// Kinds of a few shapes, each with a RealMemory of its own.
std::vector<NodeKind> untidy_kinds(Count count, Count shapes) {
  std::vector<NodeKind> kinds;
  for (Count i = 0; i < count; ++i) {
    kinds.push_back(PlainView::kind(2, 8 + i % shapes, 1 + i % shapes % 2));
    kinds.back().memory += i;
  }
  return kinds;
}

Count steps_for(Site& site, const std::string& options, Count budget = kLargestCount) {
  site.steps = StepBudget(budget);
  site.submit(options);
  site.end_rpc();
  return site.steps.spent();
}

}  // namespace

TEST(work_is_stopped_at_its_share_of_the_steps) {
  StepBudget steps(300);
  assert_true(steps.attempt(Work::Verdict, [&] { steps.spend(100); }));
  assert_false(steps.stopped_any());
  assert_false(steps.attempt(Work::Verdict, [&] { steps.spend(101); }));
  steps.attempt(Work::Advice, [&] { steps.attempt(Work::Rules, [&] { steps.spend(100); }); });
  assert_true(steps.stopped(Work::Advice) && !steps.stopped(Work::Rules));
  assert_false(steps.attempt(Work::Rules, [] { fail(); }));
  assert_true(steps.attempt(Work::Listing, [&] { steps.spend(50); }));
}

TEST(kinds_that_a_job_cannot_tell_apart_cost_next_to_nothing) {
  const auto steps_with = [](Count kinds) {
    Site site(untidy_kinds(kinds, 5), 4);
    site.rules("Layout=balanced MaxCores=64");
    return steps_for(site, "-N5 -n64");
  };
  assert_in_range(steps_with(500), 1, steps_with(50) * 3 / 2);
}

TEST(no_request_takes_much_more_than_the_budget) {
  Site site(untidy_kinds(500, 100), 4);
  std::vector<std::size_t> kinds(500);
  std::iota(kinds.begin(), kinds.end(), 0);
  std::string all = "main";
  for (int i = 1; i < 200; ++i)
    all += ',' + site.add_partition('p' + std::to_string(i), kinds).name;
  site.own.limits = {{LimitId::MaxWall, 0, 60}, {LimitId::MaxTresPerNode, kCpu, 7}};
  std::mt19937 random(12);
  const auto one_of = [&](const std::vector<std::string>& choices) {
    return choices[random() % choices.size()] + ' ';
  };
  Count dearest = 0;
  for (int round = 0; round < 150; ++round) {
    site.rules(one_of({"MaxCores=128", "MaxNodes=4", "MaxSubmitCores=300"}) +
               one_of({"", "Layout=balanced", "Layout=socket"}) +
               one_of({"", "MinNodes=3 MaxTime=45", "MaxSockets=1",
                       "WholeNodes=multinode MaxMemPerNode=9000", "MinGPUs=1 Require=mem"}));
    const std::string options =
        one_of({"", "--error=/sgate/probe"}) + one_of({"-n200", "-N5 -n64", "-n7 -c3"}) +
        one_of({"", "--exclusive", "--mem-per-cpu=1001", "--mem=0"}) +
        one_of({"", "--time=30", "--time=90"}) +
        one_of({"", "--partition=p1,p2,p3", "--partition=" + all, "--partition=nowhere"});
    dearest = std::max(dearest, steps_for(site, options, kStepsPerDecision));
  }
  assert_in_range(dearest, kStepsPerDecision, kStepsPerDecision * 3 / 2);
}

TEST(without_steps_limits_are_left_to_slurm_and_caps_still_hold) {
  Site site;
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 4}};
  site.rules("MaxNodes=3 MaxCores=40");
  site.steps = StepBudget(0);
  assert_true(site.submit("-n8").verdict == Verdict::Ok);
  assert_true(site.steps.stopped(Work::Verdict));
  assert_true(site.submit("-n30").rewrite.max_nodes == Count{3});
  assert_true(site.submit("-n30 --exclusive").rewrite.max_nodes == Count{2});
  for (const char* options : {"-N4", "-n41", "-N3 --exclusive"}) {
    const Answer answer = site.submit(options);
    assert_true(answer.refusal.has_value());
    assert_lacks(answer.message, "try:");
  }
}

// Slurm would search every partition of the job's list for nodes that are not there.
TEST(without_steps_a_job_is_not_held_to_fewer_nodes_than_its_gpus_or_memory_need) {
  for (const auto& [options, fewer] : {std::pair{"--gpus=3", "--gpus=2"},
                                       {"-n3 --gpus-per-task=1", "-n2 --gpus-per-task=1"},
                                       {"-n3 --mem-per-cpu=8000", "-n2 --mem-per-cpu=8000"}}) {
    for (const auto& [rule, refusal] : {std::pair{"MaxNodes=1", "never: SgateMaxNodes 2/1"},
                                        {"WholeNodes=multinode", "never: SgateWholeNodes"}}) {
      Site site({PlainView::kind(2, 8, 1, 2)});
      site.rules(rule);
      site.steps = StepBudget(0);
      assert_contains(site.added(options), refusal);
      assert_contains(site.added(fewer), "--nodes=1");
    }
  }
}
