#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(the_message_says_where_cpus_that_nobody_typed_come_from) {
  Site site({PlainView::kind(2, 4, 2, 2)});
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 5}};
  assert_contains(
      site.sentences("--exclusive"),
      "--exclusive takes 1 node whole, and every CPU and GPU on a node counts (16 CPUs each)");
  assert_contains(site.message("-n5"), "it takes 3 cores, and each counts as 2 CPUs");
  assert_contains(site.message("-n3 --ntasks-per-core=1"),
                  "each of the 3 tasks takes a whole core, which counts as 2 CPUs");
  site.main().default_cpus_per_gpu = 6;
  assert_contains(site.message("--gres=gpu:1"), "each GPU brings 6 CPUs (DefCpuPerGPU)");
  site.main().max_memory = {Memory::Per::Cpu, 1024};
  assert_contains(site.message("--mem=6G"),
                  "Slurm adds CPUs to keep the memory within 1G per CPU (MaxMemPerCPU)");
  site.main().unit = Unit::Socket;
  site.main().selects_sockets = true;
  assert_contains(site.message("-n1"),
                  "this partition hands out whole sockets, and each counts as 8 CPUs");
  site.visible.nodes = false;
  assert_lacks(site.message("--exclusive"), "CPUs each");
}

TEST(the_message_says_how_memory_gpus_and_nodes_add_up) {
  Site site({PlainView::kind(2, 8, 1, 4)});
  site.own.limits = {{LimitId::MaxTresPerJob, kMemory, 1500}};
  assert_contains(site.message("-n16"), "memory is 100M for each CPU, the default here");
  assert_contains(site.message("--mem=0"), "--mem=0 takes all the memory of each node");
  assert_contains(site.message("-N2 --mem=1G"), "memory is 1G on each of 2 nodes");
  assert_contains(site.message("--gres=gpu:2 --mem-per-gpu=1G"), "memory is 1G for each GPU");
  site.own.limits = {{LimitId::MaxTresPerJob, kGpu, 3}, {LimitId::MaxTresPerJob, kNode, 2}};
  assert_contains(site.message("-N2 --gres=gpu:2"), "it takes 2 GPUs on each of 2 nodes");
  assert_contains(site.message("-n40"), "a node holds 16 of its 40 CPUs, so it needs 3 nodes");
}

TEST(the_message_names_mincpus_only_if_the_job_has_it) {
  Site site;
  const std::string memory = " --mem-per-cpu=" + std::to_string(site.main().most_memory / 2);
  assert_contains(site.sentences("--mincpus=8" + memory), "for each CPU of --mincpus=8");
  Submission submission{sbatch("--mem-per-cpu=999G")};
  submission.request.script = "##SBATCH --mincpus=4";
  const std::string message = site.submit(submission).message;
  assert_contains(message, "can never start");
  assert_lacks(message, "--mincpus");
}

TEST(the_user_is_told_when_no_job_is_small_enough_for_a_limit) {
  constexpr std::string_view kNone = "even one task for one minute is over that limit here";
  Site site;
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  assert_lacks(site.message("-n20"), kNone);
  site.main().unit = Unit::Node;
  assert_contains(site.message("-n20"), kNone);
  site.add_partition("shared");
  assert_lacks(site.message("-n4"), kNone);
  site.facts.partitions.pop_back();
  site.visible.usage = false;
  site.parent.limits = {{LimitId::GrpTres, kCpu, 8}};
  site.own.limits.clear();
  assert_lacks(site.message("-n20"), kNone);
}

TEST(the_message_says_which_time_and_which_node_count_slurm_takes) {
  Site site;
  site.own.limits = {{LimitId::MaxWall, 0, 30}};
  site.main().default_time = MaybeUnlimited(60);
  site.main().max_nodes = MaybeUnlimited(4);
  assert_contains(site.message("-n1"), "without --time it gets the partition's DefaultTime");
  assert_contains(site.message("--time=40 --time-min=10"),
                  "Slurm holds --time against this limit, not --time-min");
  assert_contains(site.message("--time=10 -N1-8"),
                  "Slurm holds the top of a node range against MaxNodes");
}

TEST(a_wrong_name_gets_the_names_that_would_do) {
  Site site;
  site.add_partition("gpu");
  site.add_qos("high");
  site.add_association("lab", "gpu");
  assert_contains(site.message("--partition=x"), "partitions you can use: gpu, main\n");
  assert_contains(site.message("--qos=x"),
                  "QOS you can use with account team in partition main: high, normal\n");
  assert_contains(site.message("--account=lab"), "partitions you can use with account lab: gpu\n");
  assert_contains(site.message("--account=lab"), "accounts you can use in partition main: team\n");
  site.visible.partitions = false;
  assert_lacks(site.message("--partition=x"), "gpu");
}

TEST(a_full_submit_limit_gets_the_places_with_room) {
  Site site;
  site.own.limits = {{LimitId::MaxSubmitJobs, 0, 5, 3}};
  site.add_association("lab").limits = {{LimitId::MaxSubmitJobs, 0, 10, 4}};
  assert_contains(site.message("--array=1-3"),
                  "each task of an array counts as a job, whatever its % throttle");
  assert_contains(site.message("--array=1-3"),
                  "account/partition with room for it (jobs): lab/main (6)\n");
}

TEST(the_message_says_when_a_cap_is_held_against_the_most_that_slurm_may_give) {
  Site site({PlainView::kind(4, 4, 1, 2)});
  site.main().unit = Unit::Socket;
  site.main().selects_sockets = true;
  site.rules("MaxCores=8");
  assert_contains(site.sentences("-n4 --gres=gpu:1"), "it needs 16 cores, and the limit is 8");
  assert_contains(site.sentences("-n4 --gres=gpu:1"), "that is the most that Slurm may give it");
  assert_false(contains(site.sentences("-n12"), "that is the most"));
}
