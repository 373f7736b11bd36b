// What the gate has let in but cannot yet see in the queue. Slurm drops its locks between the hook
// and making the job, so twins would otherwise both pass.
#pragma once

#include <mutex>
#include <unordered_map>

#include "core/rules/apply_rules.hpp"

namespace sgate {

// The controller's jobs, as far as they have been looked at. No job is made while a hook runs.
class Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  // Looks where new jobs usually are. Cheap, but it can miss some.
  virtual void catch_up() = 0;
  // Looks at every job.
  virtual void rescan() = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;

  // A mark is a stamp, or the name of a claim on nodes and cores.
  virtual std::optional<std::uint32_t> job_marked(std::uint32_t uid, const std::string& mark) = 0;
  virtual std::vector<Holding> holdings(std::uint32_t uid) = 0;
};

// One request to the controller, with all its components.
using Call = std::uint64_t;

class Ledger {
 public:
  // Held from a look-up until the claim that follows it. All but end() and tick() need it.
  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

  struct Earlier {
    std::optional<std::uint32_t> job;
    bool in_flight = false;
  };
  Earlier find(std::uint32_t uid, const std::string& stamp, Queue& queue);
  std::vector<Holding> holdings(std::uint32_t uid, Queue& queue);

  void claim(Call call, std::uint32_t uid, const std::string& stamp, Queue& queue);
  // Returns the mark that the job must carry.
  std::string claim(Call call, std::uint32_t uid, Holding holding, Queue& queue);

  // The call is over: its job exists by now, or never will.
  void end(Call call);
  void end_all_but(Call call);
  // Ages calls whose end cannot be seen. Counts only time in which the controller ran.
  void tick(Count milliseconds);

 private:
  struct Claim {
    Call call = 0;
    std::string mark;
    Holding holding;
  };

  void open(Call call, Queue& queue);
  void settle(Queue& queue);

  std::mutex mutex_;
  std::unordered_map<Call, Count> open_calls_;  // with their age
  std::unordered_map<std::string, Call> stamps_;
  std::unordered_map<std::uint32_t, std::vector<Claim>> claims_;
  std::size_t unsettled_ = 0;
};

}  // namespace sgate
