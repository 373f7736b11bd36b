#include "system/name_service.hpp"

#include <grp.h>
#include <pwd.h>

#include <cerrno>
#include <fstream>

#include "core/util/strings.hpp"

namespace sgate::os {
namespace {

// An entry with the buffer that its strings live in.
template <class Entry>
struct Found {
  Entry entry{};
  std::vector<char> buffer = std::vector<char>(4096);
};

template <class Entry, class Name>
std::optional<Found<Entry>> look_up(int (*call)(Name, Entry*, char*, std::size_t, Entry**),
                                    Name name) {
  Found<Entry> found;
  Entry* result = nullptr;
  while (call(name, &found.entry, found.buffer.data(), found.buffer.size(), &result) == ERANGE)
    found.buffer.resize(found.buffer.size() * 2);
  if (result == nullptr) return std::nullopt;
  return found;
}

std::optional<std::uint32_t> numeric_id(const std::string& name) {
  const auto id = parse_count(name);
  if (!id || *id > UINT32_MAX) return std::nullopt;
  return static_cast<std::uint32_t>(*id);
}

std::optional<std::uint32_t> find_user(const std::string& name) {
  const auto user = look_up(getpwnam_r, name.c_str());
  return user ? user->entry.pw_uid : numeric_id(name);
}

std::optional<Directory::Group> find_group(const std::string& name) {
  auto found = look_up(getgrnam_r, name.c_str());
  const auto gid = numeric_id(name);
  if (gid && !found) found = look_up(getgrgid_r, *gid);
  if (!found) return gid ? std::optional(Directory::Group{*gid, {}}) : std::nullopt;
  Directory::Group group{found->entry.gr_gid, {}};
  for (char** member = found->entry.gr_mem; *member != nullptr; ++member) {
    if (const auto uid = find_user(*member)) group.members.push_back(*uid);
  }
  return group;
}

std::vector<std::string> names_in(const char* path) {
  std::vector<std::string> names;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) names.push_back(line.substr(0, line.find(':')));
  return names;
}

template <class Entry>
std::vector<std::string> all_names(void (*rewind)(), Entry* (*next)(), char* Entry::*name) {
  std::vector<std::string> names;
  rewind();
  while (const Entry* const entry = next()) names.emplace_back(entry->*name);
  return names;
}

}  // namespace

Directory system_directory(Listing listing) {
  if (listing == Listing::LocalFiles)
    return {find_user, find_group, [] { return names_in("/etc/passwd"); },
            [] { return names_in("/etc/group"); }, false};
  return {find_user, find_group, [] { return all_names(setpwent, getpwent, &passwd::pw_name); },
          [] { return all_names(setgrent, getgrent, &group::gr_name); }};
}

std::optional<std::string> name_of_group(std::uint32_t gid) {
  const auto group = look_up(getgrgid_r, gid);
  if (!group) return std::nullopt;
  return group->entry.gr_name;
}

std::optional<std::string> name_of_user(std::uint32_t uid) {
  const auto user = look_up(getpwuid_r, uid);
  if (!user) return std::nullopt;
  return user->entry.pw_name;
}

std::optional<std::uint32_t> id_of_group(const std::string& name) {
  const auto group = look_up(getgrnam_r, name.c_str());
  if (!group) return std::nullopt;
  return group->entry.gr_gid;
}

std::vector<std::uint32_t> groups_of_user(std::uint32_t uid) {
  const auto user = look_up(getpwuid_r, uid);
  if (!user) return {};
  std::vector<gid_t> gids;
  int count = 64;
  do {
    gids.resize(static_cast<std::size_t>(count));
  } while (getgrouplist(user->entry.pw_name, user->entry.pw_gid, gids.data(), &count) < 0 &&
           static_cast<std::size_t>(count) > gids.size());
  gids.resize(std::min(gids.size(), static_cast<std::size_t>(count)));
  return gids;
}

}  // namespace sgate::os
