#include <random>

#include "core/gate/gate.hpp"
#include "core/policy/parser.hpp"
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

TEST(a_task_to_a_core_counts_its_threads) {
  PlainView view({PlainView::kind(2, 64, 2)});
  view.facts.one_task_per_core = true;
  assert_int_equal(view.assess(tasks(600)).route_result->least[kCpu], 1200);
  assert_int_equal(view.assess(tasks(4, 3)).route_result->least[kCpu], 16);
  assert_int_equal(view.assess(tasks(600)).route_result->least[kNode], 5);
}

TEST(limits_must_hold_together_on_some_nodes) {
  PlainView view({PlainView::kind(1, 8, 1), PlainView::kind(2, 32, 1)});
  Request request = tasks(24);
  request.exclusive = true;
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 32}};
  assert_true(view.assess(request).verdict == Verdict::Ok);
  view.own.limits.push_back({LimitId::MaxTresPerJob, kNode, 2});
  assert_true(view.assess(request).verdict == Verdict::Never);
}

// No cluster of these releases is run, so this holds what their source says.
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

// With many kinds the node sets are coarser, and must still never exclude a real allocation.
TEST(no_allocation_costs_less_than_the_least_demand) {
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    std::vector<NodeKind> kinds;
    for (Count count = random() % 7 + 1; count > 0; --count)
      kinds.push_back(PlainView::kind(random() % 2 + 1, random() % 8 + 1, random() % 2 + 1));
    PlainView view(kinds);
    view.facts.one_task_per_core = true;
    Count cpus = 0;
    Count count = 0;
    const Count nodes = random() % 6 + 1;
    for (Count node = 0; node < nodes; ++node) {
      const NodeKind& kind = kinds[random() % kinds.size()];
      const Count cores = random() % kind.cores + 1;
      count += cores;
      cpus += cores * kind.threads;
    }
    view.own.limits = {{LimitId::MaxTresPerJob, kCpu, cpus},
                       {LimitId::MaxTresPerJob, kNode, nodes}};
    assert_true(view.assess(tasks(count)).verdict == Verdict::Ok);
  }
}

TEST(extreme_requests_get_a_short_answer) {
  std::mt19937_64 random(3);
  Gate gate;
  EmptyQueue queue;
  Problems problems;
  const Policy policy(
      parse_arguments({"MaxCores=40", "MaxSubmitNodes=99", "Layout=balanced"}, "here", problems),
      {}, problems);
  PlainView view({PlainView::kind(2, 8, 2, 4), PlainView::kind(4, 3, 1)});
  view.own.limits = {{LimitId::MaxTresPerNode, kCpu, 3},
                     {LimitId::MaxTresMinsPerJob, kMemory, 9999}};
  const auto any = [&](Count top) -> Count { return random() % 3 == 0 ? top : random() % 9 + 1; };
  const auto maybe = [&](Count top) {
    return random() % 2 == 0 ? std::optional(any(top)) : std::nullopt;
  };
  for (int round = 0; round < 3000; ++round) {
    Request request = tasks(any(0xfffffffd), any(0xfffd));
    request.min_nodes = maybe(0xfffffffd);
    request.max_nodes = maybe(0xfffffffd);
    request.tasks_per_node = maybe(0xfffd);
    request.tasks_per_socket = maybe(0xfffd);
    request.threads_per_core = maybe(0xfffd);
    request.time = MaybeUnlimited(any(0xfffffffd));
    request.memory = {random() % 2 == 0 ? Memory::Per::Cpu : Memory::Per::Node,
                      any(UINT64_MAX / 2)};
    if (random() % 2 == 0) request.gres = {{"gpu", "", "gpu", any(UINT64_MAX), 0, 0, random() % 2}};
    request.exclusive = random() % 4 == 0;
    const Answer answer = gate.admit(Submission{request}, {view, queue, policy});
    assert_true(answer.message.size() < 4096);
    assert_int_equal(answer.refusal.has_value(), !answer.message.empty());
  }
}
