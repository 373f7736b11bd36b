#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

// The cores that the rewritten job waits for, as in "2 x 5+5" for two nodes of two sockets.
std::string shares(Site& site, std::string_view options) {
  const Evaluation evaluation = site.check(options);
  if (is_refusal(evaluation.judgement.verdict)) return brief(evaluation.judgement);
  if (evaluation.rewrite.empty()) return "kept";
  const Request& job = evaluation.request;
  const std::string share = std::to_string(job.cores_per_socket.value_or(0));
  const Count nodes = evaluation.judgement.route_result->most.at(kNode);
  std::string text = std::to_string(nodes) + " x " + share;
  for (Count socket = 1; socket < job.sockets_per_node.value_or(1); ++socket) text += '+' + share;
  return text;
}

}  // namespace

// These are the rows of the table in docs/rules.md.
TEST(layouts_give_each_socket_an_equal_share) {
  Site site;
  for (const bool balanced : {true, false}) {
    site.rules(balanced ? "Layout=balanced" : "Layout=socket");
    assert_text(shares(site, "-n4"), balanced ? "1 x 2+2" : "1 x 4");
    assert_text(shares(site, "-n5"), "1 x 5");
    assert_text(shares(site, "-n9"), "1 x 5+5");
    assert_text(shares(site, "-n3 -c4"), "1 x 6+6");
    assert_text(shares(site, "-n20"), "2 x 5+5");
  }
}

TEST(a_layout_bounds_a_socket_from_below_and_from_above) {
  Site site;
  site.rules("Layout=balanced");
  assert_text(site.added("-N1 -n4"),
              "--sockets-per-node=2 --ntasks-per-socket=2 --cores-per-socket=2");
}

TEST(padding_adds_cores_not_tasks_and_limits_count_it) {
  Site site;
  site.rules("Layout=balanced");
  const Request padded = site.check("-n9").request;
  assert_true(padded.tasks == Count{9});
  assert_int_equal(padded.min_cpus, 10);
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 9}};
  assert_contains(site.ruling("-N1 -n9"), "AssocMaxCpuPerJobLimit 10/9");
  site.own.limits.clear();
  site.rules("Layout=balanced MaxCores=9");
  assert_contains(site.ruling("-N1 -n9"), "SgateMaxCores 10/9");
}

TEST(a_request_that_is_safe_already_is_kept) {
  Site site;
  site.rules("Layout=balanced");
  for (const char* options :
       {"-n1", "-n2", "-n7 --exclusive", "-N1 -n16", "-N1 -n6 --ntasks-per-socket=3"})
    assert_text(shares(site, options), "kept");
  Site one_socket({PlainView::kind(1, 16, 1)});
  one_socket.rules("Layout=socket");
  assert_text(shares(one_socket, "-n7"), "kept");
}

TEST(a_job_with_gpus_gets_a_share_of_every_socket) {
  Site site({PlainView::kind(2, 8, 1, 2)});
  site.rules("Layout=socket");
  assert_text(shares(site, "-N1 -n4 --gres=gpu:1"), "1 x 2+2");
}

TEST(shares_are_in_cores_where_cores_have_threads) {
  Site site({PlainView::kind(2, 8, 2)});
  site.rules("Layout=socket");
  assert_text(shares(site, "-N1 -n8"), "1 x 4");
  site.facts.one_task_per_core = true;
  assert_text(shares(site, "-N1 -n8"), "1 x 8");
  assert_text(shares(site, "-N1 -n2 -c3"), "1 x 4");
}

TEST(under_cr_socket_a_block_distribution_is_enough) {
  Site site;
  site.main().unit = Unit::Socket;
  site.main().selects_sockets = true;
  site.rules("Layout=socket");
  assert_text(site.added("-N1 -n4"), "--distribution=block:block");
  site.rules("Layout=balanced");
  assert_text(site.added("-N1 -n4"), "");
}

TEST(a_task_that_spans_sockets_needs_a_cyclic_distribution) {
  Site site;
  site.rules("Layout=balanced");
  site.facts.default_dist_block = true;
  assert_text(shares(site, "-n3 -c4"), "1 x 6+6");
  assert_contains(site.added("-n3 -c4"), "--distribution=block:cyclic");
}

TEST(newer_releases_have_no_certain_layout_for_a_task_larger_than_a_socket) {
  Site site;
  site.rules("Layout=balanced");
  assert_text(shares(site, "-n1 -c10"), "1 x 5+5");
  site.facts.behaviour.cpus_follow_tasks = site.facts.behaviour.trims_cores_to_tasks = true;
  assert_text(shares(site, "-n1 -c10"), "never: SgateLayout");
  assert_contains(site.fixes("-n1 -c10"), "--exclusive");
}
