#include "core/policy/policy.hpp"

#include <fmt/core.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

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

// Puts the names that a pattern matches in its place.
class Expansion {
 public:
  explicit Expansion(const std::function<std::vector<std::string>()>& list) : list_(list) {}

  const std::vector<std::string>& operator()(const std::string& name) {
    const auto [known, added] = known_.try_emplace(name);
    if (added && !is_pattern(name)) known->second = {name};
    if (!added || !is_pattern(name) || !list_) return known->second;
    if (!all_) all_ = list_();
    std::ranges::copy_if(*all_, std::back_inserter(known->second),
                         [&](const std::string& one) { return matches(name, one); });
    return known->second;
  }

 private:
  const std::function<std::vector<std::string>()>& list_;
  std::optional<std::vector<std::string>> all_;
  std::unordered_map<std::string, std::vector<std::string>> known_;
};

}  // namespace

Setting RulesInForce::setting(Key key) const {
  const Rule* const owner = rule(key);
  return owner != nullptr ? owner->setting(key) : Setting();
}

bool RulesInForce::act_at(RuleStage stage) const {
  return std::ranges::any_of(key_table(), [&](const KeyRow& row) {
    return row.stage == stage && rule(row.id) != nullptr && !setting(row.id).is_default();
  });
}

bool RulesInForce::limit_the_allocation() const {
  return std::ranges::any_of(key_table(), [&](const KeyRow& row) {
    return limits_allocation(row.stage) && rule(row.id) != nullptr && !setting(row.id).is_default();
  });
}

void RulesInForce::offer(const Rule& rule) {
  for (const auto& [key, setting] : rule.settings) {
    const Rule*& last = rules_.at(static_cast<std::size_t>(key));
    // Rules lie in one vector in the order of their lines, so a higher address is a later line.
    if (row_of(key).stage != RuleStage::Line && (last == nullptr || last < &rule)) last = &rule;
  }
}

void RulesInForce::lift() {
  for (const KeyRow& row : key_table()) {
    if (row.id != Key::Mode && row.id != Key::Exempt)
      rules_.at(static_cast<std::size_t>(row.id)) = nullptr;
  }
}

void RulesInForce::tighten(const RulesInForce& other) {
  for (std::size_t index = 0; index < kKeyCount; ++index) {
    const auto key = static_cast<Key>(index);
    if (rules_.at(index) == other.rules_.at(index)) continue;
    if (is_stricter(key, other.setting(key), setting(key)))
      rules_.at(index) = other.rules_.at(index);
  }
}

Policy::Policy(ParsedPolicy parsed, const Directory& directory) : ParsedPolicy(std::move(parsed)) {
  Lookup users(directory.user);
  Lookup groups(directory.group);
  Expansion user_names(directory.user_names);
  Expansion group_names(directory.group_names);
  for (std::size_t position = 0; position < rules.size(); ++position) {
    Rule& rule = rules[position];
    const auto warn_unless = [&](bool found, std::string_view noun, const std::string& name) {
      if (!found && (directory.lists_all || !is_pattern(name)))
        warnings.push_back(
            fmt::format("{}: there is no {} '{}'", rule.source, noun, printable(name)));
    };
    for (const std::string& item : rule.users) {
      const std::size_t before = rule.uids.size();
      for (const std::string& name : user_names(item)) {
        if (const auto& uid = users(name)) rule.uids.push_back(*uid);
      }
      warn_unless(rule.uids.size() > before, "user", item);
    }
    for (const std::string& item : rule.groups) {
      const std::size_t before = rule.gids.size();
      for (const std::string& name : group_names(item)) {
        if (const auto& group = groups(name)) rule.gids.push_back(group->gid);
      }
      warn_unless(rule.gids.size() > before, "group", item);
    }
    std::ranges::sort(rule.uids);
    std::ranges::sort(rule.gids);
    index(position);
  }
  std::ranges::sort(expiries_);
  for (const auto& [name, uid] : users.known()) {
    if (uid) uids_[name] = *uid;
  }
  for (const auto& [name, group] : groups.known()) {
    if (!group) continue;
    gids_[name] = group->gid;
    for (const std::uint32_t member : group->members) memberships_[member].push_back(group->gid);
  }
}

void Policy::NameIndex::add(const Selector& selector, std::size_t position) {
  for (const std::string& name : selector) {
    const std::string start = lower(name.substr(0, name.find('*')));
    (is_pattern(name) ? by_start_ : by_name_)[start].push_back(position);
    if (is_pattern(name)) start_lengths_.insert(start.size());
  }
}

template <class Visit>
void Policy::NameIndex::for_each_candidate(std::string_view name, Visit visit) const {
  if (by_name_.empty() && by_start_.empty()) return;
  const std::string text = lower(name);
  if (const auto found = by_name_.find(text); found != by_name_.end()) visit(found->second);
  for (const std::size_t length : start_lengths_) {
    if (length > text.size()) break;
    if (const auto found = by_start_.find(text.substr(0, length)); found != by_start_.end())
      visit(found->second);
  }
}

// A rule is filed under its narrowest selector alone, since all its selectors must match anyway.
void Policy::index(std::size_t position) {
  const Rule& rule = rules[position];
  // A name may be unknown only for now, as when slurmctld starts before the name service.
  const bool needs_names =
      std::ranges::any_of(rule.users, is_pattern) || std::ranges::any_of(rule.groups, is_pattern) ||
      rule.uids.size() < rule.users.size() || rule.gids.size() < rule.groups.size();
  matches_names_ |= needs_names;
  names_groups_ |= !rule.groups.empty();
  selects_job_types_ |= !rule.job_types.empty();
  selects_reservations_ |= !rule.reservations.empty();
  naming_reservations_.add(rule.reservations, position);
  depends_on_account_ |= !rule.accounts.empty() || !rule.parent_accounts.empty() ||
                         !rule.qos.empty() || rule.sums_over_account();
  if (rule.expires != 0) expiries_.push_back(rule.expires);
  for (const auto& [key, setting] : rule.settings) {
    if (!setting.is_default()) used_.set(static_cast<std::size_t>(key));
  }

  if (!rule.users.empty()) {
    if (needs_names) by_user_.add(rule.users, position);
    for (const std::uint32_t uid : rule.uids) by_uid_[uid].push_back(position);
    return;
  }
  if (!rule.accounts.empty()) return by_account_.add(rule.accounts, position);
  if (!rule.parent_accounts.empty()) return by_parent_.add(rule.parent_accounts, position);
  if (!rule.groups.empty()) {
    if (needs_names) by_group_.add(rule.groups, position);
    for (const std::uint32_t gid : rule.gids) by_gid_[gid].push_back(position);
    return;
  }
  if (!rule.reservations.empty()) return by_reservation_.add(rule.reservations, position);
  if (!rule.qos.empty()) return by_qos_.add(rule.qos, position);
  if (!rule.partitions.empty()) return by_partition_.add(rule.partitions, position);
  if (!rule.job_types.empty() || rule.expires != 0) return by_type_or_day_.push_back(position);
  for_everyone_.offer(rule);
}

RulesInForce Policy::in_force(const RuleTarget& target) const {
  RulesInForce result = for_everyone_;
  const auto consider = [&](const Positions& positions) {
    for (const std::size_t position : positions) {
      if (rules[position].selects(target)) result.offer(rules[position]);
    }
  };
  const auto consider_id = [&](const auto& index, std::uint32_t id) {
    if (const auto found = index.find(id); found != index.end()) consider(found->second);
  };
  consider_id(by_uid_, target.uid);
  for (const std::uint32_t gid : target.gids) consider_id(by_gid_, gid);
  if (target.names != nullptr) {
    by_user_.for_each_candidate(target.names->user, consider);
    for (const std::string_view group : target.names->groups)
      by_group_.for_each_candidate(group, consider);
  }
  by_account_.for_each_candidate(target.account, consider);
  by_parent_.for_each_candidate(target.account, consider);
  for (const Association* above = target.association; above != nullptr; above = above->parent) {
    if (above->account != target.account) by_parent_.for_each_candidate(above->account, consider);
  }
  by_reservation_.for_each_candidate(target.reservation, consider);
  by_qos_.for_each_candidate(target.qos, consider);
  by_partition_.for_each_candidate(target.partition, consider);
  consider(by_type_or_day_);
  if (result.exempt()) result.lift();
  return result;
}

bool Policy::may_select_reservation(std::string_view name) const {
  bool found = false;
  naming_reservations_.for_each_candidate(name, [&](const Positions&) { found = true; });
  return found;
}

std::optional<std::uint32_t> Policy::uid_of(const std::string& user) const {
  return uids_.contains(user) ? std::optional(uids_.at(user)) : std::nullopt;
}

std::optional<std::uint32_t> Policy::gid_of(const std::string& group) const {
  return gids_.contains(group) ? std::optional(gids_.at(group)) : std::nullopt;
}

bool Policy::limits_any_allocation() const {
  return std::ranges::any_of(
      key_table(), [&](const KeyRow& row) { return limits_allocation(row.stage) && uses(row.id); });
}

std::size_t Policy::days_over_at(std::time_t time) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(expiries_, time) - expiries_.begin());
}

std::vector<std::uint32_t> Policy::groups_of(std::uint32_t uid) const {
  const auto found = memberships_.find(uid);
  return found != memberships_.end() ? found->second : std::vector<std::uint32_t>();
}

}  // namespace sgate
