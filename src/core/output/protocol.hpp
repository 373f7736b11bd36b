// What the sgate command and the gate say to each other through sbatch.
#pragma once

#include <string_view>

namespace sgate {

// A probe is an sbatch call that starts with this option. Its value does nothing to a job that is
// never created, and the command line reaches the gate even where SPANK and the environment do not.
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

constexpr std::string_view kVariablePrefix = "SLURM_SGATE_";  // of the next two

// `sgate submit` names each submission in this variable, which the gate takes out of the job.
constexpr std::string_view kAttemptVariable = "SLURM_SGATE_ATTEMPT";

// Carries the rules for a batch job's nodes, in the words of plugstack.conf.
constexpr std::string_view kNodeRulesVariable = "SLURM_SGATE_RULES";

constexpr int kJsonSchema = 1;

}  // namespace sgate
