#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

// Each fix with its effect, as in "--nodes=2 (cuts the nodes from 3 to 2)".
std::string effects_of(Site& site, std::string_view options) {
  std::string text;
  for (const auto& [fix, effect, is_sure] : site.check(options, Advice::Always).fixes)
    text += (text.empty() ? "" : " | ") + command_line_of(fix) + " (" + effect +
            (is_sure ? ")" : "; not sure)");
  return text;
}

}  // namespace

TEST(the_same_work_on_more_nodes_comes_before_less_work) {
  Site site({PlainView::kind(2, 8, 1, 4)});
  assert_text(effects_of(site, "-N2 --ntasks-per-node=24"),
              "--nodes=3 --ntasks-per-node=16 --ntasks=48 (keeps all 48 tasks, on 3 nodes) | "
              "--ntasks-per-node=16 --ntasks=32 (cuts the tasks from 48 to 32)");
  assert_contains(effects_of(site, "-N1 -n8 --gres=gpu:8"),
                  "--nodes=2 --gres=gpu:4 (keeps all 8 tasks, on 2 nodes) |");
}

TEST(a_move_says_what_it_costs) {
  Site site;
  site.main().max_nodes = MaybeUnlimited(2);
  site.main().default_time = MaybeUnlimited(1440);
  Partition& wide = site.add_partition("wide");
  wide.default_time = MaybeUnlimited(30);
  wide.preemptible = true;
  assert_contains(
      effects_of(site, "-N3"),
      "--partition=wide (cuts the time limit from 1 day to 30 minutes; can be preempted)");
  site.own.limits = {{LimitId::MaxSubmitJobs, 0, 10}};
  site.add_association("lab");
  assert_contains(effects_of(site, "--array=0-49"), "; charges account lab)");
  assert_contains(effects_of(site, "--array=0-49"),
                  "--array=0-9 (leaves out 40 of the 50 array tasks");
}

TEST(fewer_cpus_than_the_default_for_a_gpu_are_a_cut) {
  Site site({PlainView::kind(2, 32, 1, 4)});
  site.main().default_cpus_per_gpu = 16;
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 40}};
  assert_contains(effects_of(site, "--gres=gpu:4 --mem=1G"),
                  "--cpus-per-gpu=10 (cuts the CPUs per GPU from 16 to 10)");
}

TEST(of_a_partition_list_the_one_that_allows_most_is_kept) {
  Site site;
  site.main().max_nodes = MaybeUnlimited(2);
  site.add_partition("wide").max_nodes = MaybeUnlimited(5);
  assert_text(site.fixes("--partition=main,wide -N6"), "--partition=wide --nodes=5");
}

TEST(several_options_change_at_once_where_no_single_one_helps) {
  Site site({PlainView::kind(2, 8, 1, 4)});
  site.own.limits = {{LimitId::MaxTresPerJob, kGpu, 2}, {LimitId::MaxTresPerJob, kMemory, 2048}};
  const std::string effects = effects_of(site, "--gres=gpu:4 --mem=8G --tmp=1G");
  for (const char* part : {"--gres=gpu:2", "--mem=2G", "--tmp=0", "cuts the GPUs from 4 to 2"})
    assert_contains(effects, part);
  assert_contains(effects_of(site, "--exclusive"), "--exclusive=user");
}

TEST(an_option_that_rules_out_all_nodes_is_dropped_where_no_smaller_job_would_do) {
  Site site({PlainView::kind(1, 4, 1), PlainView::kind(1, 8, 1)}, 2);
  assert_contains(effects_of(site, "--constraint=k0&k1"), "--constraint= (");
  assert_contains(effects_of(site, "--constraint=k0&k1"), "; drops --constraint=k0&k1)");
  assert_contains(effects_of(site, "--exclude=n0,n1,n2,n3"), "; drops --exclude=n0,n1,n2,n3)");
  assert_contains(effects_of(site, "-n2 --cores-per-socket=9"), "--cores-per-socket=1 (");
  assert_lacks(effects_of(site, "--constraint=k0 -c8"), "--constraint=");
}

TEST(a_change_that_is_not_sure_to_start_is_no_try_line) {
  Site site;
  site.main().max_time = MaybeUnlimited(60);
  const std::string message = site.sentences("--time=90 --constraint=k0*2");
  assert_contains(message, "it would be within the limits with --time=1:00:00");
  assert_contains(message, "Slurm may still find it no nodes");
  assert_lacks(message, "try:");
  assert_contains(site.probe("--time=90 --constraint=k0*2"), R"("fixes":[])");
}

TEST(a_job_that_fits_its_reserved_cores_gets_a_fix) {
  Site site;
  site.main().max_time = MaybeUnlimited(60);
  site.reservations["cores"] = "";
  site.reserved = {{"cores", 0, 0, {0, 1}}};
  assert_text(site.fixes("--time=90 --reservation=cores -n4"), "--time=1:00:00");
  assert_text(site.fixes("--time=90 --reservation=cores --exclusive"), "");
}
