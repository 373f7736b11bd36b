// Reading a policy from text.
#pragma once

#include "core/policy/policy.hpp"

namespace sgate {

constexpr std::size_t kLargestPolicyFile = std::size_t{4} << 20U;

// Each problem reads "file:line: cause". A policy with problems must not be used.
using Problems = std::vector<std::string>;

// Reads the words after the plugin's path. `source` is the file and line that hold them.
ParsedPolicy parse_arguments(const std::vector<std::string>& arguments, const std::string& source,
                             Problems& problems);

struct RulesFile {
  std::string path, text;
};
// Gives the files that an Include line names. `source` is the file and line of the Include.
using IncludeReader =
    std::function<std::vector<RulesFile>(const std::string& pattern, const std::string& source)>;

// Appends the rules in `text`, which came from policy.rules_path, and in the files that it
// includes.
void parse_rules(ParsedPolicy& policy, std::string_view text, Problems& problems,
                 const IncludeReader& read = {});

// Stands in for a faulty policy when there is no last good one. A typo in a line that was meant as
// a trial must not start enforcement, so this only logs.
ParsedPolicy policy_for_a_fault();

}  // namespace sgate
