#include "cli/commands/limits_table.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include "cli/output.hpp"
#include "core/limits/listing.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

constexpr std::string_view kColumns = "  {:<26}{:>8} {:>8} {:>8}  ";

// The WHOSE column. It says "partition" and "yours" without a name, so that routes with the same
// figures give the same text and are printed once.
std::string whose(const Finding& limit) {
  if (limit.qos != nullptr) return "QOS " + printable(limit.qos->name);
  if (limit.association == nullptr) return "partition";
  return limit.association->user.empty() ? "account " + printable(limit.association->account)
                                         : "yours";
}

bool in_minutes(const Finding& limit) { return limit.measures(Measure::TresMinutes); }

std::string figure(const Finding& limit, Count amount) {
  return in_minutes(limit) ? std::to_string(amount) : format_amount(limit.resource, amount);
}

std::string label(const Finding& limit) {
  if (limit.resource == kJobs || limit.resource == kTime || limit.cause != Cause::AccountingLimit)
    return std::string(limit.limit_name());
  return fmt::format("{} {}", limit.limit_name(), limit.resource);
}

// `show` formats an amount.
template <class Show>
std::string usage_row(const std::string& name, Count used, Count value, const std::string& owner,
                      Show show) {
  const std::string figures =
      fmt::format(kColumns, name, show(used), show(value), show(subtract(value, used)));
  const std::string bar = usage_bar(used, value);
  const std::size_t bar_width = bar.empty() ? 0 : 11;
  const bool fits = figures.size() + bar_width + owner.size() <= kWidth;
  return fits ? figures + bar + owner + '\n'
              : fmt::format("{}{}\n{:>{}}\n", figures, bar, owner, kWidth);
}

// Limits without usage share a line: "MaxTRESPerJob cpu=1024,mem=1920G (QOS general)".
std::string per_job_line(const Findings& limits) {
  std::string text;
  const Finding* last = nullptr;
  const auto close = [&] { text += last != nullptr ? fmt::format(" ({})", whose(*last)) : ""; };
  for (const Finding& limit : limits) {
    if (has_usage(limit)) continue;
    const bool same_owner = last != nullptr && whose(*last) == whose(limit);
    if (same_owner && last->limit_name() == limit.limit_name()) {
      text += fmt::format(",{}={}", limit.resource, figure(limit, limit.value));
    } else {
      if (!same_owner) close();
      text += fmt::format("{}{}={}",
                          last == nullptr ? ""
                          : same_owner    ? " "
                                          : "; ",
                          label(limit), figure(limit, limit.value));
    }
    last = &limit;
  }
  close();
  return text.empty() ? "" : wrapped("per job: " + text, 2) + '\n';
}

std::string rows_of(const RouteLimits& entry) {
  std::string rows;
  for (const Finding& limit : entry.limits) {
    if (has_usage(limit))
      rows += usage_row(label(limit), limit.used, limit.value, whose(limit),
                        [&](Count amount) { return figure(limit, amount); });
  }
  std::string settings;
  for (const SiteRule& rule : entry.rules) {
    if (rule.used) {
      rows += usage_row(rule.key, *rule.used, parse_count(rule.value).value_or(0), "site rule",
                        [](Count amount) { return std::to_string(amount); });
    } else {
      settings += fmt::format(" {}={}", rule.key, rule.value);
    }
  }
  rows += per_job_line(entry.limits);
  if (!settings.empty()) rows += wrapped("site rules:" + settings, 2) + '\n';
  return rows.empty() ? "  no limits\n" : rows;
}

// Headings such as "account a; partition x, y; QOS normal". Routes that differ only in the
// partition are merged first, then those that differ in the QOS, then in the account.
std::vector<std::string> headings(const std::vector<const Route*>& routes) {
  using Names = std::array<std::string, 3>;
  std::vector<Names> all;
  for (const Route* route : routes)
    all.push_back({printable(route->account), printable(route->partition->name),
                   printable(qos_name(*route))});
  for (const std::size_t folded : {1U, 2U, 0U}) {
    std::map<Names, std::string> merged;
    for (Names names : all) {
      const std::string name = std::exchange(names.at(folded), "");
      std::string& list = merged[names];
      list += (list.empty() ? "" : ", ") + name;
    }
    all.clear();
    for (const auto& [names, list] : merged) all.emplace_back(names).at(folded) = list;
  }
  std::vector<std::string> lines;
  for (const auto& [account, partition, qos] : all) {
    lines.push_back((account.empty() ? "" : "account " + account + "; ") + "partition " +
                    partition + (qos.empty() ? "" : "; QOS " + qos));
  }
  return lines;
}

}  // namespace

std::string_view qos_name(const Route& route) {
  return route.job_qos != nullptr ? route.job_qos->name : "";
}

void print_limits_table(const std::vector<RouteLimits>& entries) {
  std::unordered_map<std::string, std::vector<const Route*>> by_rows;
  std::vector<const std::string*> order;
  bool any_usage = false;
  for (const RouteLimits& entry : entries) {
    const auto [group, added] = by_rows.try_emplace(rows_of(entry));
    if (added) order.push_back(&group->first);
    group->second.push_back(&entry.route);
    any_usage |= std::ranges::any_of(entry.limits, has_usage) ||
                 std::ranges::any_of(entry.rules,
                                     [](const SiteRule& rule) { return rule.used.has_value(); });
  }
  if (any_usage)
    fmt::print("{}{}WHOSE\n", fmt::format(kColumns, "", "USED", "LIMIT", "ROOM"),
               is_terminal(stdout) ? "           " : "");
  for (const std::string* rows : order) {
    for (const std::string& heading : headings(by_rows[*rows]))
      fmt::print("{}\n", paint(wrapped(heading, 0), Colour::Bold));
    fmt::print("{}", *rows);
  }
}

}  // namespace sgate::cli
