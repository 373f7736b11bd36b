// Nodes and cores that are reserved for a long time. A verdict counts them, since a reservation can
// be deleted, but a fix or a rewrite that needs them would not start.
#pragma once

#include "core/allocation/partition_request.hpp"

namespace sgate {

class StandingReservations {
 public:
  explicit StandingReservations(UserView& view);

  [[nodiscard]] bool empty() const { return all_nodes_.empty(); }
  [[nodiscard]] bool leave_room_for(PartitionRequest job, const Resolution& resolution) const;
  // The resolution with their nodes excluded, also those of which they hold only some cores.
  [[nodiscard]] Resolution excluded_from(const Resolution& resolution) const;

 private:
  UserView& view_;
  std::vector<std::size_t> whole_nodes_, all_nodes_;
  std::vector<ReservedNodes> magnetic_;
  Count cores_of_a_node_ = 0;  // the most that reservations of cores may hold of one node
};

}  // namespace sgate
