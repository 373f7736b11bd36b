// Cutting the text of a policy into lines and Key=value words, as slurm.conf is cut.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace sgate {

struct PolicyLine {
  std::string text;
  std::size_t number = 1;  // of its first row
  // Its last row is a comment that ends in a backslash, which does not continue the line.
  bool ends_at_commented_row = false;
};

// Calls `take` with each line until it returns false. Comments are left out, and a row that ends in
// a backslash is joined to the next.
void for_each_line(std::string_view text, const std::function<bool(const PolicyLine&)>& take);

// Blanks may stand around = and in lists. Only the quotes of a Message keep blanks in a word.
std::vector<std::string> words_of(std::string_view line);

// The pieces of a line between its blanks, likewise with a Message in one piece.
std::vector<std::string_view> pieces_of(std::string_view line);

std::string_view without_byte_order_mark(std::string_view text);

}  // namespace sgate
