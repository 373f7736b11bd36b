// Lines that go with the findings: how a figure arose, and what the user's choices are.
#pragma once

#include <string>

#include "core/verdict/judge.hpp"

namespace sgate {

std::vector<std::string> how_figures_arose(const Request& request, const Judgement& judgement,
                                           Site& site);
std::vector<std::string> choices_left(const Judgement& judgement, Site& site);

}  // namespace sgate
