#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_star_stands_for_any_text) {
  for (const char* pattern : {"*", "GPU*", "*a100", "g*_*0", "gpu_a100*", "**a*"})
    assert_true(matches(pattern, "gpu_a100"));
  for (const char* pattern : {"gpu", "*a10", "g*x*0", "gpu_a100*0", "a*", "*00*00"})
    assert_false(matches(pattern, "gpu_a100"));
}

TEST(a_rule_selects_by_parent_reservation_job_type_and_day) {
  const Policy policy = policy_of(
      "ParentAccount=phys* MaxNodes=1\nReservation=* MaxNodes=2\nJobType=Interactive MaxNodes=3\n"
      "Until=2001-09-09 MaxNodes=4\nUsers=guest* MaxNodes=5\nPartitionName=DEFAULT Groups=* "
      "MaxCores=9");
  const auto cap = [&](const RuleTarget& target) {
    return policy.in_force(target).cap(Key::MaxNodes).clip(99);
  };
  const Association physics{.account = "physics"};
  const Association own{.account = "astro", .user = "ada", .parent = &physics};
  const ClientNames guest{"guest7"};
  assert_int_equal(cap({.account = "astro"}), 99);
  assert_int_equal(cap({.account = "astro", .association = &own}), 1);
  assert_int_equal(cap({.account = "physics"}), 1);
  assert_int_equal(cap({.reservation = "hero"}), 2);
  assert_int_equal(cap({.interactive = true}), 3);
  assert_int_equal(cap({.submitted = policy.rules[4].expires - 1}), 4);
  assert_int_equal(cap({.submitted = policy.rules[4].expires}), 99);
  assert_int_equal(cap({.names = &guest}), 5);
  assert_int_equal(policy.in_force({}).cap(Key::MaxCores).value(), 9);
}

TEST(an_exemption_lifts_later_lines_too_but_not_the_mode) {
  const Policy policy =
      policy_of("QOS=vip Exempt=yes\nMaxNodes=1 Mode=warn\nPartition=tiny Exempt=no");
  assert_false(policy.in_force({.qos = "vip"}).limit_the_allocation());
  assert_true(policy.in_force({.qos = "vip"}).mode() == Mode::Warn);
  assert_true(policy.in_force({.partition = "tiny", .qos = "vip"}).limit_the_allocation());
}

TEST(a_sum_over_an_account_counts_other_users_jobs) {
  Site site;
  site.rules("ParentAccount=top MaxSubmitGPUs=4 MaxSubmitNodes=4 SumOver=account");
  site.queue.jobs = {{.id = 1, .uid = 99, .size = {3, 3}},
                     {.id = 2, .uid = kAda, .size = {4, 4}, .account = "lab"}};
  assert_contains(site.sentences("-N2"),
                  "with 3 taken the limit is MaxSubmitNodes of the site rule at r.conf:1, over all "
                  "jobs of the account");
  assert_text(name_of(site.submit("-N1").verdict), "ok");
  assert_text(name_of(site.submit("-N1").verdict), "retry");
}

TEST(a_faulty_value_of_a_newer_key_is_named) {
  const auto fault = [](std::string_view line) {
    ParsedPolicy policy;
    Problems problems;
    parse_rules(policy, line, problems);
    return problems.empty() ? "" : problems[0];
  };
  assert_contains(fault("MaxMemPerNode=1.5G"), "such as 4000M or 64G");
  assert_contains(fault("MaxTime=0"), "such as 30, 4:00:00 or 2-0");
  assert_contains(fault("MinGPUs=UNLIMITED"), "0 for no minimum");
  assert_contains(fault("Require=time,gpu"), "any of time,partition,account,mem,nodes");
  assert_contains(fault("Until=2027-02-30 MaxNodes=1"), "YYYY-MM-DD");
  assert_contains(fault("JobType=shell MaxNodes=1"), "batch|interactive");
  assert_contains(fault("MaxNodes=1 SumOver=account"), "needs a MaxSubmit key");
  assert_contains(fault("User=ada Message=hello"), "needs a rule key");
  assert_contains(fault("MaxNodes=1 Message=\"open # end"), "second quote");
  assert_contains(fault("MaxNodes=1 Message=" + std::string(500, 'x')), "over the limit");
  assert_contains(fault("Include a b"), "expected Include PATH");
}

TEST(a_message_keeps_its_blanks_and_signs_and_stays_one_line) {
  const Policy policy = policy_of("maxnodes = 1\tmessage = \"a=b # c, \\\r\n  d\x1b\" # comment");
  assert_text(policy.rules.back().message, "a=b # c, d\\x1b");
  assert_text(policy_of("MaxNodes=1\u00a0Message=\"voir\u00a0: guide\"").rules.back().message,
              "voir\u00a0: guide");
}

TEST(an_included_file_stands_in_the_place_of_its_line) {
  ParsedPolicy policy{.rules_path = "/etc/r.conf"};
  Problems problems;
  const IncludeReader read = [](const std::string& pattern, const std::string&) {
    return std::vector<RulesFile>{
        {pattern, pattern == "/etc/d/a.conf" ? "\nMaxNodes=2\n" : "include=r.conf"}};
  };
  parse_rules(policy, "MaxNodes=1\nINCLUDE d/a.conf\nMaxNodes=3\nInclude loop.conf", problems,
              read);
  assert_text(policy.rules.at(1).source, "/etc/d/a.conf:2");
  assert_text(policy.rules.at(2).source, "/etc/r.conf:3");
  assert_text(problems.at(0), "/etc/loop.conf:1: /etc/r.conf includes itself");
}

TEST(the_listing_of_rules_has_the_exceptions_for_other_jobs) {
  Site site;
  site.rules("MaxNodes=4\nJobType=interactive MaxNodes=1 MaxTime=60");
  const std::string answer = site.gate.list_rules(kAda, {}, {}, {site, site.queue, site.policy});
  assert_contains(
      answer,
      R"("exceptions":[{"key":"MaxNodes","value":"1","place":"r.conf:2","used":null,"when":"interactive"})");
}
