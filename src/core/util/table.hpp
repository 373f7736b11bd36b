// Tables whose rows are looked up by an enum.
#pragma once

#include <cstddef>

namespace sgate {

// For a static_assert beside the table: each row stands at the position that its `id` gives.
template <class Table>
constexpr bool is_in_order_of_ids(const Table& table) {
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (static_cast<std::size_t>(table[index].id) != index) return false;
  }
  return true;
}

}  // namespace sgate
