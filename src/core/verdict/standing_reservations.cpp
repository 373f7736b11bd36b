#include "core/verdict/standing_reservations.hpp"

#include "core/verdict/node_test.hpp"
#include "core/verdict/topology_causes.hpp"

namespace sgate {

StandingReservations::StandingReservations(UserView& view) : view_(view) {
  for (const ReservedNodes& reservation : view.standing_reservations()) {
    const auto& nodes = reservation.nodes;
    all_nodes_.insert(all_nodes_.end(), nodes.begin(), nodes.end());
    if (reservation.is_magnetic) magnetic_.push_back(reservation);
    if (reservation.of_cores) {
      cores_of_a_node_ =
          add(cores_of_a_node_, view.reserved_cores_of_a_node(reservation.name).most);
    } else {
      whole_nodes_.insert(whole_nodes_.end(), nodes.begin(), nodes.end());
    }
  }
}

bool StandingReservations::leave_room_for(PartitionRequest job,
                                          const Resolution& resolution) const {
  const Request& request = job.request;
  if (empty() || !request.reservation.empty()) return true;
  const auto fits_beside = [&](std::vector<std::size_t> nodes) {
    resolution.steps->spend(nodes.size() / 64);
    std::erase_if(nodes, [&](std::size_t node) { return !job.partition.members[node]; });
    return fits_without(nodes, job, resolution) &&
           !find_cause_in_topology(job, with_excluded(nodes, resolution));
  };
  // A job that is drawn into a magnetic reservation of cores gets none but those.
  const auto is_drawn_into = [&](const ReservedNodes& reservation) {
    PartitionRequest inside = job;
    if (reservation.of_cores)
      inside.most_cores_of_a_node = view_.reserved_cores_of_a_node(reservation.name).most;
    return !view_.is_kept_out_of(reservation.name, resolution.account) &&
           !(reservation.of_cores && (job.size.whole_nodes || request.exclusive_to_owner)) &&
           fits_without({}, inside, confined_to(reservation.nodes, job.partition, resolution));
  };
  if (fits_beside(all_nodes_) || std::ranges::any_of(magnetic_, is_drawn_into)) return true;
  job.cores_of_others = cores_of_a_node_;
  return cores_of_a_node_ > 0 && !job.size.whole_nodes && !request.exclusive_to_owner &&
         fits_beside(whole_nodes_);
}

Resolution StandingReservations::excluded_from(const Resolution& resolution) const {
  return with_excluded(all_nodes_, resolution);
}

}  // namespace sgate
