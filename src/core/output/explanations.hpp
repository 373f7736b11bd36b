// Lines that go with the findings: how a figure arose, and where else the user may submit.
#pragma once

#include <string>

#include "core/verdict/judge.hpp"

namespace sgate {

std::vector<std::string> explain_figures(const Request& request, const Judgement& judgement,
                                         UserView& view);
// For a refusal without a fix: a line if no job at all is small enough for its limit.
std::vector<std::string> explain_lack_of_fixes(const Request& request, const Judgement& judgement,
                                               UserView& view);
std::vector<std::string> list_alternatives(const Judgement& judgement, UserView& view);

}  // namespace sgate
