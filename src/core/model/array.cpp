#include "core/model/array.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/util/strings.hpp"

namespace sgate {

std::optional<IndexRange> read_range(std::string_view text) {
  text = text.substr(0, text.find('%'));
  const auto numbers = split(text, "[]-:");
  const std::size_t expected = 1 + (contains(text, "-") ? 1 : 0) + (contains(text, ":") ? 1 : 0);
  if (numbers.size() != expected || text.find(':') < text.find('-')) return std::nullopt;
  const auto first = parse_count(numbers[0]);
  const auto last = expected > 1 ? parse_count(numbers[1]) : first;
  const auto step = expected > 2 ? parse_count(numbers[2]) : 1;
  if (!first || !last || !step || *last < *first || *step == 0) return std::nullopt;
  return IndexRange{*first, std::min(*last, kLargestCount), *step};
}

std::optional<ArraySize> read_array(std::string_view text, Count max_array_size) {
  if (text.empty()) return ArraySize{};
  constexpr std::size_t kLongestArray = 65536;
  if (text.size() > kLongestArray) return std::nullopt;

  ArraySize size{0, 0};
  bool ascending = true;
  for (const std::string_view piece : split(text)) {
    const auto range = read_range(piece);
    if (!range) return std::nullopt;
    ascending = ascending && (size.tasks == 0 || range->first > size.last_index);
    size = {add(size.tasks, range->size()), std::max(size.last_index, range->last)};
  }
  if (size.tasks == 0) return std::nullopt;
  if (ascending || size.last_index >= max_array_size) return size;

  // Ranges may overlap, and Slurm counts an index once.
  if (size.tasks > multiply(max_array_size, 4)) return std::nullopt;
  size.tasks = read_indices(text, max_array_size).size();
  return size;
}

Indices read_indices(std::string_view text, Count max_array_size) {
  std::vector<bool> taken;
  for (const std::string_view piece : split(text)) {
    const auto range = read_range(piece);
    if (!range || range->last >= max_array_size) return {};
    taken.resize(std::max<std::size_t>(taken.size(), range->last + 1));
    for (Count i = 0; i < range->size(); ++i) taken[range->first + i * range->step] = true;
  }
  Indices indices;
  for (Count index = 0; index < taken.size(); ++index) {
    if (taken[index]) indices.push_back(index);
  }
  return indices;
}

Count read_throttle(std::string_view text) {
  const std::size_t at = text.find('%');
  return at == std::string_view::npos ? 0 : parse_count(text.substr(at + 1)).value_or(0);
}

std::string format_indices(std::span<const Count> indices) {
  std::string text;
  while (!indices.empty()) {
    const Count step = indices.size() > 1 ? indices[1] - indices[0] : 1;
    std::size_t length = 1;
    while (length < indices.size() && indices[length] - indices[length - 1] == step) ++length;
    if (length == 2 && step > 1) length = 1;  // "1,5" reads better than "1-5:4"
    text += fmt::format("{}{}", text.empty() ? "" : ",", indices[0]);
    if (length > 1) text += fmt::format("-{}", indices[length - 1]);
    if (length > 1 && step > 1) text += fmt::format(":{}", step);
    indices = indices.subspan(length);
  }
  return text;
}

}  // namespace sgate
