// What the sgate command and the gate say to each other through sbatch.
//
// A released `sgate submit` decides whether to wait by matching these strings, so none may change.
#pragma once

#include <string_view>

namespace sgate {

// A probe is an sbatch call that starts with this option. The gate answers it with a
// verdict and never lets it become a job. The command line carries the option, since that reaches
// the gate even without the SPANK plugin and with --export=NONE.
constexpr std::string_view kProbeOption = "--error=/sgate/probe";
// After kProbeOption, this and a uid ask for the rules in force for that user.
constexpr std::string_view kRulesQuery = "/rules/";
// The gate answers with one line of JSON after this.
constexpr std::string_view kProbeAnswer = "sgate-answer: ";

// How a refusal's first sentence begins, after "sgate: ".
constexpr std::string_view kNeverLead = "this job can never start: ";
constexpr std::string_view kRetryLead = "no room now, try again later: ";

constexpr std::string_view kDuplicateLead = "already submitted as job ";
constexpr std::string_view kInFlightLead = "a submission with the same key is under way";
// Precedes the seconds to wait, in a refusal by SubmitRate.
constexpr std::string_view kWaitHint = "; try again in ";

constexpr std::string_view kVariablePrefix = "SLURM_SGATE_";  // the start of the next two

// `sgate submit` names each submission in this variable, which the gate takes out of the job.
constexpr std::string_view kAttemptVariable = "SLURM_SGATE_ATTEMPT";

// Carries the rules for a batch job's nodes, in the words of plugstack.conf.
constexpr std::string_view kStepRulesVariable = "SLURM_SGATE_RULES";

// Ties a job to its entry in InFlightJobs. It lies in the SPANK environment, which no task sees.
constexpr std::string_view kUsageTagVariable = "SGATE_CLAIM";

constexpr int kJsonSchema = 1;

}  // namespace sgate
