#include "job_submit/group_cache.hpp"

#include "system/name_service.hpp"

namespace sgate::controller {
namespace {

constexpr std::uint32_t kNoSuchGroup = UINT32_MAX;
constexpr std::size_t kMostUsers = 20000;
constexpr std::size_t kLookUpsPerTurn = 32;  // so that a slow directory does not hold up a reload
constexpr std::chrono::seconds kBetweenRetries(30);

}  // namespace

std::vector<std::uint32_t> GroupCache::groups_of(std::uint32_t uid, std::uint32_t job_gid,
                                                 const Policy& policy) {
  if (!policy.names_groups() && !policy.matches_names()) return {};
  std::vector<std::uint32_t> gids = policy.groups_of(uid);
  gids.push_back(job_gid);
  const std::lock_guard lock(mutex_);
  if (known_.size() >= kMostUsers) {
    known_.clear();
    names_.clear();
    wanted_.clear();
    unanswered_.clear();
  }
  const auto [entry, added] = known_.try_emplace(uid);
  if (added) wanted_.push_back(uid);
  gids.insert(gids.end(), entry->second.begin(), entry->second.end());
  return gids;
}

ClientNames GroupCache::names_of(std::uint32_t uid, ClientNames from_client, const Policy& policy) {
  if (!policy.matches_names() || !from_client.user.empty()) return from_client;
  const std::lock_guard lock(mutex_);
  learns_names_ = true;
  const auto [entry, added] = names_.try_emplace(uid);
  if (added) wanted_.push_back(uid);
  return entry->second;
}

std::optional<std::uint32_t> GroupCache::id_of(const std::string& group) {
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = ids_.try_emplace(group);
  if (added) wanted_groups_.push_back(group);
  return entry->second;
}

void GroupCache::ask_again() {
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  if (!wanted_.empty() || now < next_retry_) return;
  next_retry_ = now + kBetweenRetries;
  wanted_.assign(unanswered_.begin(), unanswered_.end());
  unanswered_.clear();
}

void GroupCache::learn() {
  ask_again();
  for (std::unique_lock lock(mutex_); !wanted_groups_.empty();) {
    const std::string group = std::move(wanted_groups_.back());
    wanted_groups_.pop_back();
    lock.unlock();
    const auto gid = os::id_of_group(group);
    lock.lock();
    ids_[group] = gid.value_or(kNoSuchGroup);
  }
  for (std::size_t turn = 0; turn < kLookUpsPerTurn; ++turn) {
    std::unique_lock lock(mutex_);
    if (wanted_.empty()) return;
    const std::uint32_t uid = wanted_.back();
    wanted_.pop_back();
    const bool with_names = learns_names_;
    lock.unlock();
    std::vector<std::uint32_t> gids = os::groups_of_user(uid);
    const std::string user = with_names ? os::name_of_user(uid).value_or("") : "";
    std::vector<std::string> groups;
    for (std::size_t i = 0; with_names && i < gids.size(); ++i)
      groups.push_back(os::name_of_group(gids[i]).value_or(""));
    lock.lock();
    // The directory may only be down, so the user keeps the groups that are known.
    if (gids.empty()) {
      unanswered_.insert(uid);
      continue;
    }
    if (!user.empty()) {
      ClientNames& names = names_[uid] = {*texts_.insert(user).first};
      for (const std::string& group : groups)
        names.groups.emplace_back(*texts_.insert(group).first);
    }
    known_[uid] = std::move(gids);
  }
}

void GroupCache::refresh() {
  const std::lock_guard lock(mutex_);
  wanted_.clear();
  for (const auto& [uid, gids] : known_) wanted_.push_back(uid);
}

}  // namespace sgate::controller
