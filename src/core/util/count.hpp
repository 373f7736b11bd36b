// Whole numbers that saturate instead of wrapping, since requests may hold any value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>

namespace sgate {

using Count = std::uint64_t;

constexpr Count kLargestCount = Count{1} << 62U;

constexpr Count add(Count a, Count b) {
  return std::min(std::min(a, kLargestCount) + std::min(b, kLargestCount), kLargestCount);
}

constexpr Count multiply(Count a, Count b) {
  Count product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kLargestCount : std::min(product, kLargestCount);
}

constexpr Count subtract(Count a, Count b) { return a > b ? a - b : 0; }

// A division by zero would end slurmctld, whereas a hook survives an exception and counts it as a
// fault. So scripts/lint allows / and % only with a constant divisor, except in this file.
constexpr Count divide(Count a, Count b) {
  if (b == 0) throw std::domain_error("division by zero");
  return a / b;
}

constexpr Count modulo(Count a, Count b) { return a - divide(a, b) * b; }

constexpr Count divide_up(Count a, Count b) { return b == 0 ? 0 : a / b + (a % b != 0 ? 1 : 0); }

constexpr Count truncate(double value) {
  if (!(value > 0)) return 0;
  return value >= static_cast<double>(kLargestCount) ? kLargestCount : static_cast<Count>(value);
}

// A binary search for the largest count from `low` to `high` that passes. `low` must pass, and no
// count may pass above one that fails.
template <class Test>
Count largest_passing(Count low, Count high, Test passes) {
  while (low < high) {
    const Count middle = high - (high - low) / 2;
    if (passes(middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

// A number, or Slurm's UNLIMITED. A setting that may also be unset is an optional of this.
class MaybeUnlimited {
 public:
  constexpr MaybeUnlimited() = default;
  constexpr explicit MaybeUnlimited(Count value) : value_(value) {}

  static constexpr MaybeUnlimited unlimited() { return {}; }

  [[nodiscard]] constexpr bool limited() const { return value_.has_value(); }
  [[nodiscard]] constexpr Count value() const { return value_.value_or(kLargestCount); }
  [[nodiscard]] constexpr bool allows(Count amount) const { return !value_ || amount <= *value_; }
  [[nodiscard]] constexpr Count clip(Count amount) const { return std::min(amount, value()); }

  constexpr bool operator==(const MaybeUnlimited&) const = default;

 private:
  std::optional<Count> value_;
};

}  // namespace sgate
