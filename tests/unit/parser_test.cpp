#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

std::string complaint(std::string_view rules) {
  Problems problems;
  ParsedPolicy policy = parse_arguments({"rules=r.conf"}, "plugstack.conf:1", problems);
  parse_rules(policy, rules, problems);
  return problems.empty() ? "" : problems[0];
}

}  // namespace

TEST(rules_read_the_same_however_they_are_typed) {
  for (const char* text :
       {"\nUser=ada,bob Layout=socket", "\xef\xbb\xbf\r\nUSER=Ada,bob\tlayout=SOCKET\r\n",
        "\nUser=ada,bob\u00a0Layout=socket\u00a0",
        "# note\ruser = ada, bob  Layout =socket # why\r",
        "  \nUser=\"ada,bob\" \\\n  Layout=socket\n\n"}) {
    const Policy policy = policy_of(text);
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

TEST(lines_that_may_not_mean_what_they_seem_keep_their_meaning_and_get_a_warning) {
  const Policy cut = policy_of("Partition=a MaxNodes=2 \\\n# MaxCores=4 \\\n  MaxTime=30");
  assert_true(cut.in_force({9, {}, "", "b", ""}).cap(Key::MaxTime).limited());
  assert_text(
      listed(cut.warnings),
      "r.conf:1: the rule ends at its commented row, so the rows after that are a new rule");
  const Policy twice = policy_of("Partition=a Partition=b MaxNodes=2");
  assert_true(twice.in_force({9, {}, "", "b", ""}).cap(Key::MaxNodes).limited());
  assert_contains(listed(twice.warnings), "r.conf:1: Partition is given twice");
  assert_true(policy_of("# Partition=a \\\nMaxNodes=2 \\\n# why\nMaxCores=4").warnings.empty());
}

TEST(a_misspelt_choice_gets_the_nearest_one) {
  assert_text(complaint("Layout=balance"),
              "r.conf:1: 'balance' is no value for Layout: expected any|socket|balanced; did you "
              "mean balanced?");
  assert_text(complaint("User=, MaxNodes=1"), "r.conf:1: User names nobody");
}

TEST(the_plugstack_line_has_keys_of_its_own_and_no_selectors) {
  const Policy policy = policy_of("", "help=https://example.org steprate=5/2 MaxNodes=3");
  assert_text(policy.rules_path, "r.conf");
  assert_text(policy.help, "https://example.org");
  assert_true(policy.step_rate.rate() == (Rate{5, 2}));
  assert_text(policy.in_force({}).rule(Key::MaxNodes)->source, "plugstack.conf:1");
  Problems problems;
  parse_arguments({"User=ada"}, "plugstack.conf:1", problems);
  assert_contains(problems.at(0), "plugstack.conf:1: unknown key 'User'");
  assert_contains(complaint("steprate=5/2"), "unknown key 'steprate'");
}

TEST(a_file_full_of_faults_gives_twenty_problems) {
  std::string text;
  for (int line = 0; line < 100; ++line) text += "what=ever\n";
  ParsedPolicy policy;
  Problems problems;
  parse_rules(policy, text, problems);
  assert_int_equal(problems.size(), 20);
}
