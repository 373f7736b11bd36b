#include "core/model/constraint.hpp"

#include <fmt/core.h>

#include <utility>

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

// Follows an expression symbol by symbol. Each step returns the fault that it finds, if any.
class SyntaxCheck {
 public:
  void name() { has_name_ = true; }

  std::string_view count(Count nodes) {
    if (!has_name_ || nodes == 0)
      return "a * must stand between a feature and a count of 1 or more";
    if (in_parentheses_) return "a count cannot stand inside parentheses";
    has_loose_count_ |= !in_brackets_;
    return "";
  }

  std::string_view joint() {
    if (!std::exchange(has_name_, false)) return "an &, | or comma has no feature before it";
    ++joints_;
    return "";
  }

  std::string_view open(char symbol) {
    if (has_name_) return "an & or | is missing before a bracket or parenthesis";
    if (symbol == '[' && std::exchange(had_brackets_, true))
      return "it may have only one pair of brackets";
    if (in_parentheses_) return "parentheses cannot hold further parentheses or brackets";
    (symbol == '[' ? in_brackets_ : in_parentheses_) = true;
    return "";
  }

  std::string_view close(char symbol) {
    if (!std::exchange(symbol == ']' ? in_brackets_ : in_parentheses_, false) || in_parentheses_)
      return kUnpaired;
    return has_name_ ? "" : "a feature is missing before a closing bracket or parenthesis";
  }

  [[nodiscard]] std::string_view end(bool counts_need_brackets) const {
    if (in_brackets_ || in_parentheses_) return kUnpaired;
    const bool has_several = joints_ + (has_name_ ? 1 : 0) > 1;
    return counts_need_brackets && has_loose_count_ && has_several
               ? "a count beside other features needs brackets, as in [a*2&b*1]"
               : "";
  }

 private:
  static constexpr std::string_view kUnpaired = "its brackets or parentheses do not pair up";

  bool has_name_ = false, in_brackets_ = false, in_parentheses_ = false;
  bool had_brackets_ = false, has_loose_count_ = false;
  int joints_ = 0;
};

}  // namespace

std::string_view syntax_fault(std::string_view constraint, bool counts_need_brackets) {
  SyntaxCheck check;
  std::string_view fault;
  for (std::size_t at = 0; at < constraint.size() && fault.empty(); ++at) {
    const char symbol = constraint[at];
    if (symbol == '*') {
      // To Slurm, "* +2" is a count of 2.
      const std::string_view rest = constraint.substr(at + 1);
      const std::string_view number =
          rest.substr(std::min(rest.find_first_not_of(" +"), rest.size()));
      fault = check.count(
          parse_count(number.substr(0, number.find_first_not_of("0123456789"))).value_or(0));
    } else if (symbol == '&' || symbol == ',' || symbol == '|') {
      fault = check.joint();
    } else if (symbol == '[' || symbol == '(') {
      fault = check.open(symbol);
    } else if (symbol == ']' || symbol == ')') {
      fault = check.close(symbol);
    } else {
      check.name();
    }
  }
  return fault.empty() ? check.end(counts_need_brackets) : fault;
}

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
