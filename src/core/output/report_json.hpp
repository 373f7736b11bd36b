// Findings and reports as JSON. Memory is in MiB and time in minutes.
#pragma once

#include <nlohmann/json.hpp>

#include "core/output/report.hpp"

namespace sgate {

using Json = nlohmann::ordered_json;

// A figure that the finding lacks, or that PrivateData hides, is null.
Json to_json(const Finding& finding, Site& site);

// Bytes that are not UTF-8 are replaced.
std::string dump(const Json& json, int indent = -1);

}  // namespace sgate
