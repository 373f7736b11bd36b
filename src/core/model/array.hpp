// The indices of a job array, as in --array=1,5-20:5%2.
//
// Mirrors _valid_array_inx() of slurmctld/job_mgr.c.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/util/count.hpp"

namespace sgate {

struct IndexRange {
  Count first = 0, last = 0, step = 1;

  [[nodiscard]] Count size() const { return divide(last - first, step) + 1; }
};

// One item of the list, such as "5-20:5".
std::optional<IndexRange> read_range(std::string_view text);

struct ArraySize {
  Count tasks = 1;
  Count last_index = 0;
};

// The result is empty for text that is not an array, or that would take too long to count.
std::optional<ArraySize> read_array(std::string_view text, Count max_array_size);

using Indices = std::vector<Count>;  // ascending, without repeats

// The result is empty for text that is not an array, or has an index of `max_array_size` or more.
Indices read_indices(std::string_view text, Count max_array_size);
// The number after the %, or 0.
Count read_throttle(std::string_view text);
// A short text that read_indices() turns back into the same indices.
std::string format_indices(std::span<const Count> indices);

}  // namespace sgate
