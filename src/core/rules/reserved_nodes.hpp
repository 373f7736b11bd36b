// A rewrite can leave a job only nodes or cores that are reserved for a long time. The job would
// then wait in silence, so the rule refuses it instead.
#pragma once

#include "core/rules/size_caps.hpp"

namespace sgate {

// Whether the request fits beside the standing reservations, and its rewrite does not.
bool needs_reserved_nodes(const Request& request, const Request& rewritten,
                          const Resolution& resolution, UserView& view);

// In a reservation of cores a node holds less than its hardware says, so the request's nodes may be
// too few for it.
bool may_lack_reserved_cores(const Request& request, const Resolution& resolution, UserView& view);

// As fit_to_caps(), but the caps do not hold if they do so only on reserved nodes.
CapFit fit_beside_reservations(Request& request, const Resolution& resolution, UserView& view,
                               const SizeCaps& caps);

}  // namespace sgate
