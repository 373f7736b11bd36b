// Reading the gate's answer to a probe.
#pragma once

#include "cli/sbatch/process.hpp"
#include "core/util/json.hpp"

namespace sgate::cli {

// One for each component that the gate saw.
std::vector<Json> answers_in(const Output& output);

// Throws the Failure that explains a probe without an answer.
[[noreturn]] void explain_silence(const Output& output);

}  // namespace sgate::cli
