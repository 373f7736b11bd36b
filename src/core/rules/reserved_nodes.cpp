#include "core/rules/reserved_nodes.hpp"

#include "core/verdict/node_test.hpp"
#include "core/verdict/standing_reservations.hpp"

namespace sgate {

bool needs_reserved_nodes(const Request& request, const Request& rewritten,
                          const Resolution& resolution, UserView& view) {
  if (rewritten == request) return false;
  bool needs_them = false;
  view.steps.attempt(Work::Rules, [&] {
    const StandingReservations reservations(view);
    const auto has_room = [&](const Request& one) {
      return std::ranges::any_of(requests_for_rules(one, resolution, view.cluster()),
                                 [&](const PartitionRequest& job) {
                                   return reservations.leave_room_for(job, resolution);
                                 });
    };
    needs_them = !reservations.empty() && !has_room(rewritten) && has_room(request);
  });
  return needs_them;
}

bool may_lack_reserved_cores(const Request& request, const Resolution& resolution, UserView& view) {
  if (!view.reserves_cores(request.reservation)) return false;
  bool fits = false;
  view.steps.attempt(Work::Rules, [&] {
    fits = std::ranges::any_of(requests_for_rules(request, resolution, view.cluster()),
                               [&](const PartitionRequest& job) {
                                 return nodes_for_reserved_cores(job, resolution, view).has_value();
                               });
  });
  return !fits;
}

CapFit fit_beside_reservations(Request& request, const Resolution& resolution, UserView& view,
                               const SizeCaps& caps) {
  Request bounded = request;
  const CapFit fit = fit_to_caps(bounded, resolution, view.cluster(), caps);
  if (needs_reserved_nodes(request, bounded, resolution, view)) {
    // The figures of the refusal are those of the other nodes.
    Request elsewhere = request;
    CapFit beside = fit_to_caps(elsewhere, StandingReservations(view).excluded_from(resolution),
                                view.cluster(), caps);
    beside.but_for_reservations = true;
    if (!beside.holds && !beside.requested) return beside;
  }
  request = std::move(bounded);
  return fit;
}

}  // namespace sgate
