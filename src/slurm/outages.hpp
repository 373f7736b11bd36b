// Reads from Slurm's records which nodes take no jobs. The controller's and the public ones agree
// in these fields.
#pragma once

#include "core/model/outage.hpp"
#include "slurm/api.hpp"

namespace sgate::slurm {

// A floating reservation has no fixed start, and a magnetic one may take the job in.
constexpr std::uint64_t kUnforeseeableReservation = RESERVE_FLAG_TIME_FLOAT | RESERVE_FLAG_MAGNETIC;

// See ReservedNodes::period. A WEEKDAY reservation skips the weekend, and a WEEKEND one the week.
constexpr std::time_t longest_period(std::uint64_t flags) {
  constexpr std::time_t kHour = 3600;
  constexpr std::time_t kDay = 24 * kHour;
  if ((flags & RESERVE_FLAG_HOURLY) != 0) return kHour;
  if ((flags & RESERVE_FLAG_DAILY) != 0) return kDay;
  if ((flags & RESERVE_FLAG_WEEKDAY) != 0) return 3 * kDay;
  if ((flags & RESERVE_FLAG_WEEKEND) != 0) return 6 * kDay;
  return (flags & RESERVE_FLAG_WEEKLY) != 0 ? 7 * kDay : 0;
}

template <class Node>
std::optional<UnavailableNode> as_unavailable(std::size_t index, const Node& node) {
  const std::uint32_t flags = node.node_state;
  const bool is_silent = (flags & NODE_STATE_NO_RESPOND) != 0 &&
                         (flags & (NODE_STATE_POWERING_UP | NODE_STATE_POWERED_DOWN)) == 0;
  const std::string_view state = (flags & NODE_STATE_BASE) == NODE_STATE_DOWN          ? "down"
                                 : (flags & (NODE_STATE_DRAIN | NODE_STATE_FAIL)) != 0 ? "drained"
                                 : (flags & NODE_STATE_BASE) == NODE_STATE_FUTURE
                                     ? "not yet in service"
                                 : is_silent ? "not responding"
                                             : "";
  if (node.name == nullptr) return std::nullopt;
  if (!state.empty()) return UnavailableNode{index, state, as_text(node.reason), node.reason_time};
  if ((flags & NODE_STATE_POWERING_DOWN) == 0) return std::nullopt;
  return UnavailableNode{index, "powering down", {}, 0, true};
}

}  // namespace sgate::slurm
