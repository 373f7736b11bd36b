#include <random>

#include "core/gate/gate.hpp"
#include "core/policy/parser.hpp"
#include "plain_site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(limit_table_is_indexed_by_its_ids) {
  for (const LimitRow& row : limit_table()) assert_ptr_equal(&row_of(row.id), &row);
  for (int cause = 0; cause <= static_cast<int>(kLastCause); ++cause) {
    assert_int_equal(static_cast<int>(row_of(static_cast<Cause>(cause)).id), cause);
  }
}

TEST(first_value_set_wins_even_if_looser) {
  PlainSite site({PlainSite::kind(2, 8, 1)});
  site.partition_qos.bounds = {{Limit::MaxTresPerJob, kCpu, 20}};
  site.job_qos.bounds = {{Limit::MaxTresPerJob, kCpu, 10}};
  site.own.bounds = {{Limit::MaxTresPerJob, kCpu, 5}};
  assert_true(site.assess(tasks(20)).verdict == Verdict::Ok);
  site.job_qos.over_partition_qos = true;
  assert_int_equal(site.assess(tasks(20)).findings.at(0).value, 10);
}

TEST(every_ancestor_counts_and_a_full_one_only_waits) {
  PlainSite site({PlainSite::kind(2, 8, 1)});
  site.own.bounds = {{Limit::GrpTres, kCpu, 100}};
  site.parent.bounds = {{Limit::GrpTres, kCpu, 10, 8}, {Limit::MaxTresPerJob, kCpu, 1}};
  assert_true(site.assess(tasks(2)).verdict == Verdict::Ok);
  assert_true(site.assess(tasks(3)).verdict == Verdict::Waits);
  assert_true(site.assess(tasks(11)).verdict == Verdict::Never);
  site.federated = true;
  assert_true(site.assess(tasks(11)).left_to_slurm);
}

TEST(a_task_to_a_core_counts_its_threads) {
  PlainSite site({PlainSite::kind(2, 64, 2)});
  site.facts.one_task_per_core = true;
  assert_int_equal(site.assess(tasks(600)).prospect->least[kCpu], 1200);
  assert_int_equal(site.assess(tasks(4, 3)).prospect->least[kCpu], 16);
  assert_int_equal(site.assess(tasks(600)).prospect->least[kNode], 5);
}

TEST(limits_must_hold_together_on_some_nodes) {
  PlainSite site({PlainSite::kind(1, 8, 1), PlainSite::kind(2, 32, 1)});
  Request request = tasks(24);
  request.exclusive = true;
  site.own.bounds = {{Limit::MaxTresPerJob, kCpu, 32}};
  assert_true(site.assess(request).verdict == Verdict::Ok);
  site.own.bounds.push_back({Limit::MaxTresPerJob, kNode, 2});
  assert_true(site.assess(request).verdict == Verdict::Never);
}

// No cluster of these releases is run, so this holds what their source says.
TEST(newer_releases_count_less_at_submission) {
  PlainSite site({PlainSite::kind(2, 8, 1, 2)});
  site.facts.partitions[0].min_nodes = 2;
  site.job_qos.lifts_min_nodes = site.job_qos.deny_on_limit = true;
  site.own.bounds = {{Limit::MaxTresPerJob, kNode, 1}, {Limit::MaxTresPerJob, kMemory, 300}};
  assert_true(site.assess(tasks(2)).verdict == Verdict::Never);
  site.facts.dialect.qos_keeps_min_nodes_off = true;
  assert_true(site.assess(tasks(2)).verdict == Verdict::Ok);

  Request request = tasks(4);
  request.gres = {{"gpu", "", "gpu", 0, 1}};
  site.facts.partitions[0].default_memory_per_gpu = 200;
  assert_true(site.assess(request).verdict == Verdict::Never);
  site.facts.dialect.gpu_default_in_estimate = true;
  assert_true(site.assess(request).verdict == Verdict::Ok);
}

// With many kinds the pools are coarser, and must still never exclude a real allocation.
TEST(no_allocation_costs_less_than_the_least_demand) {
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    std::vector<NodeKind> kinds;
    for (Count count = random() % 7 + 1; count > 0; --count)
      kinds.push_back(PlainSite::kind(random() % 2 + 1, random() % 8 + 1, random() % 2 + 1));
    PlainSite site(kinds);
    site.facts.one_task_per_core = true;
    Count cpus = 0;
    Count count = 0;
    const Count nodes = random() % 6 + 1;
    for (Count node = 0; node < nodes; ++node) {
      const NodeKind& kind = kinds[random() % kinds.size()];
      const Count cores = random() % kind.cores + 1;
      count += cores;
      cpus += cores * kind.threads;
    }
    site.own.bounds = {{Limit::MaxTresPerJob, kCpu, cpus}, {Limit::MaxTresPerJob, kNode, nodes}};
    assert_true(site.assess(tasks(count)).verdict == Verdict::Ok);
  }
}

TEST(extreme_requests_get_a_short_answer) {
  std::mt19937_64 random(3);
  Gate gate;
  EmptyQueue queue;
  Problems problems;
  Policy policy =
      parse_arguments({"MaxCores=40", "MaxSubmitNodes=99", "Layout=balanced"}, "here", problems);
  policy.resolve_names({});
  PlainSite site({PlainSite::kind(2, 8, 2, 4), PlainSite::kind(4, 3, 1)});
  site.own.bounds = {{Limit::MaxTresPerNode, kCpu, 3}, {Limit::MaxTresMinsPerJob, kMemory, 9999}};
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
    request.time = Cap(any(0xfffffffd));
    request.memory = {random() % 2 == 0 ? Memory::Per::Cpu : Memory::Per::Node,
                      any(UINT64_MAX / 2)};
    if (random() % 2 == 0) request.gres = {{"gpu", "", "gpu", any(UINT64_MAX), 0, 0, random() % 2}};
    request.exclusive = random() % 4 == 0;
    const Answer answer = gate.admit(Submission{request}, {site, queue, policy});
    assert_true(answer.message.size() < 4096);
    assert_int_equal(answer.refusal.has_value(), !answer.message.empty());
  }
}
