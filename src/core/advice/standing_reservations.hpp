// Nodes and cores that are reserved for a long time. A verdict counts them, since a reservation can
// be deleted, but a fix that needs them would not start.
#pragma once

#include "core/verdict/judge.hpp"

namespace sgate {

class StandingReservations {
 public:
  explicit StandingReservations(UserView& view);

  // For a job that has passed, and so has a route.
  bool leave_room_for(const Request& request, const Judgement& judgement);

 private:
  UserView& view_;
  std::vector<std::size_t> whole_nodes_, all_nodes_;
  Count cores_of_a_node_ = 0;  // the most that reservations of cores may hold of one node
};

}  // namespace sgate
