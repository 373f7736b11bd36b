#include "core/output/trial_mark.hpp"

#include <fmt/core.h>

#include <array>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::string_view kTrialPrefix = "sgate:trial=";
constexpr std::array<std::string_view, 3> kKinds{"never", "refused", "changed"};

}  // namespace

TrialMark TrialMark::of(Kind kind, const Finding& finding) {
  return {kind, finding.reason(), finding.requested, finding.value};
}

std::optional<TrialMark> TrialMark::in(std::string_view comment) {
  const std::size_t at = comment.find(kTrialPrefix);
  if (at == std::string_view::npos) return std::nullopt;
  comment.remove_prefix(at + kTrialPrefix.size());
  const auto fields = split(comment.substr(0, comment.find_first_of(kBlanks)));
  const auto* const kind = fields.empty() ? kKinds.end() : std::ranges::find(kKinds, fields[0]);
  if (kind == kKinds.end()) return std::nullopt;
  TrialMark mark{static_cast<Kind>(kind - kKinds.begin())};
  if (fields.size() < 4) return mark;
  return TrialMark{mark.kind, printable(fields[1]), parse_count(fields[2]).value_or(0),
                   parse_count(fields[3]).value_or(0)};
}

std::string TrialMark::text() const {
  const std::string start =
      fmt::format("{}{}", kTrialPrefix, kKinds.at(static_cast<std::size_t>(kind)));
  return reason.empty() ? start : fmt::format("{},{},{},{}", start, reason, requested, value);
}

}  // namespace sgate
