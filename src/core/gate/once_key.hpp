// The hash of a --once key, as it stands in a job's AdminComment: "sgate:once=" and 32 hex digits.
// Queued jobs carry these across an upgrade, so the way in which they are made must not change.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sgate {

// Each part is hashed by itself, so {"ab", "c"} and {"a", "bc"} give different hashes.
std::string once_hash_of(const std::vector<std::string_view>& key);

// For the name that `sgate submit` gives to one submission and to all its repeats.
std::string once_hash_of_attempt(std::string_view attempt);
std::vector<std::string_view> once_hashes_in(std::string_view comment);

}  // namespace sgate
