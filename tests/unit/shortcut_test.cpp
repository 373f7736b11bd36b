// The two shortcuts of the gate must never change a verdict.
#include <random>

#include "core/gate/gate.hpp"
#include "core/verdict/fast_path.hpp"
#include "plain_site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

struct Dice {
  std::mt19937 random{7};

  Count upto(Count top) { return random() % top + 1; }
  bool one_in(Count times) { return upto(times) == 1; }
  std::optional<Count> maybe(Count times, Count top) {
    return one_in(times) ? std::optional(upto(top)) : std::nullopt;
  }
  Cap cap(Count times, Count top) { return one_in(times) ? Cap(upto(top)) : Cap(); }
  Memory memory(Count top) {
    if (one_in(8)) return {};
    return one_in(2) ? Memory{Memory::Per::Cpu, upto(top)}
                     : Memory{Memory::Per::Node, upto(top * 8)};
  }

  std::vector<Bound> bounds(bool of_qos) {
    std::vector<Bound> all;
    for (const LimitRow& row : limit_table()) {
      if ((of_qos ? row.qos : row.association).order == 0 || !one_in(25)) continue;
      const bool by_minutes = row.measure == Measure::ResourceMinutes;
      const ResourceId id = row.measure == Measure::Resource || by_minutes ? upto(6) - 1 : 0;
      const Count top = (id == kMemory ? 40000 : id == kCpu || id == kBilling ? 80 : 6);
      all.push_back({row.id, id, upto(top * (by_minutes ? 60 : 1)) - 1, upto(8) - 1});
    }
    return all;
  }

  void vary(PlainSite& site) {
    const bool is_new = one_in(2);
    site.facts.dialect = {is_new, is_new, is_new, is_new, is_new, is_new, is_new, is_new, is_new};
    site.facts.one_task_per_core = one_in(2);
    site.facts.safe_budgets = one_in(2);
    site.facts.partition_enforcement = static_cast<PartitionEnforcement>(upto(3) - 1);
    Partition& partition = site.facts.partitions[0];
    partition.unit = static_cast<Unit>(upto(4) - 1);
    partition.counts_memory = !one_in(4);
    partition.default_memory = memory(900);
    if (const Memory most = memory(1500); one_in(4) && most.mib > 0) partition.max_memory = most;
    partition.max_time = cap(3, 100);
    if (one_in(3)) partition.default_time = cap(1, 80);
    partition.max_nodes = cap(4, 5);
    partition.min_nodes = maybe(6, 3).value_or(0);
    partition.max_cpus_per_node = cap(5, 24);
    partition.default_cpus_per_gpu = maybe(9, 4).value_or(0);
    if (one_in(3)) partition.billing_weights = {1, 0.001, 0, 2, 0, 5};
    site.own.bounds = bounds(false);
    site.parent.bounds = bounds(false);
    for (Qos* qos : {&site.job_qos, &site.partition_qos}) {
      qos->bounds = bounds(true);
      qos->deny_on_limit = one_in(2);
      qos->over_partition_qos = one_in(3);
      qos->lifts_max_time = qos->lifts_min_nodes = qos->lifts_max_nodes = one_in(8);
      qos->usage_factor = static_cast<double>(upto(4));
      qos->usage_factor_safe = one_in(12);
      if (one_in(12)) qos->limit_factor = 0.5;
    }
  }

  Request request() {
    Request request = tasks(upto(one_in(2) ? 4 : 30), maybe(3, 5).value_or(1));
    if (one_in(4)) request.tasks.reset();
    if (one_in(8)) request.min_cpus = upto(30);
    request.min_nodes = maybe(3, 3);
    if (one_in(3)) request.max_nodes = request.min_nodes.value_or(1) + upto(3) - 1;
    request.tasks_per_node = maybe(4, 8);
    request.cpus_per_node = maybe(6, 12);
    if (one_in(5)) request.tasks_per_core = cap(2, 2);
    if (one_in(2)) request.memory = memory(1500);
    if (!one_in(3)) request.time = one_in(12) ? Cap() : Cap(upto(60));
    if (one_in(5)) request.gres = {{"gpu", "", "gpu", 0, upto(3)}};
    if (one_in(6)) request.array = "1-3";
    request.threads_per_core = maybe(20, 2);
    request.exclusive = one_in(20);
    request.spread = one_in(10);
    request.fewest_nodes = one_in(10);
    return request;
  }
};

// Counts the calls that only advice makes.
struct WatchedSite : PlainSite {
  using PlainSite::PlainSite;
  int searches = 0;

  std::vector<const Association*> associations() override {
    ++searches;
    return PlainSite::associations();
  }
};

}  // namespace

TEST(what_plainly_fits_is_also_judged_to_fit) {
  Dice dice;
  int screened = 0;
  int refused = 0;
  for (int round = 0; round < 4000; ++round) {
    std::vector<NodeKind> kinds;
    for (Count count = dice.upto(dice.one_in(8) ? 6 : 2); count > 0; --count)
      kinds.push_back(PlainSite::kind(dice.upto(2), dice.upto(8), dice.upto(2), dice.upto(3) - 1));
    PlainSite site(kinds, dice.upto(5));
    dice.vary(site);
    for (int turn = 0; turn < 25; ++turn) {
      const Request request = dice.request();
      const bool passes = plainly_fits(request, resolve(request, site), site);
      const Judgement judgement = site.assess(request, Depth::Admission);
      if (passes && judgement.refusal)
        fail_msg("round %d, turn %d: %s", round, turn, judgement.findings[0].reason().c_str());
      screened += passes;
      refused += judgement.refusal.has_value();
    }
  }
  assert_true(screened > 5000 && refused > 5000);
}

TEST(a_repeated_refusal_follows_every_change_that_bears_on_it) {
  Gate gate;
  EmptyQueue queue;
  Policy policy;
  WatchedSite site({PlainSite::kind(2, 8, 1)});
  const auto admit = [&](const Request& request) {
    return gate.admit(Submission{request}, {site, queue, policy});
  };
  site.own.bounds = {{Limit::MaxSubmitJobs, 0, 2, 2}};
  const Answer first = admit(tasks(4));
  const int searches_for_one = site.searches;
  for (int repeat = 0; repeat < 100; ++repeat) {
    const Answer again = admit(tasks(4));
    assert_true(again.refusal == first.refusal && again.message == first.message &&
                again.log == first.log);
  }
  assert_true(site.searches < 50 * searches_for_one);

  assert_true(admit(tasks(999)).verdict == Verdict::Never);
  site.own.bounds[0].used = 3;
  assert_contains(admit(tasks(4)).message, "with 3 queued");
  site.job_qos.bounds = {{Limit::MaxSubmitJobsPerUser, 0, 9, 3}};
  assert_false(admit(tasks(4)).refusal.has_value());
  site.job_qos.bounds.clear();
  ++policy.edition;
  policy.help = "ask";
  assert_contains(admit(tasks(4)).message, "help: ask");
}
