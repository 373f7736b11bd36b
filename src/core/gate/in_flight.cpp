#include "core/gate/in_flight.hpp"

#include <fmt/core.h>

#include <chrono>

namespace sgate {
namespace {

// Half of the two minutes for which sbatch repeats a request that gets EAGAIN.
constexpr Count kLongestCall = 60'000;
constexpr Count kUsualCall = 1'000;
constexpr std::size_t kFewestToSettle = 1024;

std::string key_of(std::uint32_t uid, const std::string& stamp) {
  return std::to_string(uid) + stamp;
}

}  // namespace

void Ledger::settle(Queue& queue) {
  queue.rescan();
  const auto is_over = [&](Call call) { return open_calls_.count(call) == 0; };
  for (auto stamp = stamps_.begin(); stamp != stamps_.end();)
    stamp = is_over(stamp->second) ? stamps_.erase(stamp) : std::next(stamp);
  for (auto user = claims_.begin(); user != claims_.end();) {
    auto& claims = user->second;
    claims.erase(std::remove_if(claims.begin(), claims.end(),
                                [&](const Claim& claim) { return is_over(claim.call); }),
                 claims.end());
    user = claims.empty() ? claims_.erase(user) : std::next(user);
  }
  unsettled_ = 0;
}

Ledger::Earlier Ledger::find(std::uint32_t uid, const std::string& stamp, Queue& queue) {
  if (const auto job = queue.job_marked(uid, stamp)) return {job};
  const auto claim = stamps_.find(key_of(uid, stamp));
  if (claim == stamps_.end()) return {};

  queue.catch_up();
  if (const auto job = queue.job_marked(uid, stamp)) return {job};
  const auto call = open_calls_.find(claim->second);
  const bool is_open = call != open_calls_.end();
  if (is_open && call->second < kUsualCall) return {std::nullopt, true};
  settle(queue);
  const auto job = queue.job_marked(uid, stamp);
  return {job, is_open && !job};
}

std::vector<Holding> Ledger::holdings(std::uint32_t uid, Queue& queue) {
  queue.catch_up();
  const auto drop_found = [&] {
    auto& claims = claims_[uid];
    claims.erase(std::remove_if(claims.begin(), claims.end(),
                                [&](const Claim& claim) {
                                  return queue.job_marked(uid, claim.mark).has_value();
                                }),
                 claims.end());
    return std::any_of(claims.begin(), claims.end(), [&](const Claim& claim) {
      const auto call = open_calls_.find(claim.call);
      return call == open_calls_.end() || call->second >= kUsualCall;
    });
  };
  if (drop_found()) settle(queue);
  std::vector<Holding> all = queue.holdings(uid);
  drop_found();
  for (const Claim& claim : claims_[uid]) all.push_back(claim.holding);
  return all;
}

void Ledger::open(Call call, Queue& queue) {
  // One look at every job for as many claims as there are jobs keeps the cost per claim constant.
  if (++unsettled_ > std::max(kFewestToSettle, queue.size())) settle(queue);
  open_calls_.try_emplace(call, 0);
}

void Ledger::claim(Call call, std::uint32_t uid, const std::string& stamp, Queue& queue) {
  open(call, queue);
  stamps_[key_of(uid, stamp)] = call;
}

std::string Ledger::claim(Call call, std::uint32_t uid, Holding holding, Queue& queue) {
  open(call, queue);
  // Marks outlive a restart, and calls are numbered anew.
  std::string mark =
      fmt::format("{}.{}", call, std::chrono::system_clock::now().time_since_epoch().count());
  claims_[uid].push_back({call, mark, std::move(holding)});
  return mark;
}

void Ledger::end(Call call) {
  const std::lock_guard lock(mutex_);
  open_calls_.erase(call);
}

void Ledger::end_all_but(Call call) {
  for (auto open = open_calls_.begin(); open != open_calls_.end();)
    open = open->first == call ? std::next(open) : open_calls_.erase(open);
}

void Ledger::tick(Count milliseconds) {
  const std::lock_guard lock(mutex_);
  for (auto call = open_calls_.begin(); call != open_calls_.end();) {
    call->second += milliseconds;
    call = call->second > kLongestCall ? open_calls_.erase(call) : std::next(call);
  }
}

}  // namespace sgate
