#include "core/policy/policy.hpp"

#include <fmt/core.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

bool names(const std::vector<std::string>& list, std::string_view name) {
  return list.empty() || std::any_of(list.begin(), list.end(),
                                     [&](const auto& item) { return same_word(item, name); });
}

// Asks for each name once, as typed and then in lower case.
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

bool Rule::selects(const Subject& subject) const {
  const auto& own = subject.gids;
  return (users.empty() || has(uids, subject.uid)) &&
         (groups.empty() ||
          std::find_first_of(gids.begin(), gids.end(), own.begin(), own.end()) != gids.end()) &&
         names(accounts, subject.account) && names(partitions, subject.partition) &&
         names(qos, subject.qos);
}

Setting RulesInForce::setting(Key key) const {
  const Rule* const owner = rule(key);
  return owner != nullptr ? *owner->settings.at(static_cast<std::size_t>(key)) : Setting();
}

bool RulesInForce::sum_jobs() const {
  return cap(Key::MaxSubmitNodes).limited() || cap(Key::MaxSubmitCores).limited();
}

bool RulesInForce::shape_jobs() const {
  return sum_jobs() || cap(Key::MaxNodes).limited() || cap(Key::MaxCores).limited() ||
         setting(Key::Layout).word != 0 || setting(Key::Overcommit).word != 0;
}

void RulesInForce::offer(const Rule& rule) {
  for (std::size_t key = 0; key < kKeyCount; ++key) {
    // Rules lie in one vector, in the order of their lines.
    if (rule.settings.at(key) && (rules_.at(key) == nullptr || rules_.at(key) < &rule))
      rules_.at(key) = &rule;
  }
}

void RulesInForce::tighten(const RulesInForce& other) {
  for (std::size_t index = 0; index < kKeyCount; ++index) {
    const auto key = static_cast<Key>(index);
    const Setting own = setting(key);
    const Setting theirs = other.setting(key);
    // The first word of a choice is the one that does nothing, except that of Mode.
    const bool stricter = key == Key::Mode ? theirs.word < own.word
                                           : theirs.cap.value() < own.cap.value() ||
                                                 (own.word == 0 && theirs.word != 0);
    if (stricter) rules_.at(index) = other.rules_.at(index);
  }
}

std::vector<std::string> Policy::resolve_names(const Directory& directory) {
  std::vector<std::string> warnings;
  Lookup users(directory.user);
  Lookup groups(directory.group);
  for (std::size_t position = 0; position < rules.size(); ++position) {
    Rule& rule = rules[position];
    for (const std::string& name : rule.users) {
      if (const auto& uid = users(name)) {
        rule.uids.push_back(*uid);
      } else {
        warnings.push_back(fmt::format("{}: there is no user '{}'", rule.place, printable(name)));
      }
    }
    for (const std::string& name : rule.groups) {
      if (const auto& group = groups(name)) {
        rule.gids.push_back(group->gid);
      } else {
        warnings.push_back(fmt::format("{}: there is no group '{}'", rule.place, printable(name)));
      }
    }
    index(position);
  }
  for (const auto& [name, group] : groups.known()) {
    if (!group) continue;
    for (const std::uint32_t member : group->members) memberships_[member].push_back(group->gid);
  }
  return warnings;
}

// Under its narrowest selector alone, since all of them must match.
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
  if (!rule.users.empty()) return by_id(by_uid_, rule.uids);
  if (!rule.accounts.empty()) return by_name(by_account_, rule.accounts);
  if (!rule.groups.empty()) return by_id(by_gid_, rule.gids);
  if (!rule.qos.empty()) return by_name(by_qos_, rule.qos);
  if (!rule.partitions.empty()) return by_name(by_partition_, rule.partitions);
  for_everyone_.offer(rule);
}

RulesInForce Policy::in_force(const Subject& subject) const {
  RulesInForce result = for_everyone_;
  const auto consider = [&](const auto& index, const auto& name) {
    const auto found = index.find(name);
    if (found == index.end()) return;
    for (const std::size_t position : found->second) {
      if (rules[position].selects(subject)) result.offer(rules[position]);
    }
  };
  consider(by_uid_, subject.uid);
  for (const std::uint32_t gid : subject.gids) consider(by_gid_, gid);
  if (!by_account_.empty()) consider(by_account_, lower(subject.account));
  if (!by_qos_.empty()) consider(by_qos_, lower(subject.qos));
  if (!by_partition_.empty()) consider(by_partition_, lower(subject.partition));
  return result;
}

std::vector<std::uint32_t> Policy::groups_of(std::uint32_t uid) const {
  const auto found = memberships_.find(uid);
  return found != memberships_.end() ? found->second : std::vector<std::uint32_t>();
}

}  // namespace sgate
