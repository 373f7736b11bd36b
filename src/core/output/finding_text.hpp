// Findings as sentences.
#pragma once

#include <string>

#include "core/model/user_view.hpp"

namespace sgate {

// Whose limit it is, as far as PrivateData allows: "QOS cpu_general (partition general)".
std::string owner_of(const Finding& finding, UserView& view);

// "it needs 1200 CPUs, and QOS cpu_general (partition general) allows 1024 per job (MaxTRESPerJob)"
std::string sentence(const Finding& finding, UserView& view);

// The same in two short lines, for a message. Only a limit with figures has a `source`.
struct Headline {
  std::string claim;     // "it needs 1200 CPUs, and the limit is 1024"
  std::string source{};  // "the limit is MaxTRESPerJob of QOS cpu_general (partition general)"
};
Headline headline(const Finding& finding, UserView& view);

// An amount of what the finding measures, with its noun: "600000 CPU-minutes".
std::string quantity_of(const Finding& finding, Count amount, Count beside = 0);

}  // namespace sgate
