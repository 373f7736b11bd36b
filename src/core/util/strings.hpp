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

bool contains(std::string_view text, std::string_view part);
bool iequals(std::string_view a, std::string_view b);  // ignoring letter case
std::string lower(std::string_view text);
std::string_view unquoted(std::string_view text);

// Reads digits only. The result is empty for any other text.
std::optional<Count> parse_count(std::string_view text);
// Also takes one of Slurm's suffixes for powers of 1024: "2k" is 2048.
std::optional<Count> parse_scaled(std::string_view text);

// Users' text made fit for one line of a message or log: cut short, odd bytes as \xNN.
std::string printable(std::string_view text, std::size_t longest = 64);

// Whether a shell would pass the text on as one unchanged word.
bool is_safe_word(std::string_view text);

// "a, b, c", ending in "and N more" past `most`.
std::string listed(const std::vector<std::string>& items, std::size_t most = 20);

// The first twenty lines, and one that counts the rest.
std::vector<std::string> first_lines(std::vector<std::string> lines);

// The choice whose spelling is closest to `word`. `choices` must not be empty.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices);

// The names that contain `word` come first, in any letter case, and then those spelt most like it.
void sort_by_nearness(std::vector<std::string>& names, std::string_view word);

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

}  // namespace sgate
