// slurmctld's log, and the guard that keeps exceptions out of its C code.
#pragma once

#include <exception>
#include <string>

#include "core/util/step_budget.hpp"
#include "core/util/token_bucket.hpp"

namespace sgate::controller {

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

}  // namespace sgate::controller
