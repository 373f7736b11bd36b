// The part of LiveView that tells which nodes are down or reserved.
#include "job_submit/live_view.hpp"
#include "job_submit/slurmctld_api.hpp"
#include "slurm/outages.hpp"

namespace sgate::controller {
namespace {

using slurm::as_text;

// nodes_in() looks at every node between a reservation's first and last.
Count steps_to_read(const std::vector<std::size_t>& nodes) {
  return 2 + nodes.size() / 16 + (nodes.empty() ? 0 : (nodes.back() - nodes.front()) / 64);
}

}  // namespace

std::vector<UnavailableNode> LiveView::unavailable_nodes() {
  steps.spend(static_cast<Count>(node_record_count) / 16);
  std::vector<UnavailableNode> nodes;
  for (int index = 0; index < node_record_count; ++index) {
    const node_record_t* const node = node_record_table_ptr[index];
    if (node == nullptr || node->name == nullptr) continue;
    const auto place = static_cast<std::size_t>(index);
    if (const auto found = slurm::as_unavailable(place, *node)) {
      nodes.push_back(*found);
    } else if (!bit_test(avail_node_bitmap, index)) {
      // Slurm also leaves out a node that is about to power down, and after a reconfigure one that
      // boots. Only the controller's bitmap tells.
      const bool boots = (node->node_state & NODE_STATE_POWERING_UP) != 0;
      const bool stops = (node->node_state & NODE_STATE_POWER_DOWN) != 0;
      const char* const state = boots ? "powering up" : stops ? "powering down" : "not available";
      nodes.push_back({place, state, {}, 0, boots || stops});
    }
  }
  return nodes;
}

std::vector<ReservedNodes> LiveView::reservations_until(std::time_t time) {
  std::vector<ReservedNodes> found;
  for (const slurmctld_resv_t* one : slurm::items_of<slurmctld_resv_t>(resv_list)) {
    if (one->start_time >= time || one->core_bitmap != nullptr ||
        (one->flags & slurm::kUnforeseeableReservation) != 0)
      continue;
    found.push_back(
        {as_text(one->name), one->start_time, one->end_time, nodes_in(one->node_bitmap)});
    found.back().period = slurm::longest_period(one->flags);
    steps.spend(steps_to_read(found.back().nodes));
  }
  return found;
}

std::vector<ReservedNodes> LiveView::standing_reservations() {
  const std::time_t now = std::time(nullptr);
  std::vector<ReservedNodes> found;
  for (const slurmctld_resv_t* one : slurm::items_of<slurmctld_resv_t>(resv_list)) {
    steps.spend(1);
    if (one->start_time > now || one->end_time < now + kStandingSeconds ||
        (one->flags & RESERVE_FLAG_TIME_FLOAT) != 0)
      continue;
    // A job that is drawn into one of these may use other nodes beside it.
    const bool is_magnetic = (one->flags & RESERVE_FLAG_MAGNETIC) != 0;
    if (is_magnetic && (one->flags & RESERVE_FLAG_FLEX) != 0) continue;
    found.push_back({as_text(one->name), one->start_time, one->end_time, nodes_in(one->node_bitmap),
                     one->core_bitmap != nullptr});
    found.back().is_magnetic = is_magnetic;
    steps.spend(steps_to_read(found.back().nodes));
  }
  return found;
}

}  // namespace sgate::controller
