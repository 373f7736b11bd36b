// The other causes that lie in the nodes of one partition, such as switches, reserved cores, and
// the cores that GPUs are bound to. They serve only to explain; see other_causes.hpp.
#pragma once

#include "core/verdict/other_causes.hpp"

namespace sgate {

// Slurm tells letter case apart here: gpu:h800 is not gpu:H800.
bool has_gres(const NodeKind& kind, const GresRequest& wanted);

std::optional<OtherCause> find_cause_in_nodes(const Request& request, const Resolution& resolution,
                                              const Partition& partition, UserView& view);

}  // namespace sgate
