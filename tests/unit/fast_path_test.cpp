// The fast path must never change a verdict.
#include <random>

#include "core/verdict/fast_path.hpp"
#include "plain_view.hpp"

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
  MaybeUnlimited cap(Count times, Count top) {
    return one_in(times) ? MaybeUnlimited(upto(top)) : MaybeUnlimited();
  }
  Memory memory(Count top) {
    if (one_in(8)) return {};
    return one_in(2) ? Memory{Memory::Per::Cpu, upto(top)}
                     : Memory{Memory::Per::Node, upto(top * 8)};
  }

  std::vector<LimitValue> bounds(bool of_qos) {
    std::vector<LimitValue> all;
    for (const LimitRow& row : limit_table()) {
      if ((of_qos ? row.qos : row.association).order == 0 || !one_in(25)) continue;
      const bool by_minutes = row.measure == Measure::TresMinutes;
      const TresIndex id = row.measure == Measure::Tres || by_minutes ? upto(6) - 1 : 0;
      const Count top = (id == kMemory ? 40000 : id == kCpu || id == kBilling ? 80 : 6);
      all.push_back({row.id, id, upto(top * (by_minutes ? 60 : 1)) - 1, upto(8) - 1});
    }
    return all;
  }

  void vary(PlainView& view) {
    const bool is_new = one_in(2);
    view.facts.behaviour = {is_new, is_new, is_new, is_new, is_new, is_new, is_new, is_new, is_new,
                            is_new, is_new, is_new, is_new, is_new, is_new, is_new, is_new};
    view.facts.one_task_per_core = one_in(2);
    view.facts.enforces_safe = one_in(2);
    view.facts.partition_enforcement = static_cast<PartitionEnforcement>(upto(3) - 1);
    Partition& partition = view.facts.partitions[0];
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
    view.own.limits = bounds(false);
    view.parent.limits = bounds(false);
    for (Qos* qos : {&view.job_qos, &view.partition_qos}) {
      qos->limits = bounds(true);
      qos->deny_on_limit = one_in(2);
      qos->over_partition_qos = one_in(3);
      qos->partition_time_limit = qos->partition_min_nodes = qos->partition_max_nodes = one_in(8);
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
    request.mincpus = maybe(6, 12);
    if (one_in(5)) request.tasks_per_core = cap(2, 2);
    if (one_in(2)) request.memory = memory(1500);
    if (!one_in(3)) request.time = one_in(12) ? MaybeUnlimited() : MaybeUnlimited(upto(60));
    if (one_in(5)) request.gres = {{"gpu", "", "gpu", 0, upto(3)}};
    if (one_in(6)) request.array = "1-3";
    request.threads_per_core = maybe(20, 2);
    request.exclusive = one_in(20);
    request.spread_job = one_in(10);
    request.use_min_nodes = one_in(10);
    return request;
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
      kinds.push_back(PlainView::kind(dice.upto(2), dice.upto(8), dice.upto(2), dice.upto(3) - 1));
    PlainView view(kinds, dice.upto(5));
    dice.vary(view);
    for (int turn = 0; turn < 25; ++turn) {
      const Request request = dice.request();
      const bool passes = fast_path_accepts(request, resolve(request, view), view);
      const Judgement judgement = view.assess(request, Question::CanEverStart);
      if (passes && judgement.refusal)
        fail_msg("round %d, turn %d: %s", round, turn, judgement.findings[0].reason().c_str());
      screened += passes;
      refused += judgement.refusal.has_value();
    }
  }
  assert_true(screened > 5000 && refused > 5000);
}

TEST(the_fast_path_takes_the_options_that_it_lists) {
  PlainView view({PlainView::kind(2, 8, 1, 4)});
  for (const char* options :
       {"", "-n4 -c2", "-N2-3 --use-min-nodes", "-N2 --ntasks-per-node=4", "--mem=1G --time=10",
        "--account=team --partition=main --qos=normal", "--array=1-5", "--gres=gpu:2"}) {
    const Request request = sbatch(options);
    if (!fast_path_accepts(request, resolve(request, view), view)) fail_msg("'%s'", options);
  }
}

// Each of these jobs fits with room to spare, so only its last option can be the cause.
TEST(the_fast_path_decides_no_request_with_an_option_that_it_does_not_list) {
  PlainView view({PlainView::kind(2, 8, 1, 4)});
  view.facts.kinds[0].tmp_disk = 1000;
  for (const char* option : {"--constraint=k0",
                             "--nodelist=n0",
                             "--exclude=n0",
                             "--ntasks-per-socket=2",
                             "--sockets-per-node=1",
                             "--cores-per-socket=1",
                             "--threads-per-core=1",
                             "--tmp=1",
                             "--licenses=tool",
                             "--time-min=1",
                             "--deadline=noon",
                             "--exclusive",
                             "--overcommit",
                             "--spread-job",
                             "--core-spec=1",
                             "--distribution=plane=1",
                             "--gpus=1",
                             "--gpus-per-task=1",
                             "--gpus-per-socket=1",
                             "--ntasks-per-gpu=1",
                             "--cpus-per-gpu=1",
                             "--mem-per-gpu=1"}) {
    const Request request = sbatch(std::string("-n2 ") + option);
    assert_text(brief(view.assess(request)), "ok");
    if (fast_path_accepts(request, resolve(request, view), view)) fail_msg("'%s'", option);
  }
}
