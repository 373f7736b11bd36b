// slurmctld's log, and the guard that keeps exceptions out of its C code.
#pragma once

#include <atomic>
#include <exception>
#include <string>

namespace sgate::controller {

void log_info(const std::string& line);
void log_error(const std::string& line);
void log_fault(const char* task, const char* cause) noexcept;

// Each place that calls this logs its first fault only, so that one cannot flood the log.
template <class Work>
void guarded(const char* task, Work work) noexcept {
  static std::atomic<bool> logged = false;
  try {
    work();
  } catch (const std::exception& fault) {
    if (!logged.exchange(true)) log_fault(task, fault.what());
  } catch (...) {
    if (!logged.exchange(true)) log_fault(task, "unknown exception");
  }
}

}  // namespace sgate::controller
