// The Layout rule: requests that Slurm can only place on one socket, or evenly on several.
#pragma once

#include <functional>

#include "core/policy/policy.hpp"
#include "core/limits/resolve.hpp"

namespace sgate {

// The request itself if it is safe already. Otherwise the safe rewrite that idles least among those
// that `acceptable` takes; empty if there is none.
std::optional<Request> lay_out(const Request& request, const Resolution& resolution,
                               const Cluster& cluster, Layout layout,
                               const std::function<bool(const Request&)>& acceptable);

}  // namespace sgate
