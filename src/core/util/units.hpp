// Times and amounts of memory, in the forms that Slurm's commands and slurm.conf take.
#pragma once

#include <optional>
#include <string_view>

#include "core/util/count.hpp"

namespace sgate {

// MIN, MIN:SEC, H:MIN:SEC, DAYS-H, DAYS-H:MIN or DAYS-H:MIN:SEC. Seconds round up to a minute.
std::optional<Count> parse_minutes(std::string_view text);
// MiB, or a number with K, M, G or T, and perhaps a B after that.
std::optional<Count> parse_mib(std::string_view text);

}  // namespace sgate
