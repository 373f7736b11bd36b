#include "core/policy/rule.hpp"

#include <algorithm>

#include "core/util/strings.hpp"

namespace sgate {

bool is_pattern(std::string_view name) { return name.find('*') != std::string_view::npos; }

bool matches(std::string_view pattern, std::string_view name) {
  const auto begins_with = [&](std::string_view piece) {
    return iequals(name.substr(0, piece.size()), piece);
  };
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return iequals(pattern, name);
  if (!begins_with(pattern.substr(0, star))) return false;
  // Each piece between two stars is taken where it first fits, which leaves most for the others.
  for (;;) {
    name.remove_prefix(star);
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    if (star == std::string_view::npos)
      return name.size() >= pattern.size() &&
             iequals(name.substr(name.size() - pattern.size()), pattern);
    for (; !begins_with(pattern.substr(0, star)); name.remove_prefix(1)) {
      if (name.empty()) return false;
    }
  }
}

bool selects_name(const Selector& selector, std::string_view name) {
  return selector.empty() ||
         std::ranges::any_of(selector, [&](const auto& item) { return matches(item, name); });
}

bool Rule::selects(const RuleTarget& target) const {
  const ClientNames* const client = target.names;
  const auto is_listed = [&](std::uint32_t gid) { return std::ranges::binary_search(gids, gid); };
  const auto is_named = [&](std::string_view group) { return selects_name(groups, group); };
  return (users.empty() || std::ranges::binary_search(uids, target.uid) ||
          (client != nullptr && selects_name(users, client->user))) &&
         (groups.empty() || std::ranges::any_of(target.gids, is_listed) ||
          (client != nullptr && std::ranges::any_of(client->groups, is_named))) &&
         selects_account(target.account, target.association) &&
         selects_name(partitions, target.partition) && selects_name(qos, target.qos) &&
         selects_reservation(target.reservation) &&
         selects_name(job_types, job_type_name(target.interactive)) &&
         !has_expired(target.submitted);
}

bool Rule::selects_account(std::string_view account, const Association* association) const {
  if (!selects_name(accounts, account)) return false;
  bool is_below = selects_name(parent_accounts, account);
  for (; association != nullptr && !is_below; association = association->parent)
    is_below = selects_name(parent_accounts, association->account);
  return is_below;
}

bool Rule::selects_reservation(std::string_view name) const {
  return reservations.empty() || (!name.empty() && selects_name(reservations, name));
}

bool Rule::has_expired(std::time_t time) const {
  return expires != 0 && (time != 0 ? time : std::time(nullptr)) >= expires;
}

bool Rule::sets(Key key) const {
  return std::ranges::any_of(settings, [&](const auto& entry) { return entry.first == key; });
}

Setting Rule::setting(Key key) const {
  const auto found = std::ranges::find(settings, key, &std::pair<Key, Setting>::first);
  return found != settings.end() ? found->second : Setting();
}

void Rule::set(Key key, const Setting& setting) {
  std::erase_if(settings, [&](const auto& entry) { return entry.first == key; });
  settings.emplace_back(key, setting);
}

}  // namespace sgate
