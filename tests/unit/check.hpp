// CMocka, with tests that register themselves. Include it last, since CMocka defines macros with
// common names. scripts/coverage compiles all test files as one, so their names must not clash.
#pragma once

#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/util/strings.hpp"

extern "C" {
#include <cmocka.h>
}

std::vector<CMUnitTest>& all_tests();

#define TEST(name)                                                             \
  static void name(void**);                                                    \
  static const bool name##_registered =                                        \
      (all_tests().push_back({#name, name, nullptr, nullptr, nullptr}), true); \
  static void name(void** /*state*/)

#define assert_text(actual, expected) \
  assert_string_equal(std::string(actual).c_str(), std::string(expected).c_str())
#define assert_contains(text, part) assert_text(excerpt(text, part), part)
#define assert_lacks(text, part) assert_false(sgate::contains(text, part))

// The part if the text has it, and otherwise the whole text, which a failure then shows.
inline std::string_view excerpt(std::string_view text, std::string_view part) {
  return sgate::contains(text, part) ? part : text;
}
