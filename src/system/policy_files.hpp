// Finding a site's policy on disk.
#pragma once

#include <map>

#include "core/policy/parser.hpp"
#include "system/name_service.hpp"

namespace sgate::os {

// All that a policy is made from.
struct PolicyText {
  std::string source;       // of sgate's line, as file:line; empty without one
  std::string plugin_path;  // as written there
  bool required = false;
  std::vector<std::string> arguments;
  std::string rules{};
  std::map<std::string, std::vector<RulesFile>>
      included{};  // by the path or pattern of each Include
};

struct LoadedPolicy {
  PolicyText text;
  Policy policy;
  Problems problems, warnings;
};

// Follows `include` lines as Slurm does. A missing file is no problem: it holds no line.
LoadedPolicy load_policy(const std::string& plugstack_path, Listing listing);
// A rules file by itself.
LoadedPolicy load_rules(const std::string& path);

// See policy_for_a_fault().
LoadedPolicy load_policy_for_a_fault();
// Whether the file of a PolicyText's `source` can no longer be found.
bool file_is_gone(const std::string& source);

// The last good policy, kept for a restart that finds a faulty one.
void save_policy(const PolicyText& text, const std::string& path);
std::optional<LoadedPolicy> restore_policy(const std::string& path);

std::vector<std::string> files_matching(const std::string& pattern);

// The result is empty, and a problem is added, unless `path` is a readable file of at most 4 MiB.
std::optional<std::string> read_text_file(const std::string& path, const std::string& source,
                                          Problems& problems);

}  // namespace sgate::os
