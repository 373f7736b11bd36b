#include "core/policy/words.hpp"

#include <algorithm>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

std::string_view without_last_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

bool opens_message(std::string_view before_quote) {
  std::string_view text = without_last_blanks(before_quote);
  if (!text.ends_with('=')) return false;
  text = without_last_blanks(text.substr(0, text.size() - 1));
  constexpr std::string_view kKey = "Message";
  const std::size_t start = text.size() - std::min(text.size(), kKey.size());
  return iequals(text.substr(start), kKey) && (start == 0 || has(kBlanks, text[start - 1]));
}

// The position of the first of `stops` that lies outside a Message's quotes, or the end.
std::size_t find_outside_message(std::string_view line, std::size_t from, std::string_view stops,
                                 bool& in_message) {
  for (; from < line.size() && (in_message || !has(stops, line[from])); ++from) {
    if (line[from] == '"') in_message = !in_message && opens_message(line.substr(0, from));
  }
  return from;
}

// A row that is pasted from a web page can have no-break spaces, which look like any others. Those
// in a Message are the site's own text.
std::string with_plain_spaces(std::string_view row, bool in_message) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  std::string plain;
  while (!row.empty()) {
    if (row[0] == '"') in_message = !in_message && opens_message(plain);
    const bool is_blank = !in_message && row.starts_with(kNoBreakSpace);
    plain += is_blank ? ' ' : row[0];
    row.remove_prefix(is_blank ? kNoBreakSpace.size() : 1);
  }
  return plain;
}

}  // namespace

void for_each_line(std::string_view text, const std::function<bool(const PolicyLine&)>& take) {
  text = without_byte_order_mark(text);
  PolicyLine line;
  bool in_message = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.size(), text.find_first_of("\r\n"));
    const std::string plain = with_plain_spaces(text.substr(0, end), in_message);
    const std::string_view typed = plain;
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
    const std::string_view row =
        without_last_blanks(typed.substr(0, find_outside_message(typed, 0, "#", in_message)));
    const bool continues = row.ends_with('\\');
    if (line.text.empty()) line.number = number;
    line.ends_at_commented_row =
        !line.text.empty() && row.empty() && without_last_blanks(typed).ends_with('\\');
    line.text.append(row.substr(0, row.size() - (continues ? 1 : 0))).append(" ");
    if (continues && !text.empty()) continue;
    if (!take(line)) return;
    line.text.clear();
    in_message = false;
  }
}

std::vector<std::string_view> pieces_of(std::string_view line) {
  std::vector<std::string_view> pieces;
  bool in_message = false;
  for (std::size_t start = 0;
       (start = line.find_first_not_of(kBlanks, start)) != std::string_view::npos;) {
    const std::size_t end = find_outside_message(line, start, kBlanks, in_message);
    pieces.push_back(line.substr(start, end - start));
    start = end;
  }
  return pieces;
}

std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view piece : pieces_of(line)) {
    const bool starts_key = contains(piece.substr(1), "=") && piece[0] != ',' && piece[0] != '"' &&
                            !piece.starts_with("=\"");
    const bool joins = !words.empty() && !starts_key &&
                       (words.back().back() == '=' || words.back().back() == ',' ||
                        piece[0] == '=' || piece[0] == ',');
    if (!joins) words.emplace_back();
    words.back() += piece;
  }
  return words;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

}  // namespace sgate
