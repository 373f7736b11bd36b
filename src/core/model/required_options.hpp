// The options that a site can require a user to give.
#pragma once

#include <cstddef>

namespace sgate {

// Each is one bit of a set.
enum class Required : std::size_t { Time = 1, Partition = 2, Account = 4, Memory = 8, Nodes = 16 };

constexpr std::size_t bit_of(Required option) { return static_cast<std::size_t>(option); }

}  // namespace sgate
