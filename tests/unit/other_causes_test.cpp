#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(an_unknown_name_gets_the_valid_ones_and_slurm_says_no) {
  Site site({PlainView::kind(2, 8, 1, 2, "A100"), PlainView::kind(1, 4, 1)});
  assert_contains(site.sentences("--constraint=K1"), "no node has the feature 'K1'");
  assert_contains(site.sentences("--constraint=K1"), "nearest first: k1, k0");
  assert_text(site.fixes("--constraint=K1"), "--constraint=k1");
  assert_text(site.fixes("--gres=gpu:a100:2"), "--gres=gpu:A100:2");
  assert_text(site.fixes("--licenses=Tool:2"), "--licenses=tool:2");
  assert_contains(site.sentences("--reservation=x"), "there is no reservation 'x'");
  assert_false(site.submit("--constraint=K1").refusal.has_value());
  site.visible.nodes = false;
  assert_lacks(site.message("--constraint=K1"), "k0");
}

TEST(a_reservation_is_explained_by_its_users_and_its_size) {
  Site site;
  site.reservations["class"] = "";
  site.reserved = {{"class", 0, 0, {0, 1}}};
  assert_contains(site.sentences("--reservation=class -N3"),
                  "it needs 3 nodes, and reservation class has 2");
  assert_contains(site.sentences("--reservation=class -n33"),
                  "it needs 33 CPUs, and reservation class has 32");
  site.kept_out_of_reservations = true;
  assert_contains(site.sentences("--reservation=class"),
                  "reservation class is not for your user or account");
}

TEST(a_partition_for_another_group_is_named) {
  Site site;
  site.main().allow_groups = {"staff"};
  site.add_partition("open");
  site.in_group = false;
  assert_text(site.message("-n1"), "");
  site.outside_groups = true;
  assert_contains(site.sentences("-n1"), "partition main is only for group staff (AllowGroups)");
  assert_text(site.message("--partition=open,main"), "");
  site.facts.partition_enforcement = PartitionEnforcement::All;
  assert_contains(site.sentences("--partition=open,main"), "only for group staff");
}

TEST(a_job_cannot_span_trees_of_switches_or_outnumber_a_feature) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(1, 4, 1)}, 2);
  assert_contains(site.sentences("-N3 --constraint=k0*3"),
                  "3 nodes with feature k0, and partition main has 2");
  site.facts.tree_of_node = {0, 0, 1, 1};
  site.facts.count_trees(site.main());
  assert_text(site.message("-N2"), "");
  assert_contains(site.sentences("-N3"), "no switch connects 3 nodes");
  assert_contains(site.sentences("-n9"), "no switch connects 9 CPUs");
  assert_contains(site.sentences("--nodelist=n0,n2"), "no switch connects the nodes n0,n2");
}

TEST(what_one_gpu_has_is_explained) {
  NodeKind kind = PlainView::kind(2, 8, 1, 2);
  kind.gres.push_back({"shard", "", 16, true, false});
  kind.most_cores_of_a_gpu = kind.most_shares_of_a_gpu = 8;
  kind.most_gpus_of_a_socket = 1;
  Site site({kind});
  site.facts.gres_names.emplace_back("shard");
  assert_contains(site.sentences("--gres=shard:9"), "one GPU has 8");
  assert_true(site.submit("--gres=shard:9").refusal.has_value());
  assert_contains(site.sentences("--gpus-per-socket=2 --sockets-per-node=1"),
                  "on one socket, and a socket has 1");
  Request bound = sbatch("--gres=gpu:1 -c9");
  bound.enforces_binding = true;
  assert_contains(unwrapped(site.submit({bound}).message), "one GPU is bound to 8 cores");
}

TEST(components_that_need_more_nodes_than_there_are_can_never_start) {
  Site site;
  assert_contains(unwrapped(site.submit_components({"-N5 --exclusive", "-N4 --exclusive"}).message),
                  "its components need 9 nodes together (5 + 4), and partition main has 8");
}
