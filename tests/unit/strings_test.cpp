#include "core/util/strings.hpp"

#include "check.hpp"

using namespace sgate;

TEST(users_text_stays_on_one_line) {
  assert_text(printable("a\nb\x1b[2J"), "a\\x0ab\\x1b[2J");
  assert_int_equal(printable(std::string(1 << 20, 'x')).size(), 67);
  assert_false(is_safe_word("a;b"));
}

TEST(numbers_are_digits_with_slurms_suffixes) {
  assert_true(parse_count("42") == Count{42});
  for (const char* text : {"", "-1", "4x", " 4", "18446744073709551616"})
    assert_false(parse_count(text).has_value());
  assert_true(parse_scaled("2k") == Count{2048});
  assert_true(parse_scaled("1M") == Count{1048576});
  assert_false(parse_scaled("k").has_value());
}

TEST(long_lists_end_in_a_count) {
  assert_text(listed({"a", "b"}), "a, b");
  assert_text(listed({"a", "b", "c", "d"}, 2), "a, b and 2 more");
  assert_int_equal(first_lines(std::vector<std::string>(20, "x")).size(), 20);
  assert_text(first_lines(std::vector<std::string>(23, "x")).at(20), "and 3 more");
}

TEST(the_nearest_word_ignores_letter_case) {
  assert_text(nearest("GENRAL", {"gpu", "general", "debug"}), "general");
}
