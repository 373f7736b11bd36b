// Whole numbers that saturate instead of wrapping, since requests may hold any value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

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

constexpr Count divide_up(Count a, Count b) { return b == 0 ? 0 : a / b + (a % b != 0 ? 1 : 0); }

constexpr Count truncate(double value) {
  if (!(value > 0)) return 0;
  return value >= static_cast<double>(kLargestCount) ? kLargestCount : static_cast<Count>(value);
}

// The largest count from `low` to `high` that passes, given that `low` does and that passing ends
// at some point for good.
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

// An upper bound that may be unlimited. One that may also be unset is std::optional<Cap>.
class Cap {
 public:
  constexpr Cap() = default;
  constexpr explicit Cap(Count value) : value_(value) {}

  static constexpr Cap unlimited() { return {}; }

  [[nodiscard]] constexpr bool limited() const { return value_.has_value(); }
  [[nodiscard]] constexpr Count value() const { return value_.value_or(kLargestCount); }
  [[nodiscard]] constexpr bool allows(Count amount) const { return !value_ || amount <= *value_; }
  [[nodiscard]] constexpr Count clip(Count amount) const { return std::min(amount, value()); }

  friend constexpr bool operator==(Cap a, Cap b) { return a.value_ == b.value_; }
  friend constexpr bool operator!=(Cap a, Cap b) { return !(a == b); }

 private:
  std::optional<Count> value_;
};

}  // namespace sgate
