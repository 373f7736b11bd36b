#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(last_matching_line_wins_for_each_key) {
  const Policy policy = policy_of(
      "User=ada MaxNodes=2 MaxCores=8\nGroup=students Partition=a,b MaxNodes=4\nQOS=big "
      "MaxNodes=UNLIMITED\nUser=gone MaxCores=1\n",
      "MaxNodes=16");
  assert_int_equal(policy.in_force({9, {}, "", "a", ""}).cap(Key::MaxNodes).value(), 16);
  assert_int_equal(policy.in_force({7, {}, "", "a", ""}).cap(Key::MaxNodes).value(), 2);
  assert_int_equal(policy.in_force({7, {50}, "", "c", ""}).cap(Key::MaxNodes).value(), 2);
  const RulesInForce both = policy.in_force({7, {50}, "", "b", ""});
  assert_text(both.rule(Key::MaxNodes)->source, "r.conf:2");
  assert_int_equal(both.cap(Key::MaxCores).value(), 8);
  assert_false(policy.in_force({7, {}, "", "a", "big"}).cap(Key::MaxNodes).limited());
  assert_false(policy.in_force({9, {}, "", "a", ""}).cap(Key::MaxCores).limited());
}

TEST(all_selectors_of_a_line_must_match_in_any_letter_case) {
  const Policy policy = policy_of("Account=Team,lab Partition=GPU QOS=high MaxNodes=2");
  assert_true(policy.in_force({kAda, {}, "team", "gpu", "HIGH"}).cap(Key::MaxNodes).limited());
  assert_false(policy.in_force({kAda, {}, "other", "gpu", "high"}).cap(Key::MaxNodes).limited());
  assert_false(policy.in_force({kAda, {}, "team", "main", "high"}).cap(Key::MaxNodes).limited());
  assert_false(policy.in_force({kAda, {}, "team", "gpu", "normal"}).cap(Key::MaxNodes).limited());
  assert_true(policy.depends_on_account());
  assert_false(policy.names_groups());
}

TEST(a_group_brings_its_listed_members) {
  const Policy policy = policy_of("Group=students MaxNodes=2");
  assert_true(policy.groups_of(8) == std::vector<std::uint32_t>{50});
  assert_true(policy.groups_of(kAda).empty());
}

TEST(an_unknown_user_or_group_is_a_warning_and_selects_nobody) {
  Problems problems;
  ParsedPolicy parsed = parse_arguments({"rules=r.conf"}, "", problems);
  parse_rules(parsed, "User=gone MaxNodes=1\nGroup=lost MaxNodes=1", problems);
  const Policy policy(std::move(parsed), {[](const std::string&) { return std::nullopt; },
                                          [](const std::string&) { return std::nullopt; }});
  assert_true(policy.matches_names());
  assert_text(listed(policy.warnings),
              "r.conf:1: there is no user 'gone', r.conf:2: there is no group 'lost'");
  assert_null(policy.in_force({0, {0}}).rule(Key::MaxNodes));
}

TEST(names_that_the_controller_does_not_know_match_those_that_come_with_the_job) {
  const Policy policy = policy_of("User=Grace MaxNodes=1\nGroup=staff MaxCores=2");
  const ClientNames names{"grace", {"users", "staff"}};
  assert_false(policy.in_force({.uid = 9}).limit_the_allocation());
  const RulesInForce rules = policy.in_force({.uid = 9, .names = &names});
  assert_true(rules.cap(Key::MaxNodes).limited() && rules.cap(Key::MaxCores).limited());
}
