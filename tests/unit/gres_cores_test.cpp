// The expected cores are those that plain Slurm gave such jobs on idle nodes. A range starts at
// Slurm's count, and adds the core that the bound allows for a half-used core on a further node.
#include "core/rules/size_caps.hpp"
#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

// Nodes of 2 x 8 cores with two threads, and two GPUs that gres.conf ties to no cores.
struct GpuSite : Site {
  explicit GpuSite(int release) : Site({kind(2, 8, 2, 2)}, 4) {
    facts.behaviour.binds_a_task_to_each_gpu = release == 2302;
    facts.behaviour.holds_back_cpus_of_later_nodes = release >= 2311;
    facts.behaviour.keeps_cores_of_most_tasks = release >= 2411;
    facts.behaviour.most_tasks_are_the_jobs = release >= 2511;
  }

  Count most_cores(const Request& request) {
    return largest_allocation(request, resolve(request, *this), facts).cores;
  }
};

Request bound(std::string_view options) {
  Request request = sbatch(options);
  request.enforces_binding = true;
  return request;
}

}  // namespace

TEST(a_bound_job_gets_a_core_on_each_socket_with_its_gres) {
  GpuSite site(2205);
  assert_int_equal(site.most_cores(sbatch("-n1 --gres=gpu:1")), 1);
  assert_int_equal(site.most_cores(bound("-n1 --gres=gpu:1")), 2);
  site.facts.kinds[0].most_cores_of_a_gpu = 8;
  assert_int_equal(site.most_cores(bound("-n1 --gres=gpu:1")), 1);
  assert_int_equal(site.most_cores(bound("-n1 --gres=gpu:2")), 2);
}

TEST(before_24_11_only_a_bound_job_with_a_known_task_count_gets_a_core_on_each_socket) {
  assert_int_equal(GpuSite(2205).most_cores(bound("--gres=gpu:1")), 1);
  assert_int_equal(GpuSite(2405).most_cores(bound("-N2 --gres=gpu:1")), 2);
  assert_int_equal(GpuSite(2205).most_cores(bound("-N2 -n2 --gres=gpu:1")), 4);
}

TEST(the_first_node_of_a_bound_job_can_take_the_cpus_of_later_ones) {
  const Request request = bound("-N2 --cpus-per-gpu=8 --gres=gpu:1");
  assert_in_range(GpuSite(2205).most_cores(request), 11, 12);
  assert_in_range(GpuSite(2311).most_cores(request), 8, 9);
  const Request listed = bound("-n2 -c4 --nodelist=n0,n1 --gres=gpu:1");
  assert_int_equal(GpuSite(2205).most_cores(listed), 5);
  assert_int_equal(GpuSite(2311).most_cores(listed), 4);
  assert_int_equal(GpuSite(2205).most_cores(bound("-N2 -c4 --gres=gpu:1")), 5);
  assert_int_equal(GpuSite(2205).most_cores(bound("-n16 -c4 --gres=gpu:1")), 32);
}

TEST(one_release_gives_a_bound_job_a_task_for_each_gpu_of_a_node) {
  const Request request = bound("-N2 -n2 -c4 --gpus=2");
  assert_int_equal(GpuSite(2205).most_cores(request), 4);
  assert_int_equal(GpuSite(2302).most_cores(request), 8);
  assert_int_equal(GpuSite(2311).most_cores(request), 4);
}

TEST(later_releases_keep_the_cores_of_as_many_tasks_as_a_node_could_hold) {
  assert_int_equal(GpuSite(2405).most_cores(bound("-c8 --gres=gpu:1")), 4);
  assert_int_equal(GpuSite(2411).most_cores(bound("-c8 --gres=gpu:1")), 16);
  assert_int_equal(GpuSite(2411).most_cores(bound("-n1 -c8 --gres=gpu:1")), 4);
  assert_int_equal(GpuSite(2411).most_cores(bound("-N2 -n8 --gres=gpu:1")), 32);
  assert_int_equal(GpuSite(2511).most_cores(bound("-N2 -n8 --gres=gpu:1")), 8);
}

TEST(later_releases_give_each_node_the_cpus_of_the_most_gpus_that_it_may_get) {
  const Request request = sbatch("-N2 --cpus-per-gpu=8 --gpus=3");
  assert_in_range(GpuSite(2405).most_cores(request), 12, 13);
  assert_in_range(GpuSite(2411).most_cores(request), 16, 17);
}

TEST(later_releases_fill_the_last_node_of_a_job_with_tasks_per_node) {
  GpuSite site(2411);
  site.facts.behaviour.cpus_follow_tasks = true;
  assert_int_equal(site.most_cores(bound("-N2 -n3 --ntasks-per-node=2 -c4 --gpus=3")), 8);
  site.main().default_cpus_per_gpu = 4;
  assert_int_equal(site.most_cores(sbatch("-N2 -n3 --ntasks-per-node=2 --gpus-per-task=1")), 8);
}

TEST(a_job_with_tasks_per_gpu_gets_the_nodes_of_its_cpus) {
  Request request = sbatch("-n6 --gres=gpu:1 --ntasks-per-gpu=1");
  request.tasks = 1;  // as sbatch sends it on 24.11
  GpuSite site(2411);
  assert_true(largest_allocation(request, resolve(request, site), site.facts).nodes >= 2);
}

TEST(a_node_that_a_plane_leaves_without_tasks_keeps_its_cores) {
  GpuSite site(2311);
  assert_int_equal(site.most_cores(sbatch("-N2 -n8 -c8 --distribution=plane=4")), 32);
  assert_int_equal(site.most_cores(sbatch("-N2-3 -n8 -c8 --distribution=plane=4")), 48);
}

TEST(a_bound_job_keeps_to_a_cap_once_it_names_its_tasks_per_node) {
  GpuSite site(2411);
  std::vector<QueuedUsage> usage;
  const RuleUser user{.uid = kAda,
                      .queued = [&]() -> const std::vector<QueuedUsage>& { return usage; }};
  const auto added = [&](const char* rules, const std::string& options = "-N2 -n8") {
    site.rules(rules);
    const Request request = bound(options + " --gres=gpu:1");
    const Evaluation evaluation =
        evaluate(request, {site, site.policy, user, {Question::CanStartNow}}, Advice::None);
    return is_refusal(evaluation.judgement.verdict)
               ? brief(evaluation.judgement)
               : command_line_of(evaluation.added_options(request));
  };
  assert_text(added("MaxCores=32"), "");
  assert_contains(added("MaxCores=4"), "--ntasks-per-node=4");
  assert_text(added("MaxCores=3"), "never: SgateMaxCores 4/3");
  assert_contains(added("MaxCores=4", "--mincpus=16"), "never: SgateMaxCores");
  assert_contains(added("MinNodes=2 MaxCores=4", "-N1-2 -n8"), "--ntasks-per-node=4");
  usage.push_back({"team", "", "", {1, 14}});
  assert_contains(added("MaxSubmitCores=16"), "retry: SgateMaxSubmitCores");
}

TEST(a_job_that_is_bound_for_max_sockets_gets_no_idle_cores_by_it) {
  GpuSite site(2511);
  site.facts.behaviour.spreads_cores_for_any_gres = true;
  site.facts.kinds[0].most_cores_of_a_gpu = 8;
  site.rules("MaxSockets=1");
  const std::string added = site.added("--gpus=1 -c8");
  assert_contains(added, "--gres-flags=enforce-binding");
  assert_contains(added, "--ntasks-per-node=1");
}

TEST(a_bound_job_with_tasks_of_several_cores_is_counted_a_core_of_each_socket) {
  PlainView view({PlainView::kind(4, 4, 1, 4)});
  const Request request = bound("-c2 --gres=gpu:4");
  assert_int_equal(largest_allocation(request, resolve(request, view), view.facts).cores, 4);
}

TEST(a_bound_job_is_counted_the_gpus_of_the_tasks_that_its_mincpus_has_room_for) {
  PlainView view({PlainView::kind(2, 4, 1, 4)});
  const Request request = bound("-n1 --gpus-per-task=1 --mincpus=2");
  assert_int_equal(largest_allocation(request, resolve(request, view), view.facts).gpus, 2);
  view.facts.behaviour.cpus_follow_tasks = true;
  assert_int_equal(largest_allocation(request, resolve(request, view), view.facts).gpus, 1);
}
