// Small string helpers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/util/count.hpp"

namespace sgate {

constexpr std::string_view kBlanks = " \t\r\n\v\f";

// The non-empty pieces between any of the separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = ",");

bool starts_with(std::string_view text, std::string_view prefix);
bool contains(std::string_view text, std::string_view part);
bool same_word(std::string_view a, std::string_view b);  // ignoring letter case
std::string lower(std::string_view text);
std::string_view unquoted(std::string_view text);

// Digits only; empty for anything else.
std::optional<Count> parse_count(std::string_view text);
// The same, with one of Slurm's suffixes for powers of 1024.
std::optional<Count> parse_scaled(std::string_view text);

// Users' text made fit for one line of a message or log: cut short, odd bytes as \xNN.
std::string printable(std::string_view text, std::size_t longest = 64);

// Whether a shell would pass it on as it is.
bool is_safe_word(std::string_view text);

// "a, b, c", ending in "and N more" past `most`.
std::string listed(const std::vector<std::string>& items, std::size_t most = 20);

// The same for lines: the first twenty, and one that counts the rest.
std::vector<std::string> first_lines(std::vector<std::string> lines);

// The choice that the fewest edits reach. `choices` is not empty.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices);

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

}  // namespace sgate
