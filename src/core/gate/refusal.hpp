// What a verdict against a job comes to in each Mode: who refuses it, and who is told.
#pragma once

#include "core/gate/gate.hpp"
#include "core/output/report.hpp"

namespace sgate {

// `subject` follows the first words of the log line.
Answer refusal_in(Mode mode, Report report, std::string_view subject, const GateContext& context);

}  // namespace sgate
