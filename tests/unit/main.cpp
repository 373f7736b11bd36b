// unit_tests [--list | NAME]
#include <cstdio>

#include "check.hpp"

std::vector<CMUnitTest>& all_tests() {
  static std::vector<CMUnitTest> tests;
  return tests;
}

int main(int argc, char** argv) {
  if (argc > 1 && std::string(argv[1]) == "--list") {
    for (const CMUnitTest& test : all_tests()) std::puts(test.name);
    return 0;
  }
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  return _cmocka_run_group_tests("sgate", all_tests().data(), all_tests().size(), nullptr, nullptr);
}
