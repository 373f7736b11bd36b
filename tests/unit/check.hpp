// CMocka, with tests that register themselves.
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

#define assert_text(actual, expected) assert_string_equal(std::string(actual).c_str(), expected)
#define assert_contains(text, part) \
  if (!sgate::contains(text, part)) fail_msg("'%s' lacks '%s'", std::string(text).c_str(), part)
