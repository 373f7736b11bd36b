// slurmctld's log, and the guard that keeps exceptions out of its C code.
#pragma once

#include <exception>
#include <string>

#include "core/gate/counters.hpp"

namespace sgate::controller {

Counters& counters();

void log_info(const std::string& line);
void log_error(const std::string& line);
// These two are counted where they happen, and log_counts() sums them up at most every ten seconds,
// so that neither can flood the log. Only the first fault of such a period is logged by itself.
void count_fault(const char* task, const char* cause) noexcept;
void count_out_of_steps(const StepBudget& steps, std::uint32_t uid);
void log_counts(Instant now);

template <class Call>
void guarded(const char* task, Call call) noexcept {
  try {
    call();
  } catch (const std::exception& fault) {
    count_fault(task, fault.what());
  } catch (...) {
    count_fault(task, "unknown exception");
  }
}

// guarded() for a hook, which also counts its time.
template <class Call>
void timed(const char* task, Call call) noexcept {
  const Instant start = std::chrono::steady_clock::now();
  guarded(task, call);
  counters().count_time(std::chrono::steady_clock::now() - start);
}

}  // namespace sgate::controller
