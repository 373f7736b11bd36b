// A bound on the work of one hook. It counts steps, not time, so that the same request gets the
// same answer on a busy controller and on an idle one. A step is about the work of holding one node
// kind against a job.
#pragma once

#include <exception>

#include "core/util/count.hpp"

namespace sgate {

struct OutOfSteps : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "out of steps"; }
};

// The parts of a decision that can be given up.
enum class Work {
  Verdict,  // on Slurm's limits; it may take a third of the steps
  Rules,    // it may take two thirds
  Advice,   // the search for fixes, which gets whatever is left
  Listing,  // of the names that the user could give; it has a sixth beyond the total
};

class StepBudget {
 public:
  // Work outside attempt() is counted but never stopped, so it must be bounded by other means.
  explicit StepBudget(Count total = kLargestCount) : total_(total) {}

  void spend(Count steps) {
    spent_ = add(spent_, steps);
    if (spent_ > limit_) throw OutOfSteps();
  }

  // Runs `task`, and returns false if it had to be stopped.
  template <class Task>
  bool attempt(Work work, Task task) {
    const Count limit = std::min(limit_, limit_for(work));
    // Throwing costs as much as a hundred steps, so work that cannot begin is not begun.
    if (spent_ >= limit) return give_up(work);
    const Nested nested(*this, work, limit);
    try {
      task();
      return true;
    } catch (const OutOfSteps&) {
      return give_up(work);
    }
  }

  [[nodiscard]] Count total() const { return total_; }
  [[nodiscard]] Count spent() const { return spent_; }
  [[nodiscard]] bool stopped(Work work) const { return (stopped_ & bit_of(work)) != 0; }
  [[nodiscard]] bool stopped_any() const { return stopped_ != 0; }
  // How often work was given up. A result is exact only if this did not grow while it was made.
  [[nodiscard]] Count give_ups() const { return give_ups_; }

 private:
  // Lowers the limit for as long as it lives.
  class Nested {
   public:
    Nested(StepBudget& budget, Work work, Count limit)
        : budget_(budget), outer_limit_(budget.limit_), outermost_(budget.outermost_) {
      budget.limit_ = limit;
      budget.outermost_ = outermost_.value_or(work);
    }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() {
      budget_.limit_ = outer_limit_;
      budget_.outermost_ = outermost_;
    }

   private:
    StepBudget& budget_;
    Count outer_limit_;
    std::optional<Work> outermost_;
  };

  static unsigned bit_of(Work work) { return 1U << static_cast<unsigned>(work); }

  [[nodiscard]] Count limit_for(Work work) const {
    if (work == Work::Listing) return add(spent_, total_ / 6);
    if (work == Work::Advice) return total_;
    return std::min(total_, add(spent_, total_ / 3 * (work == Work::Rules ? 2 : 1)));
  }

  // Work that is given up inside other work, such as the trial of a fix, counts as that work.
  bool give_up(Work work) {
    stopped_ |= bit_of(outermost_.value_or(work));
    ++give_ups_;
    return false;
  }

  Count total_, spent_ = 0, limit_ = kLargestCount, give_ups_ = 0;
  std::optional<Work> outermost_;
  unsigned stopped_ = 0;
};

}  // namespace sgate
