#include "core/policy/parser.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

Policy read(std::string_view rules, Problems& problems) {
  ParsedPolicy policy =
      parse_arguments({"rules=r.conf", "MaxNodes=16"}, "plugstack.conf:1", problems);
  parse_rules(policy, rules, problems);
  Problems warnings;
  return Policy(
      std::move(policy),
      {[](const std::string& name) { return name == "ada" ? std::optional(7U) : std::nullopt; },
       [](const std::string&) {
         return Directory::Group{50, {8}};
       }},
      warnings);
}

std::string complaint(std::string_view rules) {
  Problems problems;
  read(rules, problems);
  return problems.empty() ? "" : problems[0];
}

}  // namespace

TEST(last_matching_line_wins_for_each_key) {
  Problems problems;
  const Policy policy = read(
      "User=ada MaxNodes=2 MaxCores=8\nGroup=g Partition=a,b MaxNodes=4\nQOS=big "
      "MaxNodes=UNLIMITED\nUser=gone MaxCores=1\n",
      problems);
  assert_true(problems.empty());
  assert_int_equal(policy.in_force({9, {}, "", "a", ""}).cap(Key::MaxNodes).value(), 16);
  assert_int_equal(policy.in_force({7, {}, "", "a", ""}).cap(Key::MaxNodes).value(), 2);
  assert_int_equal(policy.in_force({7, {50}, "", "c", ""}).cap(Key::MaxNodes).value(), 2);
  const RulesInForce both = policy.in_force({7, {50}, "", "b", ""});
  assert_text(both.rule(Key::MaxNodes)->source, "r.conf:2");
  assert_int_equal(both.cap(Key::MaxCores).value(), 8);
  assert_false(policy.in_force({7, {}, "", "a", "big"}).cap(Key::MaxNodes).limited());
  assert_false(policy.in_force({9, {}, "", "a", ""}).cap(Key::MaxCores).limited());
}

TEST(rules_read_the_same_however_they_are_typed) {
  for (const char* text :
       {"\nUser=ada,bob Layout=socket", "\xef\xbb\xbf\r\nUSER=Ada,bob\tlayout=SOCKET\r\n",
        "# note\ruser = ada, bob  Layout =socket # why\r",
        "  \nUser=\"ada,bob\" \\\n  Layout=socket\n\n"}) {
    Problems problems;
    const Policy policy = read(text, problems);
    assert_true(problems.empty());
    assert_text(policy.in_force({7, {}, "", "", ""}).rule(Key::Layout)->source, "r.conf:2");
    assert_true(policy.in_force({7, {}, "", "", ""}).choice<Layout>(Key::Layout) == Layout::Socket);
    assert_null(policy.in_force({9, {}, "", "", ""}).rule(Key::Layout));
  }
}

TEST(faulty_rules_name_line_and_cause) {
  assert_text(complaint("\nMaxNode=3"), "r.conf:2: unknown key 'MaxNode'; did you mean MaxNodes?");
  assert_contains(complaint("MaxCores=-1"), "'-1' is no value for MaxCores");
  assert_contains(complaint("MaxCores=99999999999999999999"), "up to 1000000000");
  assert_contains(complaint("SubmitRate=5"), "N/SECONDS");
  assert_contains(complaint("SubmitRate=5/0"), "N/SECONDS");
  assert_contains(complaint("User= MaxNodes=2"), "User has no value");
  assert_contains(complaint("User=ada"), "sets no rule key");
  assert_contains(complaint(std::string("M\0a\0", 4)), "save it as UTF-8");
}
