// Reads the gate's answer to a probe: an sbatch call with kProbeOption, which the gate refuses with
// its verdict as JSON.
#pragma once

#include "cli/sbatch/process.hpp"
#include "core/util/json.hpp"

namespace sgate::cli {

// A probe that is about no job, such as kStatsQuery.
Output probe_for(std::string_view query);

// Returns one answer for each job component that the gate saw.
std::vector<Json> answers_in(const Output& output);

// Throws the Failure that explains a probe without an answer.
[[noreturn]] void fail_without_answer(const Output& output);

}  // namespace sgate::cli
