#include <random>

#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_task_to_a_core_counts_its_threads) {
  PlainView view({PlainView::kind(2, 64, 2)});
  view.facts.one_task_per_core = true;
  assert_int_equal(view.assess(tasks(600)).route_result->least[kCpu], 1200);
  assert_int_equal(view.assess(tasks(4, 3)).route_result->least[kCpu], 16);
  assert_int_equal(view.assess(tasks(600)).route_result->least[kNode], 5);
}

// Slurm gave such a job 14 CPUs, though its 4 GPUs ask for 16.
TEST(cpus_per_gpu_are_not_certain_with_tasks_per_node_on_several_nodes) {
  PlainView view({PlainView::kind(2, 4, 1, 4)});
  const auto least = [&](const std::string& options) {
    return view.assess(sbatch(options + " --gpus=4 --cpus-per-gpu=4")).route_result->least[kCpu];
  };
  assert_int_equal(least("-N2 -n11"), 16);
  assert_true(least("-N2 -n11 --ntasks-per-node=6") <= 14);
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

TEST(slurm_counts_whole_cpus_cores_sockets_or_nodes) {
  PlainView view({PlainView::kind(2, 4, 2)});
  view.main().unit = Unit::Cpu;
  assert_text(view.counted("-N1 -n3", kCpu), "3");
  view.main().unit = Unit::Core;
  assert_text(view.counted("-N1 -n3", kCpu), "4");
  view.main().unit = Unit::Socket;
  view.main().selects_sockets = true;
  assert_text(view.counted("-N1 -n3 --distribution=block:block", kCpu), "8");
  assert_text(view.counted("-N1 -n3", kCpu), "8-16");
  view.main().unit = Unit::Node;
  assert_text(view.counted("-N1 -n3", kCpu), "16");
}

TEST(an_exclusive_job_counts_every_cpu_and_gpu_of_its_nodes) {
  PlainView view({PlainView::kind(2, 8, 1, 4, "a100")});
  assert_text(view.counted("-n17 --exclusive", kNode), "2");
  assert_text(view.counted("-n17 --exclusive", kCpu), "32");
  assert_text(view.counted("-n17 --exclusive", kGpu), "8");
  assert_text(view.counted("-n17 --exclusive", kA100), "8");
  assert_text(view.counted("-n17 --exclusive", kMemory), "3200");
}

TEST(mixed_hardware_gives_a_range) {
  PlainView view({PlainView::kind(1, 8, 1), PlainView::kind(2, 16, 1)});
  assert_text(view.counted("-N2 --exclusive", kCpu), "16-64");
  assert_text(view.counted("-N1 --mem=0", kMemory), "8000-32000");
  assert_text(view.counted("-n32", kNode), "1-4");
}

TEST(memory_is_counted_per_node_cpu_or_gpu) {
  PlainView view({PlainView::kind(2, 4, 2, 4)});
  assert_text(view.counted("-N3 --mem=1000", kMemory), "3000");
  assert_text(view.counted("-N1 -n3 --mem-per-cpu=500", kMemory), "2000");
  assert_text(view.counted("-N1 --gres=gpu:3 --mem-per-gpu=700", kMemory), "2100");
}

TEST(gres_are_counted_per_job_node_socket_or_task) {
  PlainView view({PlainView::kind(2, 8, 1, 4, "a100")});
  assert_text(view.counted("--gpus=3", kGpu), "3");
  assert_text(view.counted("-N3 --gres=gpu:2", kGpu), "6");
  assert_text(view.counted("-N1 -n3 --gpus-per-task=1", kGpu), "3");
  assert_text(view.counted("-N1 --sockets-per-node=2 --gpus-per-socket=2", kGpu), "2-4");
  assert_text(view.counted("--gres=gpu:a100:2", kA100), "2");
}

TEST(a_node_range_is_taken_in_full_unless_the_job_says_otherwise) {
  PlainView view;
  assert_text(view.counted("-N2-5", kNode), "2-5");
  assert_text(view.counted("-N2-5 --use-min-nodes", kNode), "2");
}

TEST(nodes_can_be_too_few_or_too_small_together) {
  PlainView view({PlainView::kind(2, 8, 1, 2), PlainView::kind(1, 4, 1)});
  assert_text(view.verdict("-N2 -n33"), "never: BadConstraints 33/32");
  assert_text(view.verdict("-N9 --gres=gpu:1"), "never: BadConstraints 9/8");
  assert_text(view.verdict("--gpus=17"), "never: BadConstraints 17/16");
}

TEST(under_cr_socket_tasks_of_several_cpus_fill_one_socket_after_another) {
  PlainView view({PlainView::kind(4, 4, 1)});
  view.main().unit = Unit::Socket;
  view.main().selects_sockets = true;
  assert_text(view.counted("-N1 -n1 -c3", kCpu), "4");
  assert_text(view.counted("-N1 -n2 -c2", kCpu), "4");
  assert_text(view.counted("-N1 -n4 -c3", kCpu), "12-16");
  assert_text(view.counted("-N1 -n4", kCpu), "4-16");
  assert_text(view.counted("-N1 -n1 -c5", kCpu), "8-16");
}

TEST(under_select_linear_a_job_is_sure_only_of_the_gres_that_it_asks_for) {
  PlainView view({PlainView::kind(2, 6, 1, 2)}, 1);
  view.facts.select_linear = true;
  view.main().unit = Unit::Node;
  assert_text(view.counted("-n1", kGpu), "0-2");
  assert_text(view.counted("-n1 --gres=gpu:1", kGpu), "1-2");
}

// The figures are those that Slurm 22.05 gave these jobs.
TEST(the_cpus_that_max_mem_per_cpu_adds_are_not_certain_on_each_node) {
  PlainView view({PlainView::kind(4, 8, 1)});
  view.main().max_memory = {Memory::Per::Cpu, 2000};
  const auto least = [&](const std::string& options) {
    return view.assess(sbatch(options)).route_result->least[kCpu];
  };
  assert_int_equal(least("-N1 -n2 -c3 --mem-per-cpu=2001"), 12);
  assert_int_equal(least("-N3 -n3 -c3 --mem-per-cpu=2001"), 12);
  assert_int_equal(least("-N2 -n8 --mem-per-cpu=2001"), 15);
  assert_int_equal(least("-N1 --ntasks-per-node=3 -c2 --mem=14000"), 7);
  assert_true(least("-N2 --ntasks-per-node=3 --mem=14000") <= 14);
  assert_true(least("-N3 -n3 -c3 --mem=14000") <= 19);
}
