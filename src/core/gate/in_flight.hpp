// The jobs that the gate has let in but cannot yet see in the queue. slurmctld drops its locks
// between the hook and making the job, so without these records two submissions with the same
// --once key, or that exceed a summed cap together, could both pass.
#pragma once

#include <mutex>
#include <unordered_map>

#include "core/rules/usage.hpp"

namespace sgate {

// The controller's jobs, as far as they have been indexed. No job is made while a hook runs.
class Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  // Indexes the jobs that were made since the last call.
  virtual void catch_up() = 0;

  // A mark is a --once hash or a usage tag.
  virtual std::optional<std::uint32_t> job_marked(std::uint32_t uid, const std::string& mark) = 0;
  virtual std::vector<QueuedUsage> usage(std::uint32_t uid) = 0;
  // Of all the users of an account, whose name is in lower case.
  virtual std::vector<QueuedUsage> usage_in(const std::string& account) = 0;
};

// Numbers one request to the controller, with all its heterogeneous components.
using RpcId = std::uint64_t;

class InFlightJobs {
 public:
  // What is known of an earlier submission with the same --once hash.
  struct Earlier {
    std::optional<std::uint32_t> job{};
    bool in_flight = false;
  };

  // The only way to read or add records. It holds the lock while it lives, so no other submission
  // comes between a look-up and the record that follows from it.
  class Locked {
   public:
    Earlier find(std::uint32_t uid, const std::string& once_hash);
    // The user's queued jobs, and those in flight.
    std::vector<QueuedUsage> usage(std::uint32_t uid);

    std::vector<QueuedUsage> usage_in(const std::string& account);
    void add_once_hash(RpcId rpc, std::uint32_t uid, const std::string& once_hash);
    // Returns the usage tag that the job must carry, by which it is later found in the queue.
    std::string add_usage(RpcId rpc, std::uint32_t uid, QueuedUsage usage);
    void end_all_but(RpcId rpc);

   private:
    friend InFlightJobs;
    Locked(InFlightJobs& jobs, Queue& queue) : lock_(jobs.mutex_), jobs_(jobs), queue_(queue) {}

    void open(RpcId rpc);
    void catch_up();

    std::unique_lock<std::mutex> lock_;
    InFlightJobs& jobs_;
    Queue& queue_;
  };

  Locked lock(Queue& queue) { return {*this, queue}; }

  // The same lock guards the Queue, for a caller that needs no record.
  std::unique_lock<std::mutex> lock_queue() { return std::unique_lock(mutex_); }

  // The RPC is over, so its job exists by now or never will.
  void end(RpcId rpc);
  // For a moment in which the controller has no RPC under way.
  void end_all(RpcId up_to);
  // Ages the RPCs whose end cannot be seen. Only time in which the controller ran is counted.
  void tick(Count milliseconds);

 private:
  struct UsageRecord {
    RpcId rpc = 0;
    std::string tag;
    QueuedUsage usage;
  };

  std::mutex mutex_;
  std::unordered_map<RpcId, Count> open_rpcs_;  // with their age in milliseconds
  std::unordered_map<std::string, RpcId> once_hashes_;
  std::unordered_map<std::uint32_t, std::vector<UsageRecord>> usage_by_uid_;
  std::size_t records_since_catching_up_ = 0;
};

}  // namespace sgate
