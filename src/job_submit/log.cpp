#include "job_submit/log.hpp"

#include <atomic>

#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {
namespace {

constexpr auto kBetweenCounts = std::chrono::seconds(10);

// What has happened since log_counts() last wrote it down.
struct Counts {
  std::atomic<Count> faults = 0;
  std::atomic<const char*> last_task = "";
  std::atomic<Count> out_of_steps = 0, verdicts = 0, rules = 0, advice = 0;
  std::atomic<std::uint32_t> last_uid = 0;
};

Counts& counts() {
  static Counts instance;
  return instance;
}

}  // namespace

// Never destroyed, like state(), but apart from it, since making that can itself fail.
Counters& counters() {
  alignas(Counters) static std::array<std::byte, sizeof(Counters)> room;
  static auto* const instance = new (room.data()) Counters;
  return *instance;
}

void log_info(const std::string& line) { log_var(LOG_LEVEL_INFO, "sgate: %s", line.c_str()); }

void log_error(const std::string& line) { log_var(LOG_LEVEL_ERROR, "sgate: %s", line.c_str()); }

void count_fault(const char* task, const char* cause) noexcept {
  counters().count_fault();
  counts().last_task = task;
  if (counts().faults++ == 0)
    log_var(LOG_LEVEL_ERROR, "sgate: internal fault while %s: %s; jobs are left to Slurm", task,
            cause);
}

void count_out_of_steps(const StepBudget& steps, std::uint32_t uid) {
  Counts& all = counts();
  counters().count_out_of_steps(steps);
  all.last_uid = uid;
  if (steps.stopped(Work::Verdict)) ++all.verdicts;
  if (steps.stopped(Work::Rules)) ++all.rules;
  if (steps.stopped(Work::Advice) || steps.stopped(Work::Listing)) ++all.advice;
  ++all.out_of_steps;
}

void log_counts(Instant now) {
  static Instant logged_at;  // only the loader's thread gets here
  Counts& all = counts();
  if (now - logged_at < kBetweenCounts || all.faults + all.out_of_steps == 0) return;
  logged_at = now;
  if (const Count faults = all.faults.exchange(0); faults > 1)
    log_error(
        fmt::format("internal faults: count={}, the last while {}", faults, all.last_task.load()));
  if (const Count decisions = all.out_of_steps.exchange(0); decisions > 0) {
    log_info(fmt::format("out of steps: count={} advice={} verdicts={} rules={} last_uid={}",
                         decisions, all.advice.exchange(0), all.verdicts.exchange(0),
                         all.rules.exchange(0), all.last_uid.load()));
  }
}

}  // namespace sgate::controller
