// Keeps the policy current without any hook touching a file or the name service.
#pragma once

#include <atomic>
#include <ctime>
#include <memory>
#include <mutex>

#include "core/util/json.hpp"
#include "system/policy_files.hpp"

namespace sgate::controller {

// Why the policy is read. A recheck logs nothing unless the files have changed.
enum class Reading { Reconfigured, Recheck };

// The loader's thread takes no Slurm lock and is never joined: slurmctld does not call fini() at
// shutdown, and may call it under write locks.
class PolicyLoader {
 public:
  // From init(): reads the policy at once, then watches for `scontrol reconfigure`.
  // The thread also calls `on_tick` several times a second, with the time since the last call.
  using OnTick = void (*)(Count milliseconds, Reading reading);
  void start(OnTick on_tick);
  void pause() { active_ = false; }

  // For hooks, which hold the lock that makes it safe to see where plugstack.conf is now.
  std::shared_ptr<const Policy> current();
  // Which policy is in force, for `sgate stats`.
  Json status();

 private:
  struct Paths {
    std::string plugstack, saved;
    bool uses_client_ids = false;
  };

  static Paths read_paths();
  void watch(std::time_t seen, OnTick on_tick);
  void load(Reading reading);

  std::mutex mutex_;  // guards the next five
  std::string source_;
  bool is_fallback_ = false;  // the policy on disk is faulty
  std::shared_ptr<const Policy> policy_ =
      std::make_shared<Policy>(os::load_policy_for_a_fault().policy);
  Paths paths_;
  std::time_t paths_read_at_ = 0;

  std::mutex loading_;  // guards the next three
  bool has_good_policy_ = false;
  std::string last_text_, last_source_;

  std::atomic<bool> started_ = false, active_ = false, paths_moved_ = false;
};

}  // namespace sgate::controller
