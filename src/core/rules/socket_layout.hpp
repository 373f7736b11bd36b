// The Layout rule. It rewrites a request so that Slurm can place the job only on one socket of each
// node, or with an equal share of several. Such a request is called safe here.
//
// Mirrors _allocate_sc() of plugins/select/cons_tres/job_test.c, and _cyclic_sync_core_bitmap() and
// _block_sync_core_bitmap() of its dist_tasks.c. In 22.05 these are in plugins/select/cons_common.
//
// Three facts about them carry the rule. Slurm passes over a socket that has fewer free cores than
// --cores-per-socket. It takes no more of a socket than --ntasks-per-socket needs. And with that
// option, or a block distribution, it leaves out every socket that it can do without.
#pragma once

#include <functional>

#include "core/limits/resolve.hpp"
#include "core/policy/policy.hpp"

namespace sgate {

// Returns the request itself if it is safe already. Otherwise returns the safe rewrite that leaves
// fewest cores idle, among those that `acceptable` takes, or nothing if there is none.
std::optional<Request> even_layout(const Request& request, const Resolution& resolution,
                                   const Cluster& cluster, Layout layout,
                                   const std::function<bool(const Request&)>& acceptable);

// Whether the request is sure to get the layout as it stands.
bool has_layout(const Request& request, const Resolution& resolution, const Cluster& cluster,
                Layout layout);

}  // namespace sgate
