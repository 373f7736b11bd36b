// unit_tests [--list | NAME]
#include <cstdio>

#include "check.hpp"

std::vector<CMUnitTest>& all_tests() {
  static std::vector<CMUnitTest> tests;
  return tests;
}

int main(int argc, char** argv) {
  const std::string_view wanted = argc > 1 ? argv[1] : "";
  if (wanted == "--list") {
    for (const CMUnitTest& test : all_tests()) std::puts(test.name);
    return 0;
  }
  int ran = 0;
  int failed = 0;
  for (const CMUnitTest& test : all_tests()) {
    if (!wanted.empty() && wanted != test.name) continue;
    // CMocka takes a group's size from the type of its array, so each test is a group of one.
    const CMUnitTest group[] = {test};
    failed += cmocka_run_group_tests_name(test.name, group, nullptr, nullptr) != 0 ? 1 : 0;
    ++ran;
  }
  std::printf("%d of %d unit tests passed\n", ran - failed, ran);
  return ran > 0 && failed == 0 ? 0 : 1;
}
