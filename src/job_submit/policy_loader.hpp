// Keeps the policy current without any hook touching a file or the name service.
#pragma once

#include <atomic>
#include <ctime>
#include <memory>
#include <mutex>

#include "core/policy/policy.hpp"

namespace sgate::controller {

// Its thread takes no Slurm lock and is never joined: slurmctld does not call fini() at shutdown,
// and may call it under write locks.
class PolicyLoader {
 public:
  // From init(): reads the policy at once, then watches for `scontrol reconfigure`.
  // The thread also calls `chores` several times a second, with the time since the last call.
  using Chores = void (*)(Count milliseconds, bool reloaded);
  void start(Chores chores);
  void pause() { active_ = false; }

  // For hooks, which hold the lock that makes it safe to see where plugstack.conf is now.
  std::shared_ptr<const Policy> current();

 private:
  struct Paths {
    std::string plugstack, saved;
  };

  static Paths read_paths();
  void watch(std::time_t seen, Chores chores);
  void load(bool announce);

  std::mutex mutex_;  // guards the next three
  std::shared_ptr<const Policy> policy_ = std::make_shared<Policy>();
  Paths paths_;
  std::time_t paths_read_at_ = 0;

  std::mutex loading_;  // guards the next two
  Count editions_ = 0;  // good policies so far
  std::string last_reading_;

  std::atomic<bool> started_ = false, active_ = false, paths_moved_ = false;
};

}  // namespace sgate::controller
