// Cutting the text of a policy into lines and Key=value words, as slurm.conf is cut.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace sgate {

// Calls `take` with each line and its number, until it returns false. Comments are left out, and a
// line that ends in a backslash is joined to the next.
void for_each_line(std::string_view text,
                   const std::function<bool(std::string_view, std::size_t)>& take);

// Blanks may stand around = and in lists. Only the quotes of a Message keep blanks in a word.
std::vector<std::string> words_of(std::string_view line);

// The pieces of a line between its blanks, likewise with a Message in one piece.
std::vector<std::string_view> pieces_of(std::string_view line);

std::string_view without_byte_order_mark(std::string_view text);

}  // namespace sgate
