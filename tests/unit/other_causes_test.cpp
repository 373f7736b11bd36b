#include "site.hpp"

#include "core/verdict/dependency.hpp"

#include "check.hpp"
#include "core/rules/socket_layout.hpp"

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

TEST(a_job_lies_in_the_smallest_block_for_the_nodes_that_it_names) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(1, 4, 1)}, 2);
  site.facts.blocks = {{{0, 1}, {2, 3}}, {2, 4}};
  assert_text(site.message("-n8"), "");
  assert_text(site.message("-N3 -n9"), "");
  assert_contains(site.sentences("-n9"), "it needs 3 nodes, and Slurm keeps it to one block of 2");
  assert_text(site.fixes("-n9").substr(0, 9), "--nodes=3");
  assert_contains(site.sentences("--nodelist=n1,n2"), "n1,n2 are not in one block of 2 nodes");
  assert_false(site.submit("-n9").refusal.has_value());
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
  kind.cores_of_all_gpus = kind.cores;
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

TEST(feature_counts_in_brackets_each_need_nodes_of_their_own) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(1, 8, 1)}, 2);
  assert_text(site.message("--constraint=[k0*2&k1*1]"), "");
  assert_contains(site.sentences("-N2 --constraint=[k0*2&k1*1]"),
                  "its feature counts need 3 nodes, and --nodes or MaxNodes allows 2");
  assert_contains(site.sentences("--constraint=[(k0&k1)*1&k1*1]"),
                  "1 node with feature (k0&k1), and partition main has 0");
  assert_contains(site.sentences("-c8 --constraint=[k0*1&k1*1]"),
                  "with feature k0, and partition main has 0 that can serve it");
  site.rules("MinCores=3");
  assert_text(site.ruling("--constraint=[k0*2&k1*1]"), "ok");
}

TEST(a_preference_that_no_node_can_serve_is_explained_and_left_to_slurm) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(1, 8, 1)}, 2);
  assert_text(site.message("-c8 --prefer=k1"), "");
  assert_contains(site.sentences("-c8 --prefer=k0"), "tests --prefer as if it were --constraint");
  assert_contains(site.sentences("-c8 --prefer=k0"), "that --prefer leaves");
  assert_false(site.submit("-c8 --prefer=k0").refusal.has_value());
  assert_text(site.message("-c8 --prefer=k0 --hold"), "");
  site.main().max_time = MaybeUnlimited(60);
  assert_text(site.fixes("--time=90 --prefer=k1"), "--time=1:00:00");
}

TEST(a_preference_is_not_tested_for_a_job_that_needs_its_time_min) {
  Site site({PlainView::kind(1, 4, 1)}, 4);
  site.main().max_time = MaybeUnlimited(30);
  site.main().max_nodes = MaybeUnlimited(2);
  assert_contains(site.sentences("--time=30 --prefer=k0*4"), "its feature counts need 4 nodes");
  assert_text(site.message("--time=90 --time-min=10 --prefer=k0*4"), "");
  site.rules("MaxNodes=2");
  assert_text(site.message("--time=90 --time-min=10 --prefer=k0*4"), "");
}

TEST(a_node_that_is_both_required_and_excluded_is_explained) {
  assert_contains(Site().sentences("--nodelist=n0,n1 --exclude=n1"),
                  "--exclude rules out one of them");
}

TEST(a_task_count_can_be_held_against_max_nodes) {
  Site site;
  site.main().max_nodes = MaybeUnlimited(2);
  assert_text(site.message("-n8"), "");
  assert_contains(site.sentences("-n8 --spread-job"), "with a node for each task");
  assert_text(site.fixes("-n8 --spread-job"), "--nodes=2 | --ntasks=2");
  site.facts.behaviour.ends_node_range_at_tasks = true;
  assert_true(site.submit("-n8").refusal.has_value());
  assert_text(site.fixes("-n8"), "--nodes=1 | --ntasks=2");
  assert_text(site.message("-N1 -n8"), "");
}

TEST(a_job_in_a_reservation_is_offered_a_partition_that_has_its_nodes) {
  Site site;
  site.add_partition("long");
  site.main().max_time = MaybeUnlimited(60);
  site.reservations["class"] = "";
  site.reserved = {{"class", 0, 0, {0, 1}}};
  assert_contains(site.fixes("--reservation=class --time=90"), "--partition=long");
  site.reservations["class"] = "main";
  assert_lacks(site.fixes("--reservation=class --time=90"), "--partition=long");
}

TEST(gpus_that_one_node_for_each_task_cannot_hold_are_explained) {
  Site site({PlainView::kind(2, 8, 1, 2)});
  site.facts.behaviour.more_nodes_than_tasks = true;
  assert_contains(site.sentences("-n1 --gpus=4"), "it needs 4 GPUs, and the 1 node");
  assert_false(site.submit("-n1 --gpus=4").refusal.has_value());
  site.facts.behaviour.adds_nodes_for_gpus = true;
  assert_text(site.message("-n1 --gpus=4"), "");
}

TEST(a_job_is_held_against_the_nodes_of_its_reservation) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(2, 8, 1, 2)}, 2);
  site.reservations["class"] = "";
  site.reserved = {{"class", 0, 0, {0, 1}}};
  assert_text(site.message("--reservation=class -N2 --mem=4000"), "");
  assert_contains(site.sentences("--reservation=class --mem=5000"),
                  "the best in reservation class can give it 4000M");
  assert_contains(site.sentences("--reservation=class --constraint=k1"),
                  "no node of reservation class meets its constraint 'k1'");
  assert_contains(site.sentences("--reservation=class --prefer=k1"), "reservation class");
  assert_contains(site.sentences("--reservation=class --constraint=k1*1"),
                  "reservation class has 0 that can serve it");
  assert_contains(site.sentences("--reservation=class --nodelist=n2"),
                  "not all of the nodes n2 are in reservation class");
  assert_false(site.submit("--reservation=class --gres=gpu:1").refusal.has_value());
}

TEST(a_choice_in_brackets_needs_enough_nodes_with_one_feature) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(1, 4, 1)}, 2);
  site.main().max_time = MaybeUnlimited(60);
  assert_text(site.message("-N2 --constraint=[k0|k1]"), "");
  assert_text(site.message("-N3 --constraint=k0|k1"), "");
  assert_contains(site.sentences("-N3 --constraint=[k0|k1]"),
                  "must have the same one of the features in '[k0|k1]'");
  assert_contains(site.sentences("-N3 --prefer=[k0|k1]"), "must have the same one of the features");
  assert_text(site.message("--nodelist=n0,n2 --constraint=[k0|k1]"), "");
  assert_text(site.fixes("-N3 --constraint=[k0|k1]"), "--nodes=2");
  assert_text(site.fixes("-N2 --constraint=[k0|k1] --time=90"), "--time=1:00:00");
}

TEST(core_spec_pays_the_default_memory_of_a_whole_node) {
  Site site;
  site.facts.jobs_set_core_spec = true;
  site.main().max_memory = {Memory::Per::Node, 1000};
  assert_text(site.message("-n1"), "");
  assert_contains(site.sentences("-n1 --core-spec=1"), "1600M of memory per node");
  site.facts.behaviour.core_spec_passes_max_memory = true;
  assert_text(site.message("-n1 --core-spec=1"), "");
}

TEST(a_reservation_of_cores_is_explained_by_the_cores_that_it_holds) {
  Site site;
  site.reservations = {{"cores", ""}, {"one", ""}};
  site.reserved = {{"cores", 0, 0, {0, 1}}, {"one", 0, 0, {2}}};
  assert_text(site.message("--reservation=cores -n8"), "");
  assert_contains(site.sentences("--reservation=cores -n9"), "in reservation cores can give it 8");
  assert_text(site.message("--reservation=cores,one -n16"), "");
  assert_contains(site.sentences("--reservation=cores,one -n17"), "it needs 17 CPUs");
}

TEST(bound_gpus_are_explained_on_several_nodes_and_under_select_linear) {
  NodeKind kind = PlainView::kind(2, 8, 1, 2);
  kind.most_cores_of_a_gpu = 8;
  kind.cores_of_all_gpus = 16;
  kind.gres.push_back({.name = "nic", .count = 1});
  Site site({kind}, 2);
  site.facts.gres_names.emplace_back("nic");
  const auto bound = [&](std::string_view options) {
    Request request = sbatch(options);
    request.enforces_binding = true;
    return unwrapped(site.submit({request}).message);
  };
  assert_text(bound("--gres=gpu:1 -n16"), "");
  assert_text(bound("--gres=gpu:2 -n17"), "");
  assert_contains(bound("--gres=gpu:1 -n17"), "it needs 17 CPUs next to its GPUs on 2 nodes");
  site.facts.select_linear = true;
  site.main().unit = Unit::Node;
  assert_text(site.message("--gres=gpu:2"), "");
  assert_contains(site.sentences("--gres=gpu:1"),
                  "all 16 cores of a node must be next to its GPUs");
  assert_contains(site.sentences("--gres=nic:1,gpu:1"), "must be next to its GPUs");
}

TEST(a_job_over_a_limit_is_left_to_slurm_if_slurm_finds_another_fault_first) {
  Site site({PlainView::kind(1, 4, 1)}, 4);
  site.job_qos.limits = {{LimitId::MaxTresPerJob, kCpu, 2}};
  site.facts.tree_of_node = {0, 0, 1, 1};
  site.facts.count_trees(site.main());
  assert_true(site.submit("-n4 --nodelist=n0,n1").refusal.has_value());
  assert_false(site.submit("-n4 --nodelist=n0,n2").refusal.has_value());
  assert_true(site.submit("-n4 --nodelist=n0,n2 --hold").refusal.has_value());
}

TEST(a_job_that_needs_two_changes_to_pass_a_limit_is_offered_both) {
  Site site;
  site.job_qos.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  assert_text(site.fixes("-n12 --exclusive"), "--exclusive=user --ntasks=8");
}

TEST(under_enforce_part_limits_all_each_partition_of_a_list_must_take_the_defaults) {
  Site site;
  site.add_partition("pair").min_nodes = 2;
  site.add_partition("short").max_time = MaybeUnlimited(10);
  site.main().default_time = MaybeUnlimited(30);
  site.facts.partition_enforcement = PartitionEnforcement::Any;
  assert_text(site.message("--partition=main,pair"), "");
  site.facts.partition_enforcement = PartitionEnforcement::All;
  assert_contains(site.sentences("--partition=main,pair"), "against every partition in its list");
  assert_contains(site.sentences("--partition=main,pair"), "MinNodes of partition pair");
  assert_contains(site.sentences("--partition=main,short"), "MaxTime of partition short");
  assert_false(site.submit("--partition=main,pair").refusal.has_value());
  assert_text(site.message("--partition=main,pair -N2"), "");
  Request interactive = sbatch("--partition=main,pair");
  interactive.interactive = true;
  assert_text(site.submit({interactive}).message, "");
  assert_text(site.message("--partition=main,short --time=10"), "");
}

TEST(a_feature_count_is_held_against_the_limits_on_nodes) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(1, 4, 1)}, 4);
  site.job_qos.limits = {{LimitId::MaxTresPerJob, kNode, 2}};
  assert_text(site.message("-n4 --prefer=k0*2"), "");
  assert_contains(site.sentences("-n4 --prefer=k0*3"), "it needs 3 nodes, and the limit is 2");
  assert_false(site.submit("-n4 --prefer=k0*3").refusal.has_value());
}

TEST(counts_in_brackets_keep_all_nodes_to_their_features) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(1, 4, 1), PlainView::kind(1, 4, 1)}, 2);
  assert_text(site.message("-N4 --constraint=[k0*1&k1*1]"), "");
  assert_contains(site.sentences("-N5 --constraint=[k0*1&k1*1]"),
                  "it needs 5 nodes, and partition main has 4 that can serve it");
}

TEST(the_nodes_that_contiguous_adds_are_held_against_the_node_count) {
  Site site({PlainView::kind(1, 4, 1)}, 4);
  assert_text(site.message("-N2 --contiguous --nodelist=n0,n1"), "");
  assert_contains(site.sentences("-N2 --contiguous --nodelist=n0,n2"),
                  "adds the nodes between n0,n2, which makes 3 nodes, and --nodes allows 2");
}

TEST(specialised_cores_that_leave_too_few_are_blamed) {
  Site site({PlainView::kind(1, 4, 1)}, 2);
  site.facts.jobs_set_core_spec = true;
  assert_text(site.message("-N1 -n3 --core-spec=1"), "");
  assert_contains(site.sentences("-N1 -n4 --core-spec=1"), "--core-spec leaves it 3 on 1 node");
  assert_contains(site.sentences("-n1 --core-spec=4"), "--core-spec leaves it none on 2 nodes");
}

TEST(tasks_that_outnumber_their_gpus_are_explained) {
  Site site({PlainView::kind(2, 8, 1, 2)}, 2);
  assert_text(site.message("-n2 --gpus=2 --ntasks-per-gpu=1"), "");
  assert_contains(site.sentences("-n8 --gpus=2 --ntasks-per-gpu=1"),
                  "it has 8 tasks, and its --gpus and --ntasks-per-gpu make room for 2");
  assert_text(site.message("-n8 --gpus=2 --ntasks-per-gpu=1 --exclusive"), "");
  site.main().default_cpus_per_gpu = 4;
  assert_text(site.message("-n8 --gpus=2 --ntasks-per-gpu=1"), "");
}

TEST(no_fix_needs_what_is_reserved_for_a_long_time) {
  Site site({PlainView::kind(2, 8, 1)}, 2);
  site.main().max_time = MaybeUnlimited(60);
  site.reserved = {{"class", 0, 3600, {0}}};
  assert_text(site.fixes("-N2 --time=90"), "--time=1:00:00");
  site.reserved[0].end = kStandingSeconds;
  assert_lacks(site.fixes("-N2 --time=90") + '|', "--time=1:00:00|");
  assert_text(site.fixes("-N1 --time=90"), "--time=1:00:00");
  site.reservation_of_cores = "class";
  site.reserved[0] = {"class", 0, kStandingSeconds, {0, 1}, true};
  assert_text(site.fixes("-N1 -n12 --time=90"), "--time=1:00:00");
  assert_lacks(site.fixes("-N1 -n13 --time=90") + '|', "--time=1:00:00|");
  assert_lacks(site.fixes("--exclusive --time=90") + '|', "--time=1:00:00|");
}

TEST(a_job_that_is_left_to_slurm_for_another_cause_gets_its_layout) {
  Site site({PlainView::kind(2, 8, 1)}, 4);
  site.rules("Layout=balanced");
  site.facts.tree_of_node = {0, 0, 1, 1};
  site.facts.count_trees(site.main());
  const Answer answer = site.submit("-N3 -n12");
  assert_contains(unwrapped(answer.message), "no switch connects 3 nodes");
  assert_false(answer.refusal.has_value());
  const Evaluation evaluation = site.check("-N3 -n12");
  assert_true(has_layout(evaluation.request, evaluation.judgement.resolution, site.facts,
                         Layout::Balanced));
}

TEST(mincpus_may_leave_a_job_without_nodes_only_beyond_the_cpus_of_the_tasks) {
  Site site;
  site.facts.behaviour.cpus_follow_tasks = true;
  site.job_qos.limits = {{LimitId::MaxTresPerJob, kCpu, 4}};
  assert_true(site.submit("-N1 -n8 --mincpus=8").refusal == ErrorCode::AccountingPolicy);
  assert_true(site.submit("-N1 -n6 --mincpus=8").refusal == ErrorCode::NodeConfiguration);
}

TEST(a_node_outside_the_reservation_comes_before_a_limit_on_nodes) {
  Site site;
  site.reservations["class"] = "";
  site.reserved = {{"class", 0, 0, {0, 1}}};
  site.job_qos.limits = {{LimitId::MaxTresPerJob, kNode, 1}};
  assert_true(site.submit("--reservation=class --nodelist=n0,n1").refusal.has_value());
  assert_false(site.submit("--reservation=class --nodelist=n0,n2").refusal.has_value());
}

TEST(check_trusts_the_model_over_slurms_test_for_a_list_of_partitions) {
  Site site;
  site.add_partition("second");
  assert_lacks(site.probe("-n4"), "test_misjudges_nodes");
  assert_contains(site.probe("-n4 --partition=main,second"), "test_misjudges_nodes");
  site.facts.partition_enforcement = PartitionEnforcement::All;
  assert_lacks(site.probe("-n4 --partition=main,second"), "test_misjudges_nodes");
}

TEST(under_select_linear_the_gpu_options_of_cons_tres_are_left_to_slurm) {
  Site site({PlainView::kind(2, 8, 1, 2)});
  site.facts.select_linear = true;
  site.main().unit = Unit::Node;
  assert_text(site.message("--gres=gpu:2"), "");
  for (const char* options : {"--gpus=1", "--gres=gpu:2 --mem-per-gpu=99G"}) {
    assert_contains(site.sentences(options), "GPUs can be asked for only per node");
    assert_false(site.submit(options).refusal.has_value());
  }
}

TEST(under_select_cons_res_the_gpu_options_of_cons_tres_are_explained) {
  Site site({PlainView::kind(2, 8, 1, 2)});
  site.facts.select_cons_res = true;
  assert_text(site.message("--gres=gpu:2"), "");
  assert_contains(site.sentences("--gpus=1"), "under select/cons_res, GPUs can be asked for only");
}

TEST(a_spread_job_that_would_crash_slurm_is_refused_by_the_gate) {
  Site site({PlainView::kind(2, 8, 1, 2)}, 4);
  site.facts.blocks.is_absent = true;
  assert_text(site.message("-n2 --gpus=2 --spread-job"), "");
  site.facts.behaviour.crashes_spreading_gres = true;
  for (const std::string options :
       {"-n2 --gpus=2", "-n2 --gpus-per-task=1", "-n1 --gpus=3", "-N2 --gpus=2 --nodelist=n0"}) {
    const Answer answer = site.submit(options + " --spread-job");
    assert_true(answer.refusal == ErrorCode::NodeConfiguration);
    assert_contains(unwrapped(answer.message), "drop --spread-job");
    // A --nodelist that names all the job's nodes leaves Slurm nothing to search for.
    assert_text(site.fixes(options + " --spread-job"), options.ends_with("n0") ? "--nodes=1" : "");
  }
  assert_text(site.message("-n2 --gres=gpu:1 --spread-job"), "");
  assert_text(site.message("-n2 --gpus=2 --nodelist=n0,n1 --spread-job"), "");
  site.facts.blocks.is_absent = false;
  assert_text(site.message("-n2 --gpus=2 --spread-job"), "");
}

TEST(under_select_cons_res_a_tree_lifts_contiguous) {
  Site site({PlainView::kind(2, 8, 1)}, 4);
  site.facts.select_cons_res = site.facts.blocks.is_absent = true;
  assert_contains(site.sentences("-N3 --contiguous --exclude=n1"), "3 nodes in a row");
  site.facts.topology_tree = true;
  assert_text(site.message("-N3 --contiguous --exclude=n1"), "");
}

TEST(under_select_cons_res_a_whole_node_with_gpus_may_pass_max_cpus_per_node) {
  Site site({PlainView::kind(2, 8, 1, 2)});
  site.main().max_cpus_per_node = MaybeUnlimited(15);
  assert_contains(site.sentences("--exclusive --gres=gpu:1"), "it needs 16 CPUs");
  site.facts.select_cons_res = true;
  assert_text(site.message("--exclusive --gres=gpu:1"), "");
  assert_contains(site.sentences("--exclusive"), "it needs 16 CPUs");
}

TEST(under_select_linear_max_mem_per_node_counts_all_cpus_only_of_an_exclusive_job) {
  Site site;
  site.facts.select_linear = true;
  site.main().unit = Unit::Node;
  site.main().max_memory = {Memory::Per::Node, 8000};
  assert_text(site.message("-c3 --mem-per-cpu=1000"), "");
  assert_contains(site.sentences("-c3 --mem-per-cpu=1000 --exclusive"),
                  "16000M of memory per node");
}

TEST(a_whole_node_needs_the_cpus_of_all_its_gpus) {
  Site site({PlainView::kind(2, 4, 1, 4)});
  site.main().default_cpus_per_gpu = 4;
  const std::string said = site.sentences("--gres=gpu:1 --exclusive");
  assert_contains(said, "which bring 16 CPUs, and a node has 8");
  assert_contains(said, "each GPU brings 4 CPUs (DefCpuPerGPU)");
  assert_false(site.submit("--gres=gpu:1 --exclusive").refusal.has_value());
  assert_text(site.fixes("--gres=gpu:1 --exclusive"), "--cpus-per-gpu=2");
  assert_text(site.message("--gres=gpu:1 -c2 --exclusive"), "");
}

TEST(under_enforce_part_limits_all_slurm_queues_a_job_that_has_nodes_in_one_partition) {
  Site site;
  site.facts.partition_enforcement = PartitionEnforcement::All;
  site.add_partition("narrow").max_cpus_per_node = MaybeUnlimited(4);
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 6}};
  assert_true(site.submit("-c8 --partition=main,narrow").refusal.has_value());
}

TEST(check_trusts_the_model_over_slurms_test_where_memory_is_not_allocated) {
  Site site;
  site.main().counts_memory = false;
  const Count memory = site.facts.kinds[0].memory;
  assert_lacks(site.probe("-c2 --mem-per-cpu=" + std::to_string(memory / 2)), "test_misjudges");
  assert_contains(site.probe("-c2 --mem-per-cpu=" + std::to_string(memory)), "test_misjudges");
}

TEST(on_some_releases_a_node_offers_only_those_of_whole_tasks) {
  Site site({PlainView::kind(2, 4, 1, 1)}, 2);
  for (const char* options :
       {"-n5 -c3", "-c3 --mincpus=8", "-N1 --ntasks-per-node=2 --mincpus=4"}) {
    const std::string job = std::string("--mem=10 ") + options;
    site.facts.behaviour.trims_cores_to_tasks = false;
    assert_text(site.message(job), "");
    site.facts.behaviour.trims_cores_to_tasks = true;
    assert_contains(site.sentences(job), contains(job, "--ntasks-per-node")
                                             ? "only the CPUs of the tasks of --ntasks-per-node"
                                             : "only the CPUs of the whole tasks");
    assert_false(site.submit(job).refusal.has_value());
  }
  assert_text(site.message("--mem=10 -n1 --mincpus=8"), "");
  assert_text(site.message("--mem=10 -N1 --ntasks-per-node=2 --mincpus=4 --gres=gpu:1"), "");
  assert_text(site.message("--mem=10 -N1 --ntasks-per-node=1 --ntasks-per-core=1 -c2 --mincpus=4"),
              "");
}

TEST(a_missed_deadline_is_explained_where_slurm_refuses_the_job_for_it) {
  Site site;
  Request request = sbatch("--time=120");
  request.deadline = std::time(nullptr) + 3630;
  assert_text(site.submit({request}).message, "");
  site.facts.behaviour.holds_time_against_deadline = true;
  const Answer answer = site.submit({request});
  assert_contains(unwrapped(answer.message), "it needs 2:00:00, and its --deadline leaves 1:00:00");
  assert_contains(answer.message, "try: --time=55:00");
  site.main().default_time = std::exchange(request.time, {});
  assert_contains(site.submit({request}).message, "try: --time=55:00");
  assert_false(answer.refusal.has_value());
}

TEST(a_dependency_is_faulty_only_where_it_lacks_an_id) {
  Site site({PlainView::kind(1, 4, 1)}, 4);
  for (const char* faulty : {"afterok", "afterok:", "afterany:1::2", "singleton,after:job"})
    assert_true(faulty_dependency(faulty, site).has_value());
  for (const char* sound : {"singleton", "12", "afterok:1:2?afterany:3_*", "after:4+10",
                            "afterok:5_[1-9:2]", "afterok: 6", "expand:7"})
    assert_false(faulty_dependency(sound, site).has_value());
  // A long list is not cut at a colon, which would look like a missing id.
  std::string ids = "afterok";
  for (int id = 1000; id < 2000; ++id) ids += ':' + std::to_string(id);
  assert_false(faulty_dependency(ids, site).has_value());
  // What follows the first 1024 bytes is not read.
  assert_false(faulty_dependency(std::string(2000, 'x') + ",afterok::1", site).has_value());
}

TEST(a_batch_feature_must_be_in_the_constraint) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(1, 8, 1)});
  const auto said = [&](std::string_view options, std::string_view batch) {
    Request request = sbatch(options);
    request.batch_features = batch;
    const Answer answer = site.submit(Submission{request});
    assert_false(answer.refusal.has_value());
    return unwrapped(answer.message);
  };
  assert_contains(said("-n1", "k0"), "its --batch names the feature 'k0'");
  assert_contains(said("--constraint=k0|k1", "k0&k2"), "its --batch names the feature 'k2'");
  assert_contains(said("--constraint=k0 --prefer=k1", "k0"), "and any --prefer must too");
  assert_contains(said("--constraint=k0 --prefer=k1", "k1"), "and any --prefer must too");
  assert_text(said("--prefer=k1", "k1"), "");
  assert_text(said("--constraint=k0*1", "k0"), "");
  assert_text(said("--constraint=k0", "k0|k2"), "");
}

TEST(a_contiguous_job_is_explained_by_the_longest_run_of_its_nodes) {
  Site site({PlainView::kind(1, 4, 1)}, 6);
  assert_text(site.message("-N4 --contiguous --exclude=n2"), "");
  site.facts.blocks.is_absent = true;
  assert_contains(site.sentences("-N4 --contiguous --exclude=n2"),
                  "it needs 4 nodes in a row, and partition main has at most 3");
  assert_false(site.submit("-N4 --contiguous --exclude=n2").refusal.has_value());
  assert_text(site.message("-N3 --contiguous --exclude=n2"), "");
  site.main().least_loaded_first = true;
  assert_text(site.message("-N4 --contiguous --exclude=n2"), "");
}

TEST(only_an_overcommitted_job_with_tres_per_task_is_taken_to_stall) {
  Site site({PlainView::kind(1, 8, 1)});
  site.facts.behaviour.stalls_overcommit_with_cpus_per_task = true;
  assert_text(site.fixes("-n3 -c2 --overcommit").substr(0, 11), "--mincpus=6");
  assert_contains(site.sentences("-n3 -c2 --overcommit"), "takes 6 CPUs on each node");
  Request of_libslurm = sbatch("-n3 -c2 --overcommit");
  of_libslurm.has_tres_per_task = false;
  assert_text(site.submit(Submission{of_libslurm}).message, "");
}
