#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_probe_gets_one_line_of_json_and_never_becomes_a_job) {
  Site site;
  const Answer answer = site.submit("--error=/sgate/probe -N1 -n4 --time=10");
  assert_true(answer.refusal.has_value());
  assert_text(answer.log, "");
  assert_text(answer.message,
              R"(sgate-answer: {"schema":1,"verdict":"ok","findings":[],"fixes":[],)"
              R"("fix_effects":[],"account":"team","partition":"main","qos":"normal",)"
              R"("counted":{"cpu":{"least":4,"most":4},"mem":{"least":400,"most":400},)"
              R"("node":{"least":1,"most":1},"billing":{"least":4,"most":4},)"
              R"("time":{"least":10,"most":10}},"rules":[],"rewrite":[],"judged":true,)"
              R"("mode":"enforce","slurm_refuses":false,"uid":7,"dependency":"","job_name":"",)"
              R"("delays":[],"message":[],"may_have_components":false})");
}

TEST(a_probe_for_a_single_job_spends_no_verdict_on_one_that_may_have_components) {
  Site site;
  const auto answer_to = [&](const std::string& query, std::string_view script) {
    const std::string options = "--error=/sgate/probe" + query + " -n4";
    Request request = sbatch(options);
    request.script = script;
    return site.submit(Submission{request}).message;
  };
  assert_text(answer_to("/single", "#SBATCH hetjob"),
              R"(sgate-answer: {"schema":1,"may_have_components":true})");
  assert_text(answer_to("/single", "true"), answer_to("", "true"));
  assert_contains(answer_to("", "#SBATCH hetjob"), R"("verdict":"ok")");
}

TEST(a_probe_shows_waits_fixes_rules_and_the_rewrite) {
  Site site;
  site.rules("MaxNodes=2");
  assert_contains(site.probe("-N3"), R"("fixes":[["--nodes=2"]])");
  assert_contains(
      site.probe("-N1-8"),
      R"("rules":[{"key":"MaxNodes","value":"2","place":"r.conf:1","used":null}],"rewrite":["--nodes=1-2"])");
  site.own.limits = {{LimitId::MaxJobs, 0, 1, 1}};
  assert_contains(site.probe("-n1"), R"("verdict":"waits")");
  assert_contains(site.probe("-n1"), R"("message":["this job will wait: )");
  site.visible.nodes = false;
  assert_contains(site.probe("--exclusive"), R"("counted":{})");
  site.federated = true;
  assert_contains(site.probe("-n1"), R"("judged":false)");
}

TEST(a_probe_for_a_duplicate_gets_the_job_id) {
  Site site;
  site.queue.jobs = {{.id = 42, .uid = kAda, .mark = "key"}};
  const std::string answer = site.submit_once("key", "--error=/sgate/probe").message;
  assert_contains(answer, R"(sgate-answer: {"schema":1,"verdict":"duplicate",)");
  assert_contains(answer, R"("job_id":42})");
}

TEST(the_rules_are_listed_where_they_hold_with_their_usage) {
  Site site;
  site.add_partition("gpu");
  site.rules("Partition=gpu MaxSubmitNodes=4");
  site.queue.jobs = {{.id = 1, .uid = kAda, .size = {3, 3}, .partitions = "gpu"},
                     {.id = 2, .uid = kAda, .size = {5, 5}}};
  const auto rules = [&] {
    return site.gate.list_rules(kAda, {}, {}, {site, site.queue, site.policy});
  };
  assert_text(
      rules(),
      R"(sgate-answer: {"places":[{"account":"team","partition":"gpu","qos":"normal",)"
      R"("rules":[{"key":"MaxSubmitNodes","value":"4","place":"r.conf:1","used":3}]}],"complete":true})");
  site.visible.partitions = false;
  assert_text(rules(), R"(sgate-answer: {"places":[],"complete":true})");
}
