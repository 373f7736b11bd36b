#include "core/gate/in_flight.hpp"

#include <fmt/core.h>

#include <chrono>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

// In milliseconds. An RPC is taken to be over after half of the two minutes for which sbatch
// repeats a request that gets EAGAIN.
constexpr Count kLongestRpc = 60'000;
constexpr std::size_t kRecordsPerCatchUp = 256;

std::string key_of(std::uint32_t uid, const std::string& once_hash) {
  return std::to_string(uid) + once_hash;
}

}  // namespace

// The queue then shows every job of an RPC that is over, so its records can go.
void InFlightJobs::Locked::catch_up() {
  queue_.catch_up();
  const auto is_over = [&](RpcId rpc) { return !jobs_.open_rpcs_.contains(rpc); };
  std::erase_if(jobs_.once_hashes_, [&](const auto& entry) { return is_over(entry.second); });
  for (auto& [uid, records] : jobs_.usage_by_uid_)
    std::erase_if(records, [&](const UsageRecord& record) { return is_over(record.rpc); });
  std::erase_if(jobs_.usage_by_uid_, [](const auto& entry) { return entry.second.empty(); });
  jobs_.records_since_catching_up_ = 0;
}

InFlightJobs::Earlier InFlightJobs::Locked::find(std::uint32_t uid, const std::string& once_hash) {
  if (const auto job = queue_.job_marked(uid, once_hash)) return {.job = job};
  const std::string key = key_of(uid, once_hash);
  if (!jobs_.once_hashes_.contains(key)) return {};
  catch_up();
  const auto job = queue_.job_marked(uid, once_hash);
  return {.job = job, .in_flight = !job && jobs_.once_hashes_.contains(key)};
}

std::vector<QueuedUsage> InFlightJobs::Locked::usage(std::uint32_t uid) {
  catch_up();
  std::vector<UsageRecord>& records = jobs_.usage_by_uid_[uid];
  std::erase_if(records, [&](const UsageRecord& record) {
    return queue_.job_marked(uid, record.tag).has_value();
  });
  std::vector<QueuedUsage> all = queue_.usage(uid);
  for (const UsageRecord& record : records) all.push_back(record.usage);
  return all;
}

std::vector<QueuedUsage> InFlightJobs::Locked::usage_in(const std::string& account) {
  catch_up();
  std::vector<QueuedUsage> all = queue_.usage_in(account);
  for (const auto& [uid, records] : jobs_.usage_by_uid_) {
    for (const UsageRecord& record : records) {
      if (iequals(record.usage.account, account) && !queue_.job_marked(uid, record.tag))
        all.push_back(record.usage);
    }
  }
  return all;
}

void InFlightJobs::Locked::open(RpcId rpc) {
  if (++jobs_.records_since_catching_up_ > kRecordsPerCatchUp) catch_up();
  jobs_.open_rpcs_.try_emplace(rpc, 0);
}

void InFlightJobs::Locked::add_once_hash(RpcId rpc, std::uint32_t uid,
                                         const std::string& once_hash) {
  open(rpc);
  jobs_.once_hashes_[key_of(uid, once_hash)] = rpc;
}

std::string InFlightJobs::Locked::add_usage(RpcId rpc, std::uint32_t uid, QueuedUsage usage) {
  open(rpc);
  // The tag holds the time, since jobs outlive a restart and RPCs are then numbered anew.
  std::string tag =
      fmt::format("{}.{}", rpc, std::chrono::system_clock::now().time_since_epoch().count());
  jobs_.usage_by_uid_[uid].push_back({rpc, tag, std::move(usage)});
  return tag;
}

void InFlightJobs::Locked::end_all_but(RpcId rpc) {
  std::erase_if(jobs_.open_rpcs_, [&](const auto& open) { return open.first != rpc; });
}

void InFlightJobs::end(RpcId rpc) {
  const std::lock_guard lock(mutex_);
  open_rpcs_.erase(rpc);
}

void InFlightJobs::end_all(RpcId up_to) {
  const std::lock_guard lock(mutex_);
  std::erase_if(open_rpcs_, [&](const auto& open) { return open.first <= up_to; });
}

void InFlightJobs::tick(Count milliseconds) {
  const std::lock_guard lock(mutex_);
  for (auto& [rpc, age] : open_rpcs_) age += milliseconds;
  std::erase_if(open_rpcs_, [](const auto& open) { return open.second > kLongestRpc; });
}

}  // namespace sgate
