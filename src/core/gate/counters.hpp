// What the gate has done since it was loaded, for `sgate stats`. Hooks count without a lock.
#pragma once

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "core/util/json.hpp"
#include "core/util/step_budget.hpp"
#include "core/util/token_bucket.hpp"

namespace sgate {

// A count for each set of labels. It has a fixed number of places, and further sets count as
// "other".
class LabelledCounts {
 public:
  using Labels = std::array<std::string, 3>;

  LabelledCounts() = default;
  LabelledCounts(const LabelledCounts&) = delete;
  LabelledCounts& operator=(const LabelledCounts&) = delete;
  ~LabelledCounts();

  void count(Labels labels);
  // One object for each set, with these names for the labels.
  [[nodiscard]] Json to_json(const std::array<const char*, 3>& names) const;

 private:
  struct Entry {
    Labels labels;
    std::atomic<Count> count = 0;
  };

  std::array<std::atomic<Entry*>, 512> entries_{};
  std::atomic<Count> others_ = 0;
};

enum class Call { Submission, Test, Probe, Update };

// What the gate did with a call.
struct Action {
  std::string_view name{};  // refused, would_refuse or explained; empty if there was no objection
  std::string reason{};
  std::vector<std::pair<std::string, std::string>>
      rules{};  // the key and line of each that objects
  bool rewrites = false, would_rewrite = false;
};

class Counters {
 public:
  void count(Call call, std::string_view verdict, const Action& action);
  void count_fault() { ++faults_; }
  void count_out_of_steps(const StepBudget& steps);
  void count_time(Duration in_hook);

  [[nodiscard]] Json to_json() const;

 private:
  static constexpr std::array<Count, 9> kMicroseconds{25,   50,   100,    250,    1000,
                                                      2500, 5000, 25'000, 100'000};

  std::array<std::atomic<Count>, 4> calls_{}, out_of_steps_{};  // by Call, and by Work
  std::atomic<Count> accepted_ = 0, rewrites_ = 0, trial_rewrites_ = 0, faults_ = 0,
                     nanoseconds_ = 0;
  std::array<std::atomic<Count>, kMicroseconds.size() + 1> times_{};
  LabelledCounts verdicts_, rules_;
};

}  // namespace sgate
