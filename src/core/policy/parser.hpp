// Reading a policy from text.
#pragma once

#include "core/policy/policy.hpp"

namespace sgate {

constexpr std::size_t kLargestPolicyFile = std::size_t{4} << 20U;

// Each problem reads "file:line: cause". A policy with problems must not be used.
using Problems = std::vector<std::string>;

// The words after the plugin's path, on the line at `place`.
Policy parse_arguments(const std::vector<std::string>& arguments, const std::string& place,
                       Problems& problems);

// Appends the rules in `text`, which came from policy.rules_path.
void parse_rules(Policy& policy, std::string_view text, Problems& problems);

std::string_view name_of(Key key);
std::string format_setting(Key key, const Setting& setting);

std::string_view without_byte_order_mark(std::string_view text);

}  // namespace sgate
