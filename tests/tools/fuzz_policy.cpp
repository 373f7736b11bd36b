// libFuzzer's way into the parsers of policy files and of users' text. See scripts/fuzz.
#include <cstdlib>

#include "core/model/constraint.hpp"
#include "core/model/request.hpp"
#include "core/policy/parser.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace sgate;
  const std::string text(data, size);
  Problems problems;
  ParsedPolicy parsed = parse_arguments({text.substr(0, text.find('\n'))}, "line", problems);
  parse_rules(parsed, text, problems);
  const Policy policy(std::move(parsed), {[](const std::string& name) {
                                            return std::optional<std::uint32_t>(name.size());
                                          },
                                          [](const std::string&) {
                                            return Directory::Group{1, {2}};
                                          }});
  const RulesInForce rules = policy.in_force({2, {1}, "a", "p", "q"});
  for (std::size_t key = 0; key < kKeyCount; ++key)
    format_setting(static_cast<Key>(key), rules.setting(static_cast<Key>(key)));
  for (const std::string& problem : problems) {
    if (problem.find_first_of("\n\r\x1b") != std::string::npos)
      std::abort();  // it would forge a log line
  }

  Request request;
  read_gres(request, text, &GresRequest::per_node);
  read_licenses(request, text);
  read_array(text, 1001);
  may_satisfy(text, {"a"});
  return 0;
}
