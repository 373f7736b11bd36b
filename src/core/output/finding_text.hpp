// Findings as sentences.
#pragma once

#include <string>

#include "core/verdict/judge.hpp"

namespace sgate {

// "QOS cpu_general (partition general)"; says no more than PrivateData allows.
std::string owner_of(const Finding& finding, Site& site);

// "it needs 1200 CPUs, and QOS cpu_general (partition general) allows 1024 per job (MaxTRESPerJob)"
std::string sentence(const Finding& finding, Site& site);

// An amount of what the finding measures, with its noun: "600000 CPU-minutes".
std::string quantity_of(const Finding& finding, Count amount, Count beside = 0);

}  // namespace sgate
