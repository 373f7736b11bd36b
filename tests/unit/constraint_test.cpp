#include "core/model/constraint.hpp"

#include "check.hpp"

using namespace sgate;

TEST(constraints_read_left_to_right) {
  assert_true(may_satisfy("a&b", {"a", "b"}));
  assert_false(may_satisfy("a|b&c", {"a"}));
  assert_true(may_satisfy("a|(b&c)", {"a"}));
  assert_true(may_satisfy("[a|b]", {"b"}));
  assert_true(may_satisfy("a*2", {}));
  assert_true(may_satisfy("[(a&b)*2&c*1]", {"c"}));
  assert_true(may_satisfy("[(a&b)*2&c*1]", {"a", "b"}));
  assert_false(may_satisfy("[(a&b)*2&c*1]", {"a"}));
  assert_false(unknown_feature("a&z", {{"a"}, {"b"}}).empty());
}

TEST(counts_and_brackets_tie_nodes_to_each_other) {
  assert_true(is_plain("a&(b|c)"));
  assert_false(is_plain("[a|b]"));
  assert_false(is_plain("a*2"));
  assert_true(unknown_feature("[a*2&b*1]", {{"a"}, {"b"}}).empty());
}

TEST(a_choice_in_brackets_is_split_into_plain_expressions) {
  using Texts = std::vector<std::string>;
  assert_true((matching_alternatives("[a|b]") == Texts{"(a)", "(b)"}));
  assert_true((matching_alternatives("x&[(a|b)|c]&y") == Texts{"x&((a|b))&y", "x&(c)&y"}));
  for (const char* other : {"", "a|b", "[a*1&b*1]", "[a|b]&c*2", "[a|b]&[c|d]", "]a[", "[a"})
    assert_true(matching_alternatives(other).empty());
}

TEST(an_expression_that_slurm_cannot_read_has_its_fault_named) {
  for (const char* good : {"", "a", "a|", "a,b", "a*2", "a* +2", "[(a&b)*1&c*2]", "a&[b|c]"})
    assert_text(syntax_fault(good, true), "");
  for (const auto& [bad, words] : {std::pair("a*0", "1 or more"),
                                   {"*2", "1 or more"},
                                   {"(a*2)", "inside"},
                                   {"|a", "no feature before"},
                                   {"a(b)", "is missing before a bracket"},
                                   {"[a]&[b]", "one pair"},
                                   {"([a])", "cannot hold"},
                                   {"a]", "pair up"},
                                   {"[(a]", "pair up"},
                                   {"[a", "pair up"},
                                   {"(a&)", "before a closing"},
                                   {"a*1&b", "needs brackets"},
                                   {"(a|b)*2", "needs brackets"}})
    assert_contains(syntax_fault(bad, true), words);
  for (const char* loose : {"a*1&b", "(a|b)*2"}) assert_text(syntax_fault(loose, false), "");
}
