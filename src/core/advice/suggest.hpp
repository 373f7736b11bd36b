// Changes to a refused request that make it start.
#pragma once

#include "core/advice/option_changes.hpp"

namespace sgate {

// Judges a changed request as the gate would, at Depth::Certainty.
using Trial = std::function<Judgement(const Request&)>;

// Up to three, least change first. Each has passed `trial`, which is called a bounded number of
// times.
std::vector<Options> advise(const Request& request, const Judgement& judgement, Site& site,
                            const Trial& trial);

}  // namespace sgate
