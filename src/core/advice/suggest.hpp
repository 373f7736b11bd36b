// The search for changes to a refused request that make it start: the `try:` lines.
#pragma once

#include "core/advice/option_changes.hpp"

namespace sgate {

// Judges a changed request as the gate would, asking Question::SureToStart.
using Trial = std::function<Judgement(const Request&)>;

// Returns up to three fixes, the smallest change first. Each has passed `trial`, which is called
// about 200 times at most.
std::vector<Options> suggest_fixes(const Request& request, const Judgement& judgement,
                                   UserView& view, const Trial& trial);

}  // namespace sgate
