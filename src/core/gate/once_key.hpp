// The marks in a job's AdminComment by which a repeat finds it: "sgate:once=" and 32 hex digits.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sgate {

// Keys that differ in their parts differ in their stamps, however the parts are cut.
std::string stamp_of(const std::vector<std::string_view>& key);

std::string stamp_of_attempt(std::string_view attempt);
std::vector<std::string_view> stamps_in(std::string_view comment);

}  // namespace sgate
