#include <random>

#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_job_that_fits_or_only_waits_passes_in_silence) {
  Site site;
  site.own.limits = {{LimitId::GrpTres, kCpu, 16, 16}};
  for (const char* options : {"-n4", "-N1 --exclusive"}) {
    const Answer answer = site.submit(options);
    assert_false(answer.refusal.has_value());
    assert_text(answer.message + answer.log + answer.usage_tag, "");
    assert_true(answer.rewrite.empty());
  }
}

TEST(the_mode_decides_who_hears_of_a_refusal) {
  Site site;
  site.rules("MaxNodes=2");
  Answer answer = site.submit("-N3");
  assert_true(answer.refusal == ErrorCode::AccountingPolicy);
  assert_true(answer.message.starts_with("SgateMaxNodes\nsgate: this job can never start: "));
  assert_true(answer.log.starts_with("refused uid=7 "));

  site.rules("MaxNodes=2 Mode=warn");
  answer = site.submit("-N3");
  assert_false(answer.refusal.has_value());
  assert_true(answer.message.starts_with("sgate: a site rule on trial would refuse this job: "));
  assert_true(answer.log.starts_with("would refuse uid=7 "));

  site.rules("MaxNodes=2 Mode=log");
  answer = site.submit("-N3");
  assert_false(answer.refusal.has_value());
  assert_text(answer.message, "");
  assert_true(answer.log.starts_with("would refuse uid=7 "));
}

TEST(only_mode_enforce_rewrites_a_job) {
  Site site;
  site.rules("MaxNodes=2");
  assert_true(site.submit("-N1-8").rewrite.max_nodes == Count{2});
  for (const char* rules : {"MaxNodes=2 Mode=warn", "MaxNodes=2 Mode=log"}) {
    site.rules(rules);
    assert_true(site.submit("-N1-8").rewrite.empty());
  }
}

TEST(a_duplicate_names_its_job_in_every_mode_and_keys_are_per_user) {
  Site site;
  site.rules("Mode=log");
  site.queue.jobs = {{.id = 42, .uid = kAda, .mark = "mine"},
                     {.id = 43, .uid = 8, .mark = "theirs"}};
  const Answer answer = site.submit_once("mine");
  assert_true(answer.verdict == Verdict::Duplicate && answer.refusal == ErrorCode::DuplicateJob);
  assert_text(answer.message, "sgate: already submitted as job 42");
  assert_text(
      answer.log,
      "refused uid=7 verdict=duplicate job=42 job_name= partition=main account=team test=no");
  assert_true(site.submit_once("theirs").verdict == Verdict::Ok);
}

TEST(what_makes_no_job_holds_no_key) {
  Site site;
  site.rules("MaxNodes=2");
  for (const char* options : {"--test-only -n1", "--error=/sgate/probe -n1", "-N3"}) {
    site.submit_once(options, options);
    assert_true(site.submit_once(options).verdict == Verdict::Ok);
  }
}

TEST(a_submission_over_the_rate_is_told_how_long_to_wait) {
  Site site;
  site.rules("SubmitRate=2/100000");
  assert_true(site.submit("--array=1-100").verdict == Verdict::Ok);
  assert_true(site.submit_components({"-n1", "-n1", "-n1"}).verdict == Verdict::Ok);
  const Answer answer = site.submit("-n1");
  assert_true(answer.verdict == Verdict::Retry && answer.refusal.has_value());
  assert_contains(answer.message, "(SubmitRate); try again in ");
  assert_contains(unwrapped(answer.message),
                  "sgate: no room now, try again later: the site rule at r.conf:1 allows 2 "
                  "submissions in 100000 s (SubmitRate); try again in ");
  assert_text(answer.log, "");
}

TEST(refusals_and_probes_cost_no_token) {
  Site site;
  site.rules("SubmitRate=1/100000 MaxNodes=2");
  assert_true(site.submit("-N3").verdict == Verdict::Never);
  assert_contains(site.probe("-n1"), R"("verdict":"ok")");
  assert_true(site.submit("-n1").verdict == Verdict::Ok);
  assert_contains(site.probe("-n1"), R"("verdict":"retry")");
}

TEST(an_update_is_refused_only_for_what_it_makes_worse) {
  Site site;
  site.own.limits = {{LimitId::MaxWall, 0, 60}, {LimitId::MaxSubmitJobs, 0, 1, 1}};
  assert_false(site.update("--time=30", "--time=60").refusal.has_value());
  assert_false(site.update("--time=90", "--time=80").refusal.has_value());
  assert_false(site.update("--time=90", "--time=90 -n2").refusal.has_value());
  assert_true(site.update("--time=90", "--time=91").refusal.has_value());
  const Answer answer = site.update("--time=30", "--time=61");
  assert_true(answer.refusal.has_value());
  assert_true(answer.log.starts_with("refused update job=42 uid=7 "));
}

TEST(an_update_stays_under_the_caps_and_keeps_the_layout) {
  Site site;
  site.rules("MaxNodes=2");
  assert_true(site.update("-N1", "-N3").verdict == Verdict::Never);
  assert_true(site.update("-N1", "-N1-8").rewrite.max_nodes == Count{2});
  site.rules("Layout=balanced");
  assert_contains(site.update("-N1 -n2", "-N1 -n4").message, "(Layout)");
}

TEST(extreme_requests_get_a_short_answer) {
  std::mt19937_64 random(3);
  Site site({PlainView::kind(2, 8, 2, 4), PlainView::kind(4, 3, 1)});
  site.rules("MaxCores=40 MaxSubmitNodes=99 Layout=balanced");
  site.own.limits = {{LimitId::MaxTresPerNode, kCpu, 3},
                     {LimitId::MaxTresMinsPerJob, kMemory, 9999}};
  const auto any = [&](Count top) -> Count { return random() % 3 == 0 ? top : random() % 9 + 1; };
  const auto maybe = [&](Count top) {
    return random() % 2 == 0 ? std::optional(any(top)) : std::nullopt;
  };
  for (int round = 0; round < 3000; ++round) {
    Request request = tasks(any(0xfffffffd), any(0xfffd));
    request.min_nodes = maybe(0xfffffffd);
    request.max_nodes = maybe(0xfffffffd);
    request.tasks_per_node = maybe(0xfffd);
    request.tasks_per_socket = maybe(0xfffd);
    request.threads_per_core = maybe(0xfffd);
    request.time = MaybeUnlimited(any(0xfffffffd));
    request.memory = {random() % 2 == 0 ? Memory::Per::Cpu : Memory::Per::Node,
                      any(UINT64_MAX / 2)};
    if (random() % 2 == 0) request.gres = {{"gpu", "", "gpu", any(UINT64_MAX), 0, 0, random() % 2}};
    request.exclusive = random() % 4 == 0;
    const Answer answer = site.submit(Submission{request});
    assert_true(answer.message.size() < 4096);
    assert_int_equal(is_refusal(answer.verdict), !answer.message.empty());
  }
}

TEST(what_rests_on_the_hardware_model_is_left_for_slurm_to_refuse) {
  Site site;
  site.rules("MaxNodes=4 SubmitRate=1/100000");
  const Answer answer = site.submit("-n3 --mem=999G");
  assert_false(answer.refusal.has_value());
  assert_true(answer.message.starts_with("sgate: this job can never start: "));
  assert_true(answer.log.ends_with(" by=slurm"));
  assert_true(answer.enforcing_max_nodes == Count{3});
  // Slurm would queue a held job untested, and would not enforce the site's rule.
  assert_true(site.submit("-n3 --mem=999G --hold").refusal.has_value());
  assert_true(site.submit("-N5 --mem=999G").refusal.has_value());
  assert_true(site.submit("-n1").verdict == Verdict::Ok);
}

TEST(a_trial_never_tells_an_accepted_job_to_try_again) {
  Site site;
  site.rules("Mode=warn SubmitRate=2/100000 MaxSubmitNodes=4");
  assert_true(site.submit("-N3").trial_size == (SizeCounts{3, 3}));
  const Answer over_the_sum = site.submit("-N2");
  assert_true(over_the_sum.trial_size == SizeCounts());
  assert_true(site.submit("-N1").verdict == Verdict::Ok);
  for (const Answer& answer : {over_the_sum, site.submit("-N1")}) {
    assert_true(answer.verdict == Verdict::Retry && !answer.refusal);
    assert_contains(answer.message, "sgate: a site rule on trial would refuse this job: ");
    assert_lacks(answer.message, "try again");
  }
}

TEST(stale_facts_leave_no_trace_in_any_mode) {
  for (const char* mode : {"enforce", "warn", "log"}) {
    Site site;
    site.rules(std::string("MaxNodes=2 SubmitRate=1/100000 Mode=") + mode);
    const Submission submission{.request = sbatch("-N3"), .once_hashes = {"key"}, .rpc = 9};
    assert_true(site.gate
                    .admit(submission,
                           {site, site.queue, site.policy, [](const Judgement&) { return true; }})
                    .stale);
    assert_true(site.submit_once("key").verdict == Verdict::Ok);
  }
}

TEST(a_partition_list_obeys_each_rate_and_test_only_spends_none) {
  Site site;
  site.add_partition("other");
  site.rules("Partition=main SubmitRate=5/100000\nPartition=other SubmitRate=1/10000");
  for (int i = 0; i < 3; ++i)
    assert_true(site.submit("--test-only --partition=other").verdict == Verdict::Ok);
  assert_true(site.submit("--partition=other").verdict == Verdict::Ok);
  assert_contains(site.message("--partition=main,other"), "r.conf:2");
}

TEST(a_crontab_replaces_the_queued_one_and_takes_no_token) {
  Site site;
  site.rules("SubmitRate=1/100000 MaxSubmitNodes=4");
  std::vector<QueuedUsage> entries;
  for (int i = 0; i < 2; ++i)
    entries.push_back(
        site.submit({.request = sbatch("-N2"), .crontab = &entries}).crontab_usage.value());
  assert_true(site.submit({.request = sbatch("-N1"), .crontab = &entries}).verdict ==
              Verdict::Retry);
}

TEST(an_update_works_the_gates_max_nodes_out_anew) {
  Site site;
  site.rules("MaxNodes=4");
  const auto update = [&](std::string_view after, bool by_operator) {
    return site.gate.admit(Update{.before = sbatch("-n1"),
                                  .after = sbatch(after),
                                  .has_gates_max_nodes = true,
                                  .by_operator = by_operator},
                           {site, site.queue, site.policy});
  };
  assert_true(update("-n3", false).enforcing_max_nodes == Count{3});
  assert_true(update("-n40", true).rewrite.max_nodes == Count{4});
  assert_false(update("-n1 --time=5", false).voids_max_nodes);
  const Answer past_the_cap = update("-n100", true);
  assert_true(past_the_cap.voids_max_nodes && past_the_cap.rewrite.empty() &&
              !past_the_cap.enforcing_max_nodes && !past_the_cap.refusal);
}

TEST(on_an_untested_release_the_model_refuses_nothing_until_a_mode_is_chosen) {
  Site site;
  site.facts.behaviour.is_untested = true;
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 8}, {LimitId::MaxSubmitJobs, 0, 5}};
  site.rules("MaxNodes=2");
  Answer answer = site.submit("-N1-4 -n9");
  assert_true(!answer.refusal && answer.message.empty() && answer.rewrite.max_nodes == Count{2});
  assert_contains(answer.log,
                  "would refuse uid=7 user=ada verdict=never reason=AssocMaxCpuPerJobLimit");
  answer = site.submit("--array=1-6");
  assert_false(answer.refusal.has_value());
  assert_contains(answer.message, "it adds 6 jobs");
  assert_true(site.submit("-N3").refusal.has_value());
  assert_false(site.update("-n1", "-n9").refusal.has_value());
  site.rules("Mode=enforce");
  assert_true(site.submit("-n9").refusal.has_value());
}

TEST(a_trial_marks_what_it_would_refuse_or_change) {
  Site site;
  site.own.limits = {{LimitId::MaxTresPerJob, kCpu, 40}};
  site.rules("MaxNodes=3 Mode=log");
  assert_text(site.submit("-n41").trial_mark, "sgate:trial=never,AssocMaxCpuPerJobLimit,41,40");
  assert_text(site.submit("-N4").trial_mark, "sgate:trial=refused,SgateMaxNodes,4,3");
  assert_text(site.submit("-N1-4").trial_mark, "sgate:trial=changed");
  assert_text(site.submit("-N1").trial_mark + site.submit("--mem=99G").trial_mark, "");
  site.rules("MaxNodes=3");
  assert_text(site.submit("-N1-4").trial_mark, "");
}

TEST(further_tasks_of_an_update_are_not_counted_a_node_each) {
  Site site;
  site.main().max_nodes = MaybeUnlimited(3);
  assert_false(
      site.update("-n2 --ntasks-per-node=1", "-n8 --ntasks-per-node=1").refusal.has_value());
  assert_true(site.update("-N2", "-N8").refusal.has_value());
}
