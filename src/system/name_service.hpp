// Users and groups from NSS. These calls can block, so no hook makes them.
#pragma once

#include "core/policy/policy.hpp"

namespace sgate::os {

// Where the names come from that a pattern is held against. getgrent() has one position for the
// whole process, and slurmctld uses it for AllowGroups, so the gate reads only the files in /etc.
enum class Listing { NameService, LocalFiles };

Directory system_directory(Listing listing = Listing::NameService);

std::optional<std::string> name_of_user(std::uint32_t uid);
std::optional<std::string> name_of_group(std::uint32_t gid);
std::optional<std::uint32_t> id_of_group(const std::string& name);
// The primary group first; empty for an unknown user.
std::vector<std::uint32_t> groups_of_user(std::uint32_t uid);

}  // namespace sgate::os
