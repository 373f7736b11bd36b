// Delays as sentences.
#pragma once

#include "core/model/fix.hpp"
#include "core/verdict/delays.hpp"

namespace sgate {

struct DelayText {
  std::string_view cause;  // one word, for JSON
  std::vector<std::string> lines;
  std::optional<std::time_t> until{};
  std::optional<Fix> fix{};
};

DelayText describe_delay(const Delay& delay, const Request& request, UserView& view,
                         std::time_t now);

// As Slurm prints a time: 2026-01-31T08:00:00.
std::string format_date(std::time_t time);
// The same, and how far off it is: "2026-01-31T08:00:00 (in 2:30:00)".
std::string format_coming(std::time_t time, std::time_t now);

}  // namespace sgate
