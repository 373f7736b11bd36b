#include <random>

#include "core/rules/size_caps.hpp"
#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

CapFit capped(PlainView& view, Request& request, const SizeCaps& caps) {
  return fit_to_caps(request, resolve(request, view), view.facts, caps);
}

SizeCounts most_for(PlainView& view, const Request& request) {
  return largest_allocation(request, resolve(request, view), view.facts);
}

}  // namespace

TEST(a_job_that_could_get_more_nodes_is_bounded) {
  PlainView view;
  for (const char* options : {"-n20", "-N1-8", "-n20 --spread-job"}) {
    Request request = sbatch(options);
    assert_true(most_for(view, request).nodes > 3);
    assert_true(capped(view, request, {.nodes = MaybeUnlimited(3)}).holds);
    assert_in_range(request.max_nodes.value_or(0), 1, 3);
    assert_text(brief(view.assess(request)), "ok");
  }
}

TEST(a_job_that_cannot_fit_is_unchanged_and_its_need_is_given) {
  PlainView view;
  Request request = sbatch("-n49");
  const CapFit fit = capped(view, request, {.nodes = MaybeUnlimited(3)});
  assert_false(fit.holds);
  assert_true(fit.size == (SizeCounts{4, 49}));
  assert_true(request == sbatch("-n49"));
}

TEST(under_a_sum_a_job_is_held_to_the_nodes_that_it_needs) {
  PlainView view;
  Request request = sbatch("-n20");
  assert_int_equal(
      capped(view, request, {.nodes = MaybeUnlimited(8), .sums_nodes = true}).size.nodes, 2);
  assert_int_equal(most_for(view, request).nodes, 2);
}

TEST(nodes_on_which_a_job_would_take_too_many_cores_are_excluded) {
  PlainView view({PlainView::kind(1, 8, 1), PlainView::kind(2, 16, 1)});
  Request request = sbatch("-N1 --exclusive");
  assert_int_equal(most_for(view, request).cores, 32);
  assert_true(capped(view, request, {.cores = MaybeUnlimited(16)}).holds);
  assert_int_equal(most_for(view, request).cores, 8);
}

TEST(under_cr_socket_a_cap_keeps_a_job_on_one_socket) {
  PlainView view;
  view.main().unit = Unit::Socket;
  view.main().selects_sockets = true;
  Request request = sbatch("-N1 -n4");
  assert_true(capped(view, request, {.cores = MaybeUnlimited(8)}).holds);
  assert_true(request.fills_sockets());
}

TEST(under_cr_socket_a_task_of_several_cpus_is_counted_one_socket_at_most) {
  PlainView view({PlainView::kind(2, 4, 1)});
  view.main().unit = Unit::Socket;
  view.main().selects_sockets = true;
  assert_int_equal(most_for(view, sbatch("-N3 -c4")).cores, 12);
  assert_int_equal(most_for(view, sbatch("-n3 -c3")).cores, 12);
  assert_int_equal(most_for(view, sbatch("-N2 -n4 -c2")).cores, 12);
}

TEST(the_nodes_of_a_feature_count_are_counted_once) {
  PlainView view;
  assert_int_equal(most_for(view, sbatch("--constraint=k0*3")).nodes, 3);
}

TEST(a_job_that_fits_no_node_is_held_to_the_simple_bound) {
  PlainView view;
  Request request = sbatch("-N2 --exclusive --mem=999G");
  assert_true(most_for(view, request) == (SizeCounts{2, 32}));
  const CapFit fit = capped(view, request, {.cores = MaybeUnlimited(31)});
  assert_false(fit.holds);
  assert_true(fit.requested == (SizeCounts{2, 2}));
  assert_true(capped(view, request, {.cores = MaybeUnlimited(32)}).holds);
}

TEST(feature_counts_and_contiguous_nodes_count_towards_a_cap) {
  PlainView view;
  for (const char* options :
       {"--constraint=k0*6", "--prefer=k0*6", "--contiguous --nodelist=n0,n5"}) {
    Request request = sbatch(options);
    assert_int_equal(capped(view, request, {.nodes = MaybeUnlimited(2)}).size.nodes, 6);
  }
}

TEST(under_a_sum_a_job_beyond_the_model_is_not_narrowed) {
  PlainView view;
  for (const char* options : {"-n6 --contiguous", "-n6 --constraint=[k0*1]", "-n6 --core-spec=2"}) {
    Request request = sbatch(options);
    assert_true(capped(view, request, {.nodes = MaybeUnlimited(100), .sums_nodes = true}).holds);
    assert_true(request == sbatch(options));
  }
}

TEST(slurm_is_given_a_maximum_that_the_job_would_not_pass_anyway) {
  PlainView view({PlainView::kind(2, 8, 1, 2)});
  const auto enforcing = [&](std::string_view options, const SizeCaps& caps) {
    const Request request = sbatch(options);
    return enforcing_max_nodes(request, resolve(request, view), view.facts, caps,
                               most_for(view, request))
        .value_or(0);
  };
  const SizeCaps four{.nodes = MaybeUnlimited(4)};
  assert_int_equal(enforcing("-n3", four), 3);
  assert_int_equal(enforcing("-n3 --contiguous", four), 4);
  assert_int_equal(enforcing("-N2", four), 0);
  assert_int_equal(enforcing("-n20 --exclusive", {.cores = MaybeUnlimited(48)}), 3);
  assert_int_equal(enforcing("-n3 --gpus=2", four), 0);
  view.main().max_nodes = MaybeUnlimited(2);
  assert_int_equal(enforcing("-n3", four), 0);
}

TEST(a_cap_that_is_said_to_hold_does_hold) {
  std::mt19937 random(4);
  const auto upto = [&](Count top) -> Count { return random() % top + 1; };
  int held = 0;
  for (int round = 0; round < 500; ++round) {
    PlainView view({PlainView::kind(2, upto(8), upto(2)), PlainView::kind(upto(2), upto(8), 1)});
    Request request = tasks(upto(24), upto(2));
    request.exclusive = upto(4) == 1;
    const SizeCaps caps{MaybeUnlimited(upto(6)), MaybeUnlimited(upto(48))};
    if (!capped(view, request, caps).holds) continue;
    const SizeCounts most = most_for(view, request);
    if (!caps.nodes.allows(most.nodes) || !caps.cores.allows(most.cores))
      fail_msg("round %d", round);
    ++held;
  }
  assert_true(held > 100);
}

TEST(a_node_range_or_cpus_per_gpu_can_leave_half_a_core_on_a_node) {
  PlainView view({PlainView::kind(2, 8, 2, 2)});
  const auto cores = [&](const char* options) {
    const Request request = sbatch(options);
    return largest_allocation(request, resolve(request, view), view.facts).cores;
  };
  assert_int_equal(cores("-N2 -n24"), 12);
  assert_int_equal(cores("-N1-2 -n24"), 13);
  assert_int_equal(cores("-N1-3 -n24"), 13);
  assert_int_equal(cores("-N2-3 -n51"), 27);
  assert_true(cores("-N3 -n15 --gpus=5 --cpus-per-gpu=2") >= 9);
  assert_int_equal(cores("-N2 --gpus=2 --cpus-per-gpu=4"), 4);
}

TEST(two_half_used_cores_make_only_one_more) {
  PlainView view({PlainView::kind(2, 8, 2)});
  assert_int_equal(most_for(view, sbatch("-N3 -n7 -c3")).cores, 12);
  assert_int_equal(most_for(view, sbatch("-N3 -n8 -c3")).cores, 13);
  assert_int_equal(most_for(view, sbatch("-N3 -n10 -c3 --ntasks-per-core=1")).cores, 20);
}

TEST(the_simple_bound_keeps_no_job_on_fewer_nodes_than_its_cpus_need) {
  // One kind has the most cores and the other the most threads, but none has 16 x 2 CPUs.
  PlainView view({PlainView::kind(2, 8, 1), PlainView::kind(2, 4, 2)});
  view.steps = StepBudget(0);
  Request request = sbatch("-n20 --exclusive");
  assert_false(capped(view, request, {.cores = MaybeUnlimited(16)}).holds);
  assert_true(capped(view, request, {.cores = MaybeUnlimited(32)}).holds);
  assert_true(request.max_nodes == Count{2});
}

TEST(a_node_that_only_its_gpus_add_can_leave_half_a_core_on_another) {
  PlainView view({PlainView::kind(2, 4, 2, 4)}, 2);
  view.main().unit = Unit::Cpu;
  assert_int_equal(most_for(view, sbatch("-n16 --gpus=8")).cores, 9);
}

TEST(an_overcommitted_job_with_gpus_may_start_on_one_node) {
  PlainView view({PlainView::kind(2, 8, 1, 2)});
  Request request = sbatch("-n33 --ntasks-per-node=16 --gpus=2 --overcommit");
  assert_true(capped(view, request, {.nodes = MaybeUnlimited(1)}).holds);
}

TEST(no_maximum_is_set_that_would_hold_a_feature_count_to_the_jobs_gpus) {
  PlainView view({PlainView::kind(2, 8, 1, 2)});
  const auto maximum = [&](const char* options) {
    const Request request = sbatch(options);
    return enforcing_max_nodes(request, resolve(request, view), view.facts,
                               {.nodes = MaybeUnlimited(7)}, most_for(view, request));
  };
  assert_true(maximum("-n1 --prefer=k0*3").has_value());
  assert_false(maximum("-n1 --gpus-per-task=1 --prefer=k0*3").has_value());
}

TEST(the_gates_maximum_is_no_higher_than_slurms_own) {
  PlainView view;
  const Request request = sbatch("-n2 --constraint=k0*3");
  const auto maximum = [&] {
    return enforcing_max_nodes(request, resolve(request, view), view.facts,
                               {.nodes = MaybeUnlimited(7)}, most_for(view, request));
  };
  assert_true(maximum() > Count{2});
  view.facts.behaviour.tasks_are_max_nodes = true;
  assert_true(maximum() == Count{2});
}

TEST(a_feature_count_brings_no_further_node_for_gpus_that_one_node_holds) {
  PlainView view({PlainView::kind(2, 8, 1, 2)});
  assert_int_equal(most_for(view, sbatch("-n1 --gpus-per-task=1 --constraint=[k0*1&k0*1]")).nodes,
                   2);
}

TEST(where_cpus_follow_tasks_an_overcommitted_job_may_get_the_cpus_of_each_task) {
  PlainView view;
  const Request request = sbatch("-N3 -n4 -c2 --overcommit");
  assert_int_equal(most_for(view, request).cores, 6);
  view.facts.behaviour.cpus_follow_tasks = true;
  assert_int_equal(most_for(view, request).cores, 8);
}

TEST(a_node_range_with_tasks_per_node_can_reach_its_top) {
  PlainView view;
  view.facts.behaviour.more_nodes_than_tasks = true;
  assert_true(most_for(view, sbatch("-N2-3 --ntasks-per-node=1")) == (SizeCounts{3, 3}));
}

TEST(a_job_can_get_its_gpus_per_socket_on_more_sockets_than_it_names) {
  PlainView view({PlainView::kind(2, 8, 1, 4)});
  const auto gpus = [&](const std::string& tasks) {
    return most_for(view, sbatch(tasks + " -N1 --sockets-per-node=1 --gpus-per-socket=2")).gpus;
  };
  assert_int_equal(gpus("-n1"), 2);
  assert_int_equal(gpus("-n2"), 4);
}

TEST(no_node_is_excluded_where_slurm_would_forget_it_beside_a_nodelist) {
  PlainView view({PlainView::kind(2, 4, 1), PlainView::kind(2, 16, 1)}, 2);
  view.facts.behaviour.chooses_from_nodelist = true;
  const auto holds = [&](const std::string& options, Count cores) {
    Request request = sbatch("--exclusive " + options);
    return capped(view, request, {.cores = MaybeUnlimited(cores)}).holds;
  };
  for (const bool forgets : {false, true}) {
    view.facts.behaviour.forgets_exclude_with_nodelist = forgets;
    assert_true(holds("-N1 --nodelist=n0,n1", 8));
    assert_int_equal(holds("-N1 --nodelist=n0,n2", 8), !forgets);
    assert_int_equal(holds("-N1 --nodelist=n0,n1 --exclude=n3", 8), !forgets);
    assert_int_equal(holds("-N2 --nodelist=n0", 16), !forgets);
  }
}

TEST(under_cr_socket_one_cpu_on_each_node_takes_one_socket_of_each) {
  PlainView view({PlainView::kind(2, 2, 1)});
  view.main().unit = Unit::Socket;
  view.main().selects_sockets = true;
  assert_int_equal(most_for(view, sbatch("-N5 --ntasks-per-node=1")).cores, 10);
}

TEST(under_a_sum_a_job_with_gpus_keeps_the_nodes_that_its_whole_tasks_need) {
  PlainView view({PlainView::kind(2, 4, 1, 2)});
  view.facts.behaviour.trims_cores_to_tasks = true;
  Request request = sbatch("-n5 -c3 --gres=gpu:1");
  assert_true(
      capped(view, request, {.nodes = MaybeUnlimited(100), .sums_nodes = true, .may_narrow = true})
          .holds);
  assert_true(request.max_nodes.value_or(3) >= 3);
}

TEST(under_a_sum_whole_sockets_below_max_cpus_per_node_are_not_narrowed) {
  PlainView view;
  view.main().unit = Unit::Socket;
  view.main().selects_sockets = true;
  view.main().max_cpus_per_node = MaybeUnlimited(12);
  Request request = sbatch("-n12");
  assert_true(capped(view, request, {.nodes = MaybeUnlimited(100), .sums_nodes = true}).holds);
  assert_false(request.max_nodes.has_value());
}

TEST(under_a_sum_a_job_is_not_narrowed_where_cons_res_drops_part_of_a_core) {
  for (const Count limit : {14, 15}) {
    PlainView view({PlainView::kind(2, 4, 2)});
    view.facts.select_cons_res = true;
    view.main().max_cpus_per_node = MaybeUnlimited(limit);
    Request request = sbatch("-n28");
    assert_true(capped(view, request, {.nodes = MaybeUnlimited(100), .sums_nodes = true}).holds);
    assert_true(request.max_nodes.has_value() == (limit == 14));
  }
}

TEST(under_a_sum_a_job_with_gres_is_not_narrowed_where_max_cpus_per_node_splits_a_core) {
  for (const Count limit : {14, 15}) {
    PlainView view({PlainView::kind(2, 4, 2, 2)});
    view.main().max_cpus_per_node = MaybeUnlimited(limit);
    Request request = sbatch("-n2 --gres=gpu:1");
    assert_true(capped(view, request, {.nodes = MaybeUnlimited(100), .sums_nodes = true}).holds);
    assert_true(request.max_nodes.has_value() == (limit == 14));
  }
}

TEST(an_overcommitted_job_with_cpus_per_gpu_gets_the_cores_of_the_tasks_that_a_node_must_hold) {
  PlainView view({PlainView::kind(2, 8, 1, 2)});
  view.facts.behaviour.keeps_cores_of_most_tasks = true;
  const std::string options = " --gres=gpu:1 --cpus-per-gpu=2 --overcommit";
  assert_int_equal(most_for(view, sbatch("-N1 -n8" + options)).cores, 8);
  assert_int_equal(most_for(view, sbatch("-N2 --ntasks-per-node=8" + options)).cores, 16);
  assert_int_equal(most_for(view, sbatch("-N2 -n8" + options)).cores, 4);
  const std::string unbounded = "-n8" + options;
  Request request = sbatch(unbounded);
  const SizeCaps caps{.nodes = MaybeUnlimited(1), .cores = MaybeUnlimited(7)};
  const CapFit fit = capped(view, request, caps);
  assert_true(fit.holds);
  // With a maximum of one node it would get those of all 8.
  assert_false(request.max_nodes.has_value());
  assert_false(
      enforcing_max_nodes(request, resolve(request, view), view.facts, caps, fit.size).has_value());
}

TEST(the_threads_of_one_core_take_one_socket) {
  PlainView view({PlainView::kind(2, 6, 2)});
  view.main().unit = Unit::Socket;
  view.main().selects_sockets = true;
  assert_int_equal(most_for(view, sbatch("-N1 -n2")).cores, 6);
  assert_int_equal(most_for(view, sbatch("-N1 -n3")).cores, 12);
  assert_int_equal(most_for(view, sbatch("-N1 -n2 --ntasks-per-core=1")).cores, 12);
  assert_int_equal(most_for(view, sbatch("-N2 -n3")).cores, 12);
}

TEST(filled_sockets_leave_less_than_one_idle_on_each_node) {
  PlainView view({PlainView::kind(2, 6, 1)});
  view.main().unit = Unit::Socket;
  view.main().selects_sockets = true;
  assert_int_equal(most_for(view, sbatch("-N2 -n13 --distribution=block:block")).cores, 18);
  assert_int_equal(most_for(view, sbatch("-N2 -n14 --distribution=block:block")).cores, 24);
  assert_int_equal(
      most_for(view, sbatch("-N3 --ntasks-per-node=6 --distribution=block:block")).cores, 18);
}
