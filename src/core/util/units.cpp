#include "core/util/units.hpp"

#include <array>

#include "core/util/strings.hpp"

namespace sgate {

std::optional<Count> parse_minutes(std::string_view text) {
  constexpr std::array<Count, 4> kSeconds{86400, 3600, 60, 1};
  const auto fields = split(text, "-:");
  const auto colons = static_cast<std::size_t>(std::ranges::count(text, ':'));
  const bool has_days = contains(text, "-");
  if (colons > 2 || fields.size() != colons + (has_days ? 2 : 1) ||
      (has_days && text.find('-') > text.find(':')))
    return std::nullopt;
  std::size_t unit = has_days ? 0 : colons == 2 ? 1 : 2;
  Count seconds = 0;
  for (const std::string_view field : fields) {
    const auto count = parse_count(field);
    if (!count) return std::nullopt;
    seconds = add(seconds, multiply(*count, kSeconds.at(unit++)));
  }
  return divide_up(seconds, 60);
}

std::optional<Count> parse_mib(std::string_view text) {
  if (const auto mib = parse_count(text)) return mib;
  if (text.size() > 2 && lower(text).ends_with('b')) text.remove_suffix(1);
  const auto bytes = parse_count(text) ? std::nullopt : parse_scaled(text);
  return bytes ? std::optional(divide_up(*bytes, Count{1} << 20U)) : std::nullopt;
}

}  // namespace sgate
