#include "core/output/delay_text.hpp"

#include <fmt/chrono.h>

#include <map>

#include "core/output/finding_text.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kNodeReasonsToName = 3;
constexpr std::size_t kLongestNodeList = 4096;

// The time limit that ends within so many seconds. Above two hours it is a round figure.
std::optional<Fix> shorter_time(const Delay& delay, const Request& request, std::time_t seconds) {
  Count minutes =
      subtract(static_cast<Count>(std::max<std::time_t>(seconds, 0)) / 60, kMinutesToResubmit);
  if (minutes > 120) minutes -= minutes % 60;
  if (minutes == 0) return std::nullopt;
  return Fix{options_for_time(request, minutes),
             fmt::format("cuts the time limit from {} to {}, which ends in time",
                         format_minutes(delay.minutes), format_minutes(minutes))};
}

std::vector<std::string> unavailable_lines(const Delay& delay, UserView& view) {
  if (!view.visibility().nodes) return {"it needs nodes that are down or drained"};
  std::map<std::pair<std::string_view, std::string_view>,
           std::pair<std::vector<std::size_t>, std::time_t>>
      alike;
  for (const UnavailableNode& node : delay.unavailable) {
    auto& [nodes, since] = alike[{node.state, node.reason}];
    nodes.push_back(node.index);
    since = std::max(since, node.since);
  }
  const bool passes = std::ranges::all_of(delay.unavailable, &UnavailableNode::returns_by_itself);
  std::vector<std::string> lines{fmt::format(
      "it needs {} of partition {} that {} no jobs now{}",
      delay.nodes.size() == 1 ? "a node" : "nodes", printable(delay.partition),
      delay.nodes.size() == 1 ? "takes" : "take", passes ? "" : "; only an admin can end that")};
  for (const auto& [cause, entry] : alike) {
    if (lines.size() > kNodeReasonsToName) {
      lines.emplace_back("sinfo -R lists the others");
      break;
    }
    lines.push_back(fmt::format("{} {} {}{}{}", printable(view.hostlist(entry.first)),
                                entry.first.size() == 1 ? "is" : "are", cause.first,
                                entry.second != 0 ? " since " + format_date(entry.second) : "",
                                cause.second.empty() ? "" : ": " + printable(cause.second)));
  }
  return lines;
}

DelayText reservation_text(const Delay& delay, const Request& request, UserView& view,
                           std::time_t start, std::time_t now) {
  if (!view.visibility().reservations)
    return {"reservation", {"it waits for nodes of a reservation, which PrivateData hides"}};
  const ReservedNodes& reservation = delay.reservation;
  const std::string name = printable(reservation.name);
  const std::time_t gap = reservation.period - (reservation.end - reservation.start);
  const auto minutes_between = static_cast<Count>(std::max<std::time_t>(gap, 0) / 60);
  if (reservation.period > 0 && delay.minutes > minutes_between) {
    return {"reservation",
            {fmt::format("with a time limit of {} it cannot run between two occurrences of "
                         "reservation {}, which leave at most {}",
                         format_minutes(delay.minutes), name, format_minutes(minutes_between)),
             "it will not start while that reservation repeats"},
            std::nullopt,
            shorter_time(delay, request, gap)};
  }
  const std::string cause =
      reservation.start <= start
          ? fmt::format("it needs nodes that are in reservation {}", name)
          : fmt::format(
                "with a time limit of {} it cannot end before reservation {} takes its nodes, at "
                "{}",
                format_minutes(delay.minutes), name, format_date(reservation.start));
  return {"reservation",
          {cause, "the reservation ends at " + format_coming(reservation.end, now)},
          reservation.end,
          shorter_time(delay, request, delay.deadline - start)};
}

DelayText larger_nodes_text(const Delay& delay, const Request& request, UserView& view) {
  const std::string_view taker = request.exclusive                            ? "--exclusive"
                                 : request.memory && request.memory->is_all() ? "--mem=0"
                                                                              : "this partition";
  if (!view.visibility().nodes || !view.visibility().shows(delay.limit))
    return {"larger_nodes",
            {fmt::format("{} counts all of a node, which breaks a limit on some nodes", taker)}};
  DelayText text{"larger_nodes",
                 {fmt::format("{} counts all of the node that Slurm picks, and Slurm may keep "
                              "picking one that is too large",
                              taker),
                  "there " + sentence(delay.limit, view)}};
  if (const std::string nodes = view.hostlist(delay.nodes); nodes.size() <= kLongestNodeList)
    text.fix = {{"--exclude=" + nodes}, "keeps it off those nodes"};
  return text;
}

}  // namespace

std::string format_date(std::time_t time) { return fmt::format("{:%FT%T}", fmt::localtime(time)); }

std::string format_coming(std::time_t time, std::time_t now) {
  return fmt::format(
      "{} (in {})", format_date(time),
      format_minutes(divide_up(static_cast<Count>(std::max<std::time_t>(time - now, 0)), 60)));
}

DelayText describe_delay(const Delay& delay, const Request& request, UserView& view,
                         std::time_t now) {
  const std::time_t start = std::max(now, request.begin);
  switch (delay.kind) {
    case Delay::Kind::PartitionDown:
      return {"partition_down",
              {fmt::format("partition {} is down: it starts no jobs until an admin sets it up",
                           printable(delay.partition))}};
    case Delay::Kind::UnavailableNodes:
      return {"unavailable_nodes", unavailable_lines(delay, view)};
    case Delay::Kind::Reservation:
      return reservation_text(delay, request, view, start, now);
    case Delay::Kind::LargerNodes:
      return larger_nodes_text(delay, request, view);
    case Delay::Kind::Deadline:
      return {
          "deadline",
          {fmt::format(
              "with a time limit of {} it cannot end by its deadline, {}, so Slurm will cancel it",
              format_minutes(delay.minutes), format_date(delay.deadline))},
          std::nullopt,
          shorter_time(delay, request, delay.deadline - start)};
  }
  return {};
}

}  // namespace sgate
