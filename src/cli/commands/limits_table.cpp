#include "cli/commands/limits_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/limits/listing.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

constexpr std::size_t kScreenLines = 24;

// The widths of the first column and of each figure.
struct Columns {
  std::size_t name = 26, figure = 8;

  [[nodiscard]] std::string row(std::string_view first, std::string_view used,
                                std::string_view limit, std::string_view room) const {
    return fmt::format("  {1:<{0}}{3:>{2}} {4:>{2}} {5:>{2}}  ", name, first, figure, used, limit,
                       room);
  }
  [[nodiscard]] std::string header() const {
    return row("", "USED", "LIMIT", "ROOM") + (is_terminal(stdout) ? "           " : "") +
           "WHOSE\n";
  }
};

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
std::string usage_row(const Columns& columns, const std::string& name, Count used, Count value,
                      const std::string& owner, Show show) {
  const std::string figures =
      columns.row(name, show(used), show(value), show(subtract(value, used)));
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

std::string setting_of(const SiteRule& rule) {
  return fmt::format("{}={}{}", rule.key, rule.value,
                     rule.until.empty() ? "" : " (until " + rule.until + ')');
}

// What stands after "site rule" in the WHOSE column.
std::string scope_of(const SiteRule& rule, const std::string& account) {
  return (rule.over_account ? ", " + account : "") +
         (rule.until.empty() ? "" : " until " + rule.until);
}

// One for each kind of job: "interactive: MaxTime=4:00:00".
Words exception_lines(const RouteLimits& entry) {
  Words lines;
  const SiteRule* last = nullptr;
  for (const SiteRule& rule : entry.exceptions) {
    if (last == nullptr || last->when != rule.when) lines.push_back(rule.when + ':');
    lines.back() += ' ' + setting_of(rule);
    last = &rule;
  }
  return lines;
}

std::string rows_of(const RouteLimits& entry) {
  std::string rows;
  for (const Finding& limit : entry.limits) {
    if (has_usage(limit))
      rows += usage_row({}, label(limit), limit.used, limit.value, whose(limit),
                        [&](Count amount) { return figure(limit, amount); });
  }
  std::string settings;
  for (const SiteRule& rule : entry.rules) {
    if (rule.used) {
      rows += usage_row({}, rule.key, *rule.used, parse_count(rule.value).value_or(0),
                        "site rule" + scope_of(rule, "all users"),
                        [](Count amount) { return std::to_string(amount); });
    } else {
      settings += ' ' + setting_of(rule);
    }
  }
  rows += per_job_line(entry.limits);
  if (!settings.empty()) rows += wrapped("site rules:" + settings, 2) + '\n';
  for (const std::string& line : exception_lines(entry))
    rows += wrapped("site rules, " + line, 2) + '\n';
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

// Each route with its own rows. Routes with identical rows are printed once.
std::string table_by_route(const std::vector<RouteLimits>& entries) {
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
  std::string table = any_usage ? Columns().header() : "";
  for (const std::string* rows : order) {
    for (const std::string& heading : headings(by_rows[*rows]))
      table += paint(wrapped(heading, 0), Colour::Bold) + '\n';
    table += *rows;
  }
  return table;
}

// "gres/gpu=4 time=7-00:00:00 mem/node=480G (QOS general)", with the QOS whose usage counts there.
std::string short_line(const RouteLimits& entry) {
  Words words;
  Words owners;
  for (const Finding& limit : entry.limits) {
    if (limit.qos != nullptr && !has(owners, whose(limit))) owners.push_back(whose(limit));
    if (has_usage(limit)) continue;
    const bool is_plain =
        limit.resource == kTime || (limit.has_scope(Scope::Job) && !in_minutes(limit));
    words.push_back(fmt::format("{}={}",
                                is_plain                              ? std::string(limit.resource)
                                : limit.cause == Cause::MaxMemPerNode ? "mem/node"
                                                                      : label(limit),
                                figure(limit, limit.value)));
  }
  if (!owners.empty()) words.push_back(fmt::format("({})", listed(owners)));
  for (const SiteRule& rule : entry.rules) {
    if (!rule.used) words.push_back(setting_of(rule));
  }
  for (const std::string& line : exception_lines(entry)) words.push_back('[' + line + ']');
  return words.empty() ? "no limits" : fmt::format("{}", fmt::join(words, " "));
}

// Each limit with usage once, and then one line for each partition. This is far shorter where many
// partitions share a few QOS.
std::string table_by_owner(const std::vector<RouteLimits>& entries) {
  const Columns columns{24, 5};
  Words rows;
  std::map<std::string, std::vector<std::pair<Words, std::string>>> lines_by_heading;
  for (const RouteLimits& entry : entries) {
    const auto add = [&](std::string row) {
      if (!has(rows, row)) rows.push_back(std::move(row));
    };
    for (const Finding& limit : entry.limits) {
      const Association* const owner = limit.association;
      const std::string place =
          owner == nullptr || owner->user.empty()
              ? ""
              : printable(fmt::format(" in {}{}{}", owner->account,
                                      owner->partition.empty() ? "" : "/", owner->partition));
      const std::string account =
          limit.has_scope(Scope::Account) ? " in " + printable(entry.route.account) : "";
      if (has_usage(limit))
        add(usage_row(columns, label(limit), limit.used, limit.value,
                      whose(limit) + place + account,
                      [&](Count amount) { return figure(limit, amount); }));
    }
    for (const SiteRule& rule : entry.rules) {
      if (rule.used)
        add(usage_row(columns, rule.key, *rule.used, parse_count(rule.value).value_or(0),
                      printable(rule.source.substr(rule.source.rfind('/') + 1)) +
                          scope_of(rule, "all of " + printable(entry.route.account)),
                      [](Count amount) { return std::to_string(amount); }));
    }
    auto& lines = lines_by_heading[fmt::format(
        "{}{}", entry.route.account.empty() ? "" : ", in account " + printable(entry.route.account),
        qos_name(entry.route).empty() ? "" : " with QOS " + printable(qos_name(entry.route)))];
    const std::string line = short_line(entry);
    const auto same = std::ranges::find(lines, line, &std::pair<Words, std::string>::second);
    (same != lines.end() ? *same : lines.emplace_back(Words(), line))
        .first.push_back(printable(entry.route.partition->name));
  }
  std::string table =
      fmt::format("{}{}", rows.empty() ? "" : columns.header(), fmt::join(rows, ""));
  for (const auto& [heading, lines] : lines_by_heading) {
    table += paint(wrapped("per job" + heading, 0), Colour::Bold) + '\n';
    for (const auto& [partitions, line] : lines)
      table += wrapped(fmt::format("{}: {}", fmt::join(partitions, ", "), line), 2) + '\n';
  }
  return table;
}

}  // namespace

std::string_view qos_name(const Route& route) {
  return route.job_qos != nullptr ? route.job_qos->name : "";
}

void print_limits_table(const std::vector<RouteLimits>& entries) {
  const auto lines_in = [](const std::string& table) {
    return static_cast<std::size_t>(std::ranges::count(table, '\n'));
  };
  const std::string by_route = table_by_route(entries);
  const std::string by_owner =
      lines_in(by_route) > kScreenLines ? table_by_owner(entries) : by_route;
  fmt::print("{}", lines_in(by_owner) < lines_in(by_route) ? by_owner : by_route);
}

}  // namespace sgate::cli
