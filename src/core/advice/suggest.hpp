// The search for changes to a refused request that make it start: the `try:` lines.
#pragma once

#include "core/advice/option_changes.hpp"
#include "core/model/fix.hpp"

namespace sgate {

// Judges a changed request as the gate would, asking Question::SureToStart.
using Trial = std::function<Judgement(const Request&)>;

// Returns up to three fixes: the same work asked for in another way, the same work elsewhere, and
// less work, in that order. Each has passed `trial`, which is called about 800 times at most. Where
// no fix is sure to start, the result may hold one that is not.
std::vector<Fix> suggest_fixes(const Request& request, const Judgement& judgement, UserView& view,
                               const Trial& trial);

}  // namespace sgate
