#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(max_mem_per_cpu_adds_cpus) {
  PlainView view;
  view.main().max_memory = {Memory::Per::Cpu, 1000};
  assert_text(view.counted("-n2 --mem-per-cpu=3000", kCpu), "6");
  assert_text(view.counted("-n2 --mem-per-cpu=3000", kMemory), "6000");
  assert_text(view.counted("--mem-per-cpu=3000", kCpu), "3");
  assert_text(view.counted("-n1 --mem=4500", kCpu), "5");
  assert_text(view.counted("-N1 --ntasks-per-node=2 --mem=6000", kCpu), "6");
}

TEST(newer_releases_divide_the_added_cpus_among_the_tasks) {
  PlainView view;
  view.main().max_memory = {Memory::Per::Cpu, 1000};
  assert_text(view.counted("-N1 -n2 --mem=5000", kCpu), "5");
  view.facts.behaviour.memory_resets_task_size = true;
  assert_text(view.counted("-N1 -n2 --mem=5000", kCpu), "6");
}

TEST(a_job_over_max_mem_per_node_never_starts) {
  PlainView view;
  view.main().max_memory = {Memory::Per::Node, 4000};
  assert_text(view.verdict("--mem=4000"), "ok");
  assert_text(view.verdict("--mem=4001"), "never: MaxMemPerLimit 4001/4000");
  assert_text(view.verdict("--mem=0"), "never: MaxMemPerLimit 16000/4000");
  assert_text(view.verdict("-N2 -n10 --mem-per-cpu=1000"), "never: MaxMemPerLimit 5000/4000");
  assert_text(view.verdict("--exclusive --mem-per-cpu=500"), "never: MaxMemPerLimit 8000/4000");
}

TEST(defaults_per_gpu_give_way_to_the_users_options) {
  PlainView view({PlainView::kind(2, 8, 1, 4)});
  view.main().default_cpus_per_gpu = 3;
  view.main().default_memory_per_gpu = 2000;
  assert_text(view.counted("--gres=gpu:2", kCpu), "6");
  assert_text(view.counted("--gres=gpu:2", kMemory), "4000");
  assert_text(view.counted("--gres=gpu:2 --cpus-per-gpu=4", kCpu), "8");
  assert_text(view.counted("--gres=gpu:2 -c2", kCpu), "2");
  assert_text(view.counted("--gres=gpu:2 --mem=500", kMemory), "500");
}

TEST(billing_is_the_weighted_sum_or_with_max_tres_the_largest_part) {
  PlainView view({PlainView::kind(2, 8, 1, 4)});
  const char* job = "-N1 -n4 --mem=8G --gres=gpu:2 --licenses=tool:3";
  assert_text(view.counted(job, kBilling), "4");
  view.main().billing_weights = {1, 0.25 / 1024, 0, 0, 0, 5, 0, 1};
  assert_text(view.counted(job, kBilling), "19");  // 4 + 2 + 10 + 3
  view.facts.bills_max_tres = true;
  assert_text(view.counted(job, kBilling), "13");  // licenses belong to no node, and are added
}

TEST(min_nodes_and_a_node_list_raise_the_node_count) {
  PlainView view;
  assert_text(view.counted("--nodelist=n0,n1,n2", kNode), "3");
  view.main().min_nodes = 2;
  assert_text(view.counted("-n4", kNode), "2");
}

TEST(too_few_tasks_for_its_tasks_per_node_may_be_all_the_cpus_of_a_job) {
  PlainView view;
  assert_text(view.counted("-N3 -n8 --ntasks-per-node=4", kCpu), "12");
  view.facts.behaviour.cpus_follow_tasks = true;
  assert_text(view.counted("-N3 -n8 --ntasks-per-node=4", kCpu), "8-12");
  assert_text(view.counted("-N3 --ntasks-per-node=4", kCpu), "12");
}
