#include "core/model/constraint.hpp"

#include "check.hpp"

using namespace sgate;

TEST(constraints_read_left_to_right) {
  assert_true(may_satisfy("a&b", {"a", "b"}));
  assert_false(may_satisfy("a|b&c", {"a"}));
  assert_true(may_satisfy("a|(b&c)", {"a"}));
  assert_true(may_satisfy("[a|b]", {"b"}));
  assert_true(may_satisfy("a*2", {}));
  assert_false(unknown_feature("a&z", {{"a"}, {"b"}}).empty());
}

TEST(counts_and_brackets_tie_nodes_to_each_other) {
  assert_true(is_plain("a&(b|c)"));
  assert_false(is_plain("[a|b]"));
  assert_false(is_plain("a*2"));
  assert_true(unknown_feature("[a*2&b*1]", {{"a"}, {"b"}}).empty());
}
