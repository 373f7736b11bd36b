// Users and groups from NSS. These calls can block, so no hook makes them.
#pragma once

#include "core/policy/policy.hpp"

namespace sgate::os {

Directory system_directory();

std::optional<std::string> name_of_user(std::uint32_t uid);
std::optional<std::uint32_t> id_of_group(const std::string& name);
// The primary group first; empty for an unknown user.
std::vector<std::uint32_t> groups_of_user(std::uint32_t uid);

}  // namespace sgate::os
