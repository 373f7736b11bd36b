#include "core/model/constraint.hpp"

#include <fmt/core.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::string_view kOperators = "&,|()[]";

// Slurm reads from left to right: & binds no tighter than |.
struct Level {
  bool value = true;
  bool next_is_or = false;

  void take(bool operand) { value = next_is_or ? value || operand : value && operand; }
};

bool is_one_bracket(std::string_view constraint) {
  return constraint.starts_with('[') && constraint.find(']') == constraint.size() - 1;
}

}  // namespace

bool may_satisfy(std::string_view constraint, const std::vector<std::string>& features) {
  const bool has_counts = contains(constraint, "*");
  if (has_counts && !is_one_bracket(constraint)) return true;
  std::vector<Level> levels(1);
  while (!constraint.empty()) {
    const char symbol = constraint[0];
    const std::string_view name = constraint.substr(0, constraint.find_first_of(kOperators));
    if (!name.empty()) {
      if (name[0] != '*') levels.back().take(has(features, name.substr(0, name.find('*'))));
    } else if (symbol == '(' || symbol == '[') {
      levels.emplace_back();
    } else if (symbol == ')' || symbol == ']') {
      if (levels.size() == 1) return true;
      const bool inner = levels.back().value;
      levels.pop_back();
      levels.back().take(inner);
    } else {
      levels.back().next_is_or = symbol == '|' || (has_counts && levels.size() == 2);
    }
    constraint.remove_prefix(std::max<std::size_t>(name.size(), 1));
  }
  return levels.size() > 1 || levels[0].value;
}

bool is_plain(std::string_view constraint) {
  return constraint.find_first_of("*[") == std::string_view::npos;
}

std::vector<std::string> matching_alternatives(std::string_view constraint) {
  const std::size_t open = constraint.find('[');
  const std::size_t close = constraint.find(']');
  if (open >= close || close == std::string_view::npos || !is_plain(constraint.substr(open + 1)) ||
      !is_plain(constraint.substr(0, open)))
    return {};
  std::vector<std::string> alternatives;
  int depth = 0;
  for (std::size_t start = open + 1, at = start; at <= close; ++at) {
    depth += static_cast<int>(constraint[at] == '(') - static_cast<int>(constraint[at] == ')');
    if (at < close && (constraint[at] != '|' || depth > 0)) continue;
    alternatives.push_back(fmt::format("{}({}){}", constraint.substr(0, open),
                                       constraint.substr(start, at - start),
                                       constraint.substr(close + 1)));
    start = at + 1;
  }
  return alternatives;
}

std::vector<CountedTerm> counted_terms(std::string_view constraint) {
  std::vector<CountedTerm> terms;
  for (std::size_t star = 0; (star = constraint.find('*')) != std::string_view::npos;) {
    const std::string_view before = constraint.substr(0, star);
    const std::size_t start = before.ends_with(')') ? std::min(before.rfind('('), star)
                                                    : before.find_last_of(kOperators) + 1;
    constraint.remove_prefix(star + 1);
    terms.push_back(
        {before.substr(start),
         parse_count(constraint.substr(0, constraint.find_first_of(kOperators))).value_or(0)});
  }
  return terms;
}

FeatureCounts feature_counts(std::string_view constraint) {
  FeatureCounts counts;
  for (const CountedTerm& term : counted_terms(constraint))
    counts = {counts.terms + 1, add(counts.sum, term.nodes),
              std::max(counts.fewest_nodes, term.nodes)};
  if (is_one_bracket(constraint)) counts.fewest_nodes = counts.sum;
  if (contains(constraint, "|")) counts.fewest_nodes = 0;
  return counts;
}

bool names_feature(std::string_view constraint, std::string_view feature) {
  return std::ranges::any_of(split(constraint, kOperators), [&](std::string_view term) {
    return term.substr(0, term.find('*')) == feature;
  });
}

std::string_view unknown_feature(std::string_view constraint,
                                 const std::vector<std::vector<std::string>>& feature_sets) {
  for (const std::string_view term : split(constraint, kOperators)) {
    const std::string_view name = term.substr(0, term.find('*'));
    if (!name.empty() && std::ranges::none_of(feature_sets, [&](const auto& features) {
          return has(features, name);
        }))
      return name;
  }
  return {};
}

}  // namespace sgate
