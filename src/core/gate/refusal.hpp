// What each mode makes of a verdict against a job.
#pragma once

#include "core/gate/gate.hpp"
#include "core/output/report.hpp"

namespace sgate {

// `subject` is what the log says after "refused", such as " update job=12". `by_rules_alone` says
// that Slurm's limits would let the job in.
Answer refusal_in(Mode mode, bool by_rules_alone, Report report, std::string_view subject,
                  const GateContext& context);

// For JudgeOptions::trusts_model. On a release that sgate was not tested on, the admin must have
// chosen a mode.
bool trusts_model(const RulesInForce& rules, const Cluster& cluster);
// Logs and marks the prediction of a model that is not trusted, as Mode=log would.
Answer prediction_in(Report report, std::string_view subject, const GateContext& context);

}  // namespace sgate
