#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_minimum_refuses_a_small_job_and_raises_a_range) {
  Site site;
  site.rules("MinNodes=3");
  assert_text(site.added("-N2"), "never: SgateMinNodes 2/3");
  assert_text(site.added("-n8"), "never: SgateMinNodes 1/3");
  assert_text(site.added("-n48"), "");
  assert_text(site.added("-N1-6"), "--nodes=3-6");
  assert_text(site.fixes("-n8"), "--nodes=3");
  site.rules("MinCores=4");
  assert_text(site.added("-n3"), "never: SgateMinCores 3/4");
  assert_text(site.added("--exclusive"), "");
  assert_text(site.fixes("-n3"), "--ntasks=4");
  assert_text(site.fixes("-n1"), "--cpus-per-task=4");
}

TEST(gpus_count_in_every_spelling_and_with_whole_nodes) {
  Site site({PlainView::kind(2, 8, 1, 4), PlainView::kind(2, 4, 1, 2)});
  site.rules("MinGPUs=1 MaxGPUs=3");
  assert_text(site.added("-n1"), "never: SgateMinGPUs 0/1");
  assert_text(site.fixes("-n1"), "--gres=gpu:1");
  assert_text(site.added("--gpus=4"), "never: SgateMaxGPUs 4/3");
  assert_text(site.added("-n4 --gpus-per-task=1"), "never: SgateMaxGPUs 4/3");
  assert_text(site.added("-N1-8 --gres=gpu:1"), "--nodes=1-3");
  assert_true(site.check("--exclusive").rewrite.excluded_kinds == std::vector<std::size_t>{0});
  assert_text(name_of(site.submit_components({"--gpus=2", "--gpus=2"}).verdict), "never");
}

TEST(cores_and_memory_are_held_against_the_gpus) {
  Site site({PlainView::kind(2, 8, 1, 4)});
  site.rules("MaxCoresPerGPU=4 MaxMemPerGPU=4000");
  assert_text(site.added("-n16"), "");
  assert_text(site.added("--exclusive --mem=0"), "");
  assert_text(site.added("--gres=gpu:2 -c8 --mem=8000"), "");
  assert_text(site.added("--gres=gpu:2 -c9 --mem=8000"), "never: SgateMaxCoresPerGPU 5/4");
  assert_text(site.added("--gres=gpu:2 --mem=0"), "never: SgateMaxMemPerGPU 8000/4000");
  assert_text(site.fixes("--gres=gpu:1 -c8 --mem=100"), "--gres=gpu:2 | --cpus-per-task=4");
}

TEST(memory_per_node_rules_out_nodes_and_uneven_shares) {
  Site site({PlainView::kind(2, 8, 1), PlainView::kind(2, 4, 1)});
  site.rules("MaxMemPerNode=8000");
  assert_text(site.added("--mem=8001"), "never: SgateMaxMemPerNode 8001/8000");
  assert_true(site.check("--mem=0").rewrite.excluded_kinds == std::vector<std::size_t>{0});
  assert_text(site.added("-N2 -n12 --mem-per-cpu=1000"), "--ntasks-per-node=6 --mincpus=6");
  assert_text(site.added("-N2 -n20 --mem-per-cpu=1000"), "never: SgateMaxMemPerNode 10000/8000");
  site.rules("MinMemPerNode=6000");
  assert_text(site.added("-n6 --mem-per-cpu=1000"), "--nodes=1 --use-min-nodes");
  assert_text(site.fixes("-n2 --mem-per-cpu=1000"), "--mem-per-cpu=3000M");
}

TEST(whole_nodes_are_demanded_or_forbidden) {
  Site site;
  site.rules("WholeNodes=multinode");
  assert_text(site.added("-N2 -n32"), "");
  assert_text(site.added("-n8"), "--nodes=1 --use-min-nodes");
  assert_text(site.added("-n32"), "--nodes=1-2 --use-min-nodes");
  assert_text(site.fixes("-N2 -n16"), "--exclusive");
  assert_contains(site.sentences("-N2 --ntasks-per-node=9"),
                  "it takes 9 of a node's 16 cores, and on several nodes it must fill each");
  site.rules("WholeNodes=always");
  assert_text(site.added("-n8"), "never: SgateWholeNodes 8/16");
  site.rules("WholeNodes=never");
  assert_text(site.added("-n16"), "");
  assert_text(site.fixes("--exclusive"), "--exclusive=user");
}

TEST(an_exclusive_partition_in_a_list_fills_no_node_of_another) {
  Site site;
  site.add_partition("whole").unit = Unit::Node;
  site.rules("WholeNodes=always");
  assert_text(site.added("--partition=main,whole"), "--partition=whole");
}

TEST(max_sockets_packs_a_job_and_an_update_cannot_undo_that) {
  Site site({PlainView::kind(4, 4, 1, 2)});
  site.rules("MaxSockets=2");
  assert_text(site.added("-n2"), "");
  assert_text(site.added("-n7"), "--cores-per-socket=4 --distribution=block:block");
  assert_text(site.added("-c4 --gpus=1"),
              "--ntasks-per-socket=1 --cores-per-socket=2 --distribution=block:block");
  assert_text(site.added("-N1 --ntasks-per-node=4 --gpus=1"), "never: SgateMaxSockets 4/2");
  site.facts.kinds[0].most_cores_of_a_gpu = 4;
  assert_text(site.added("-N1 --ntasks-per-node=4 --gpus=1"), "--gres-flags=enforce-binding");
  assert_text(site.added("-n9"), "never: SgateMaxSockets 3/2");
  assert_text(site.added("--exclusive"), "never: SgateMaxSockets 4/2");
  assert_true(site.update("-n2", "-n4").refusal.has_value());
}

TEST(without_steps_a_shape_rule_still_holds) {
  Site site({PlainView::kind(2, 8, 1), PlainView::kind(2, 4, 1)});
  site.rules("MaxMemPerNode=8000 MinNodes=2");
  site.steps = StepBudget(0);
  assert_text(site.added("-N2 --mem=8000"), "");
  assert_text(site.added("-N1-4 --mem=8000"), "--nodes=2-4");
  assert_text(site.added("-N2 --mem=0"), "never: SgateMaxMemPerNode 16000/8000");
}

TEST(a_job_in_a_reservation_of_cores_is_not_held_to_fewer_nodes) {
  Site site;
  site.reservations["cores"] = "";
  site.rules("WholeNodes=multinode");
  assert_contains(site.added("-n32"), "--nodes=");
  assert_contains(site.added("-n32 --reservation=cores"), "never: SgateWholeNodes");
}

TEST(under_cr_socket_a_job_has_the_memory_of_every_socket_that_its_tasks_are_dealt_to) {
  Site site({PlainView::kind(2, 4, 1)});
  site.main().unit = Unit::Socket;
  site.main().selects_sockets = true;
  site.rules("MaxMemPerNode=799");
  assert_text(site.added("-N1 -n2"), "--distribution=block:block");
  assert_contains(site.added("-N1 -n5"), "never: SgateMaxMemPerNode 800/799");
  assert_text(site.added("-N1 -n2 -c2"), "");
  assert_text(site.added("-N1 -n4 --distribution=block:block"), "");
}

TEST(under_cr_socket_a_specialised_core_can_cost_a_further_socket) {
  NodeKind kind = PlainView::kind(4, 8, 1);
  kind.cores = kind.cpus = 31;
  Site site({kind});
  site.main().unit = Unit::Socket;
  site.main().selects_sockets = true;
  for (const char* rule : {"MaxCores=30", "MaxSockets=3"}) {
    site.rules(rule);
    assert_contains(site.added("-N1 -n24 --distribution=block:block"), "never: ");
    assert_lacks(site.added("-N1 -n16 --distribution=block:block"), "never: ");
  }
  site.rules("MaxCores=8");
  assert_lacks(site.added("-n1 -c3"), "never: ");
  assert_contains(site.added("-N1 -n8"), "never: ");
}

TEST(under_cr_socket_a_job_with_gpus_is_counted_every_socket_that_it_may_get) {
  Site site({PlainView::kind(2, 8, 1, 2)});
  site.main().unit = Unit::Socket;
  site.main().selects_sockets = true;
  site.rules("MaxCoresPerGPU=8");
  assert_text(site.added("-n1 --gres=gpu:1"), "");
  assert_contains(site.added("-N1 -n2 --gres=gpu:1"), "never: SgateMaxCoresPerGPU 16/8");
}

TEST(nodes_that_only_tasks_per_node_adds_bring_no_gpus) {
  Site site({PlainView::kind(2, 8, 1, 2)});
  site.rules("MaxCoresPerGPU=1");
  assert_text(site.added("-n2 --ntasks-per-node=1 --gpus=2"), "");
  assert_contains(site.added("-n3 --ntasks-per-node=1 --gpus=2"), "never: SgateMaxCoresPerGPU");
}

TEST(default_cpus_per_gpu_meet_no_minimum_for_a_job_with_tasks_per_gpu) {
  Site site({PlainView::kind(2, 8, 1, 4)});
  site.main().default_cpus_per_gpu = 2;
  site.rules("MinCores=2");
  assert_text(site.added("--gres=gpu:1"), "");
  assert_text(site.added("--gres=gpu:1 --ntasks-per-gpu=1"), "never: SgateMinCores 1/2");
}

TEST(a_whole_node_brings_the_memory_of_its_explicit_gpus) {
  Site site({PlainView::kind(2, 8, 1, 4)});
  site.facts.kinds[0].gres[0].comes_with_node = false;
  site.rules("MaxMemPerNode=7999");
  assert_text(site.added("-N1 --gres=gpu:1 --mem-per-gpu=2000"), "");
  assert_text(site.added("-N1 --gres=gpu:1 --mem-per-gpu=2000 --exclusive"),
              "never: SgateMaxMemPerNode 8000/7999");
}

TEST(a_node_that_only_the_tasks_need_is_not_counted_a_gpu) {
  Site site({PlainView::kind(2, 8, 1, 4)});
  site.rules("MinGPUs=2");
  assert_text(site.added("-n32 --gpus=1"), "never: SgateMinGPUs 1/2");
  assert_text(site.added("-n32 --gres=gpu:1"), "");
}

TEST(a_rewrite_that_leaves_only_reserved_nodes_is_a_refusal) {
  Site site({PlainView::kind(2, 8, 1), PlainView::kind(2, 4, 1)}, 2);
  site.rules("MaxMemPerNode=8000");
  assert_text(site.added("--mem=0"), "--exclude=(nodes on which it would break a rule)");
  site.reserved = {{"long", 0, kStandingSeconds, {2, 3}}};
  assert_text(site.added("--mem=0"), "never: SgateMaxMemPerNode 16000/8000");
  site.rules("MaxCores=8");
  assert_text(site.added("--exclusive"), "never: SgateMaxCores 16/8");
  assert_contains(site.sentences("--exclusive"), "keep to the rule are reserved for a long time");
  site.reserved[0].end = 3600;
  assert_text(site.added("--exclusive"), "--exclude=(nodes with too many cores)");
}

TEST(a_node_cap_that_holds_only_on_reserved_nodes_is_a_refusal) {
  Site site({PlainView::kind(2, 8, 1), PlainView::kind(2, 2, 1)}, 4);
  site.rules("MaxNodes=2");
  assert_text(site.added("-n16"), "--nodes=1-2 --use-min-nodes");
  site.reserved = {{"long", 0, kStandingSeconds, {0, 1, 2, 3}}};
  assert_text(site.added("-n16"), "never: SgateMaxNodes 4/2");
  assert_text(site.added("-n8"), "--nodes=1-2 --use-min-nodes");
}

TEST(an_overcommitted_job_with_gres_is_counted_the_memory_of_a_whole_core) {
  Site site({PlainView::kind(2, 4, 2, 2)});
  site.main().unit = Unit::Cpu;
  site.rules("MaxMemPerNode=199");
  assert_text(site.added("-N1 -n7 --overcommit --gpus=1"), "never: SgateMaxMemPerNode 200/199");
  assert_text(site.added("-N1 -n7 --overcommit"), "");
}

TEST(one_node_with_gpus_among_many_kinds_counts_the_cores_of_the_others) {
  Site site({PlainView::kind(1, 4, 1, 2), PlainView::kind(1, 5, 1), PlainView::kind(1, 6, 1),
             PlainView::kind(1, 7, 1), PlainView::kind(1, 8, 1)});
  site.rules("MaxCoresPerGPU=4");
  assert_true(site.check("-N1 --exclusive").rewrite.empty());
  assert_true(site.check("-N2 --exclusive").rewrite.excluded_kinds == std::vector<std::size_t>{0});
}
