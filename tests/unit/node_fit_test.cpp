#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_node_that_is_too_small_gets_slurms_own_line) {
  PlainView view;
  const auto line = [&](const char* options) {
    return view.assess(sbatch(options)).refusal.value_or(Refusal()).slurm_line;
  };
  assert_text(line("-c17"), "CPU count per node can not be satisfied");
  assert_text(line("--mem=16001"), "Memory specification can not be satisfied");
  assert_text(line("--tmp=1"), "Temporary disk specification can not be satisfied");
  for (const char* options :
       {"--sockets-per-node=3", "--cores-per-socket=9", "--threads-per-core=2"})
    assert_text(line(options), "Socket, core and/or thread specification can not be satisfied");
  assert_text(view.verdict("-c16 --mem=16000 --sockets-per-node=2 --cores-per-socket=8"), "ok");
}

TEST(one_node_must_hold_its_tasks_with_their_memory_and_gpus) {
  PlainView view({PlainView::kind(2, 8, 1, 2)});
  assert_text(view.verdict("-c9 --mem-per-cpu=2000"), "never: BadConstraints 18000/16000");
  assert_text(view.verdict("--ntasks-per-socket=9"), "never: BadConstraints 9/8");
  assert_text(view.verdict("--ntasks-per-node=5 --ntasks-per-socket=2"),
              "never: BadConstraints 5/4");
  assert_text(view.verdict("--gres=gpu:3"), "never: BadConstraints 3/2");
  assert_text(view.verdict("--gres=gpu:2 --cpus-per-gpu=9"), "never: BadConstraints 18/16");
  assert_text(view.verdict("--gres=gpu:2 --mem-per-gpu=9000"), "never: BadConstraints 18000/16000");
}

TEST(memory_and_max_cpus_per_node_spread_a_job_over_more_nodes) {
  PlainView view;
  assert_text(view.counted("-n16 --mem-per-cpu=4000", kNode), "4");
  view.main().max_cpus_per_node = MaybeUnlimited(6);
  assert_text(view.counted("-n16", kNode), "3");
  assert_text(view.verdict("--exclusive"), "never: BadConstraints 16/6");
}

TEST(constraints_and_node_lists_choose_among_the_nodes) {
  PlainView view({PlainView::kind(1, 4, 1), PlainView::kind(2, 8, 1)}, 2);
  assert_text(view.verdict("-c8"), "ok");
  assert_text(view.verdict("-c8 --constraint=k0"), "never: BadConstraints 8/4");
  assert_text(view.verdict("-c8 --exclude=n2"), "ok");
  assert_text(view.verdict("-c8 --exclude=n2,n3"), "never: BadConstraints 8/4");
  assert_text(view.verdict("-c8 --nodelist=n0"), "never: BadConstraints 8/4");
  assert_text(view.verdict("--constraint=k0&k1"), "never: BadConstraints");
}

TEST(hardware_refuses_nothing_where_nodes_may_join) {
  PlainView view;
  view.facts.dynamic_nodes = true;
  assert_text(view.verdict("-N20 -c64 --gres=gpu:8"), "ok");
  view.own.limits = {{LimitId::MaxTresPerJob, kCpu, 63}};
  assert_text(view.verdict("-c64"), "never: AssocMaxCpuPerJobLimit 64/63");
}
