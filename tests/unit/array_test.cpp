#include "core/model/array.hpp"

#include <random>

#include "check.hpp"

using namespace sgate;

TEST(indices_are_read_once_each_and_in_order) {
  assert_text(format_indices(read_indices("9,1-7:3,4%2", 10)), "1-7:3,9");
  assert_text(format_indices(read_indices("[0-4]", 10)), "0-4");
  assert_true(read_indices("1-10", 10).empty() && read_indices("x", 10).empty());
  assert_int_equal(read_throttle("0-9%3"), 3);
  assert_int_equal(read_throttle("0-9"), 0);
}

TEST(any_indices_survive_being_written_and_read) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Indices indices{random() % 3};
    for (std::size_t left = random() % 20; left > 0; --left)
      indices.push_back(indices.back() + 1 + random() % 3);
    assert_true(read_indices(format_indices(indices), 100) == indices);
  }
}
