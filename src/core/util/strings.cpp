#include "core/util/strings.hpp"

#include <fmt/core.h>

#include <charconv>
#include <numeric>
#include <tuple>

namespace sgate {
namespace {

char fold(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (fold(letter) == fold(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece(text.begin(), std::ranges::find_first_of(text, separators));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool iequals(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return fold(x) == fold(y); });
}

std::string lower(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(), fold);
  return result;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::optional<Count> parse_count(std::string_view text) {
  Count value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::optional<Count> parse_scaled(std::string_view text) {
  constexpr std::string_view kSuffixes = "kmgtp";
  const std::size_t power =
      text.empty() ? std::string_view::npos : kSuffixes.find(lower(text).back());
  if (power == std::string_view::npos) return parse_count(text);
  const auto count = parse_count(text.substr(0, text.size() - 1));
  if (!count) return std::nullopt;
  return multiply(*count, Count{1} << (10 * (power + 1)));
}

std::string printable(std::string_view text, std::size_t longest) {
  std::string result;
  for (const char c : text.substr(0, longest)) {
    if (c >= ' ' && c <= '~') {
      result += c;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  if (text.size() > longest) result += "...";
  return result;
}

bool is_safe_word(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return (fold(c) >= 'a' && fold(c) <= 'z') || has(std::string_view("0123456789_-.:@+"), c);
  });
}

std::string listed(const std::vector<std::string>& items, std::size_t most) {
  std::string result;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i) {
    if (i > 0) result += ", ";
    result += items[i];
  }
  if (items.size() > most) result += fmt::format(" and {} more", items.size() - most);
  return result;
}

std::vector<std::string> first_lines(std::vector<std::string> lines) {
  constexpr std::size_t kMostLines = 20;
  if (const std::size_t rest = subtract(lines.size(), kMostLines); rest > 0) {
    lines.resize(kMostLines);
    lines.push_back(fmt::format("and {} more", rest));
  }
  return lines;
}

std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices) {
  word = word.substr(0, 64);
  return *std::ranges::min_element(
      choices, [&](auto a, auto b) { return edit_distance(word, a) < edit_distance(word, b); });
}

void sort_by_nearness(std::vector<std::string>& names, std::string_view word) {
  const std::string wanted = lower(word.substr(0, 64));
  // In "gpu:2g.20gb" the type is the telling part.
  const std::string_view last_part = std::string_view(wanted).substr(wanted.rfind(':') + 1);
  std::vector<std::tuple<bool, std::size_t, std::string>> ranked;
  for (std::string& name : names) {
    const std::string start = lower(std::string_view(name).substr(0, 64));
    ranked.emplace_back(!contains(start, last_part), edit_distance(wanted, start), std::move(name));
  }
  std::ranges::sort(ranked);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::move(std::get<2>(ranked[i]));
}

}  // namespace sgate
