#include "core/util/count.hpp"

#include "check.hpp"

using namespace sgate;

TEST(counts_saturate) {
  assert_int_equal(multiply(UINT64_MAX, 3), kLargestCount);
  assert_int_equal(add(UINT64_MAX, UINT64_MAX), kLargestCount);
  assert_int_equal(subtract(2, 3), 0);
  assert_int_equal(divide_up(7, 2), 4);
  assert_int_equal(truncate(-1.5), 0);
}

TEST(a_division_by_zero_is_an_exception) {
  assert_int_equal(divide(7, 2), 3);
  assert_int_equal(modulo(7, 2), 1);
  int thrown = 0;
  for (const auto operation : {divide, modulo}) {
    try {
      operation(7, 0);
    } catch (const std::domain_error&) {
      ++thrown;
    }
  }
  assert_int_equal(thrown, 2);
}

TEST(the_binary_search_finds_the_last_count_that_passes) {
  assert_int_equal(largest_passing(1, 100, [](Count count) { return count * count <= 50; }), 7);
  assert_int_equal(largest_passing(1, kLargestCount, [](Count) { return true; }), kLargestCount);
}

TEST(unlimited_allows_all_and_zero_allows_nothing) {
  assert_true(MaybeUnlimited::unlimited().allows(UINT64_MAX));
  assert_false(MaybeUnlimited(0).allows(1));
  assert_true(MaybeUnlimited(4).allows(4));
  assert_int_equal(MaybeUnlimited(4).clip(9), 4);
}
