#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(another_partition_comes_before_a_shorter_time) {
  Site site;
  site.main().max_time = MaybeUnlimited(60);
  site.add_partition("long").max_time = MaybeUnlimited(600);
  assert_text(site.fixes("--time=120"), "--partition=long | --time=1:00:00");
  assert_text(site.fixes("--time=700"), "--time=1:00:00 | --partition=long --time=10:00:00");
}

TEST(another_account_or_qos_is_offered_if_it_has_room) {
  Site site;
  site.own.limits = {{LimitId::MaxSubmitJobs, 0, 2, 2}};
  Association& lab = site.add_association("lab");
  assert_text(site.fixes("-n1"), "--account=lab");
  lab.limits = site.own.limits;
  assert_text(site.fixes("-n1"), "");
  site.add_qos("burst").limits = {{LimitId::MaxSubmitJobsPerUser, 0, 10}};
  assert_text(site.fixes("-n1"), "--qos=burst");
}

TEST(there_are_three_fixes_at_most_and_the_partition_meant_is_first) {
  Site site;
  for (const char* name : {"debug", "long", "general"}) site.add_partition(name);
  assert_text(site.fixes("--partition=genral"),
              "--partition=general | --partition=main | --partition=debug");
}

TEST(one_fix_may_change_both_time_and_size) {
  Site site;
  site.own.limits = {{LimitId::MaxWall, 0, 30}, {LimitId::MaxTresPerJob, kCpu, 8}};
  assert_text(site.fixes("-n12 --time=45"), "--time=30:00 --ntasks=8");
}

TEST(no_fix_leads_where_the_job_would_not_start) {
  Site site;
  site.own.limits = {{LimitId::MaxSubmitJobs, 0, 2, 2}};
  site.add_association("spent").limits = {{LimitId::GrpTresMins, kCpu, 100, 100}};
  site.add_association("a;b");
  assert_text(site.fixes("-n1 --time=10"), "");
  site.own.limits.clear();
  site.main().max_nodes = MaybeUnlimited(2);
  site.add_partition("down").state_sched = false;
  site.add_partition("secret").hidden = true;
  assert_text(site.fixes("-N3 --time=10"), "--nodes=2");
}

TEST(no_fix_gives_away_a_limit_that_private_data_hides) {
  Site site;
  site.parent.limits = {{LimitId::GrpTres, kCpu, 10}};
  assert_text(site.fixes("-n12"), "--ntasks=10");
  site.visible.usage = false;
  assert_text(site.fixes("-n12"), "");
}

TEST(no_fix_ends_after_the_deadline) {
  Site site;
  site.main().max_time = MaybeUnlimited(60);
  site.add_partition("long").max_time = MaybeUnlimited::unlimited();
  Request request = sbatch("--time=600");
  assert_contains(site.submit({request}).message, "--partition=long");
  request.deadline = std::time(nullptr) + 2 * std::time_t{3600};
  assert_lacks(site.submit({request}).message, "--partition=long");
  assert_contains(site.submit({request}).message, "--time=1:00:00");
}

TEST(a_node_range_is_cut_at_max_nodes) {
  Site site;
  site.main().max_nodes = MaybeUnlimited(3);
  assert_text(site.fixes("-N2-5"), "--nodes=2-3 | --nodes=3");
  assert_contains(site.sentences("-N2-5"), "; takes at most 3 nodes, not 5");
}

TEST(a_job_that_slurm_may_fail_to_lay_out_is_also_given_its_tasks_per_node) {
  Site site({PlainView::kind(2, 8, 1, 2)});
  site.main().max_time = MaybeUnlimited(60);
  assert_text(site.fixes("-n4 --gpus-per-task=1 --time=61"),
              "--time=1:00:00 --nodes=2 --ntasks-per-node=2");
}

TEST(a_fix_that_is_not_sure_to_start_cuts_nothing_needlessly) {
  Site site;
  site.main().max_time = MaybeUnlimited(60);
  assert_contains(site.sentences("-n4 --constraint=k0*1 --mem-per-cpu=500 --time=600"),
                  "it would be within the limits with --time=1:00:00 cuts");
}

TEST(several_changes_are_tried_first_where_least_is_in_the_way) {
  Site site;
  for (const std::string_view qos : {"a", "b", "c", "d"}) site.add_qos(qos);
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 8}};
  site.main().unit = Unit::Node;
  site.main().max_time = MaybeUnlimited(60);
  site.add_partition("shared");
  assert_text(site.fixes("-n4 --exclusive --time=90"), "--partition=shared --exclusive=user");
}
