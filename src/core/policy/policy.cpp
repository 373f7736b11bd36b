#include "core/policy/policy.hpp"

#include <fmt/core.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

bool names(const std::vector<std::string>& list, std::string_view name) {
  return list.empty() ||
         std::ranges::any_of(list, [&](const auto& item) { return iequals(item, name); });
}

// Asks the name service for each name once, as typed and then in lower case.
template <class Entry>
class Lookup {
 public:
  explicit Lookup(const std::function<std::optional<Entry>(const std::string&)>& find)
      : find_(find) {}

  const std::optional<Entry>& operator()(const std::string& name) {
    const auto [known, added] = known_.try_emplace(name);
    if (added) known->second = find_(name);
    if (added && !known->second && lower(name) != name) known->second = find_(lower(name));
    return known->second;
  }

  [[nodiscard]] const auto& known() const { return known_; }

 private:
  const std::function<std::optional<Entry>(const std::string&)>& find_;
  std::unordered_map<std::string, std::optional<Entry>> known_;
};

}  // namespace

bool Rule::selects(const RuleTarget& target) const {
  const auto& own = target.gids;
  const ClientNames* const client = target.names;
  const auto is_named = [&](std::string_view group) { return names(groups, group); };
  return (users.empty() || has(uids, target.uid) ||
          (client != nullptr && names(users, client->user))) &&
         (groups.empty() ||
          std::find_first_of(gids.begin(), gids.end(), own.begin(), own.end()) != gids.end() ||
          (client != nullptr && std::ranges::any_of(client->groups, is_named))) &&
         names(accounts, target.account) && names(partitions, target.partition) &&
         names(qos, target.qos);
}

Setting RulesInForce::setting(Key key) const {
  const Rule* const owner = rule(key);
  return owner != nullptr ? owner->setting(key) : Setting();
}

bool RulesInForce::act_at(RuleStage stage) const {
  return std::ranges::any_of(key_table(), [&](const KeyRow& row) {
    return row.stage == stage && !setting(row.id).is_default();
  });
}

void RulesInForce::offer(const Rule& rule) {
  for (std::size_t key = 0; key < kKeyCount; ++key) {
    // Rules lie in one vector in the order of their lines, so a higher address is a later line.
    if (rule.settings.at(key) && (rules_.at(key) == nullptr || rules_.at(key) < &rule))
      rules_.at(key) = &rule;
  }
}

void RulesInForce::tighten(const RulesInForce& other) {
  for (std::size_t index = 0; index < kKeyCount; ++index) {
    const auto key = static_cast<Key>(index);
    if (is_stricter(key, other.setting(key), setting(key)))
      rules_.at(index) = other.rules_.at(index);
  }
}

Policy::Policy(ParsedPolicy parsed, const Directory& directory, std::vector<std::string>& warnings)
    : ParsedPolicy(std::move(parsed)) {
  Lookup users(directory.user);
  Lookup groups(directory.group);
  for (std::size_t position = 0; position < rules.size(); ++position) {
    Rule& rule = rules[position];
    for (const std::string& name : rule.users) {
      if (const auto& uid = users(name)) {
        rule.uids.push_back(*uid);
      } else {
        warnings.push_back(fmt::format("{}: there is no user '{}'", rule.source, printable(name)));
      }
    }
    for (const std::string& name : rule.groups) {
      if (const auto& group = groups(name)) {
        rule.gids.push_back(group->gid);
      } else {
        warnings.push_back(fmt::format("{}: there is no group '{}'", rule.source, printable(name)));
      }
    }
    index(position);
  }
  for (const auto& [name, group] : groups.known()) {
    if (!group) continue;
    for (const std::uint32_t member : group->members) memberships_[member].push_back(group->gid);
  }
}

// A rule is filed under its narrowest selector alone, since all its selectors must match anyway.
void Policy::index(std::size_t position) {
  const Rule& rule = rules[position];
  names_groups_ |= !rule.groups.empty();
  depends_on_account_ |= !rule.accounts.empty() || !rule.qos.empty();
  const auto by_id = [&](Index<std::uint32_t>& index, const std::vector<std::uint32_t>& ids) {
    for (const std::uint32_t id : ids) index[id].push_back(position);
  };
  const auto by_name = [&](Index<std::string>& index, const std::vector<std::string>& list) {
    for (const std::string& name : list) index[lower(name)].push_back(position);
  };
  if (!rule.users.empty()) {
    if (rule.uids.size() < rule.users.size()) by_name(by_user_, rule.users);
    return by_id(by_uid_, rule.uids);
  }
  if (!rule.accounts.empty()) return by_name(by_account_, rule.accounts);
  if (!rule.groups.empty()) {
    if (rule.gids.size() < rule.groups.size()) by_name(by_group_, rule.groups);
    return by_id(by_gid_, rule.gids);
  }
  if (!rule.qos.empty()) return by_name(by_qos_, rule.qos);
  if (!rule.partitions.empty()) return by_name(by_partition_, rule.partitions);
  for_everyone_.offer(rule);
}

RulesInForce Policy::in_force(const RuleTarget& target) const {
  RulesInForce result = for_everyone_;
  const auto consider = [&](const auto& index, const auto& name) {
    const auto found = index.find(name);
    if (found == index.end()) return;
    for (const std::size_t position : found->second) {
      if (rules[position].selects(target)) result.offer(rules[position]);
    }
  };
  consider(by_uid_, target.uid);
  for (const std::uint32_t gid : target.gids) consider(by_gid_, gid);
  if (target.names != nullptr && !by_user_.empty()) consider(by_user_, lower(target.names->user));
  if (target.names != nullptr && !by_group_.empty()) {
    for (const std::string_view group : target.names->groups) consider(by_group_, lower(group));
  }
  if (!by_account_.empty()) consider(by_account_, lower(target.account));
  if (!by_qos_.empty()) consider(by_qos_, lower(target.qos));
  if (!by_partition_.empty()) consider(by_partition_, lower(target.partition));
  return result;
}

std::vector<std::uint32_t> Policy::groups_of(std::uint32_t uid) const {
  const auto found = memberships_.find(uid);
  return found != memberships_.end() ? found->second : std::vector<std::uint32_t>();
}

}  // namespace sgate
