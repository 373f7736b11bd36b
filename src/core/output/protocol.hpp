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
// After kProbeOption, this and UID/GID ask for the verdict on the job as that user's.
constexpr std::string_view kAsUserQuery = "/as/";
// After kProbeOption, this asks for no verdict on a job that may be heterogeneous, since `sgate
// check` then asks about all its components at once.
constexpr std::string_view kSingleJobQuery = "/single";
// After kProbeOption, this asks for the gate's counters.
constexpr std::string_view kStatsQuery = "/stats";
// The gate answers with one line of JSON after this.
constexpr std::string_view kProbeAnswer = "sgate-answer: ";

// How a refusal's first sentence begins, after "sgate: ".
constexpr std::string_view kNeverLead = "this job can never start: ";
constexpr std::string_view kRetryLead = "no room now, try again later: ";

// Stands in their place under Mode=warn, for a job that only the site's rules would refuse.
constexpr std::string_view kTrialLead = "a site rule on trial would refuse this job: ";

constexpr std::string_view kDuplicateLead = "already submitted as job ";
constexpr std::string_view kInFlightLead = "a submission with the same key is under way";
// Precedes the seconds to wait, in a refusal by SubmitRate.
constexpr std::string_view kWaitHint = "; try again in ";

constexpr std::string_view kVariablePrefix =
    "SLURM_SGATE_";  // the start of the variables in a job's environment

// `sgate submit` names each submission in this variable, which the gate takes out of the job.
constexpr std::string_view kAttemptVariable = "SLURM_SGATE_ATTEMPT";

// The SPANK plugin copies it to this name in the SPANK environment, which --export-file leaves
// alone.
constexpr std::string_view kSpankAttemptVariable = "SGATE_ATTEMPT";
// For a slice of `sgate submit --split`: COUNT,MIN,MAX,STEP of the whole array.
constexpr std::string_view kWholeArrayVariable = "SLURM_SGATE_ARRAY";
// Carries the rules for a batch job's nodes, in the words of plugstack.conf.
constexpr std::string_view kStepRulesVariable = "SLURM_SGATE_RULES";

// Ties a job to its entry in InFlightJobs. It lies in the SPANK environment, which no task sees.
constexpr std::string_view kUsageTagVariable = "SGATE_CLAIM";

// These lie there too. The first says that the gate, not the user, set the job's max_nodes. The
// second holds the NODES,CORES,GPUS that a job of Mode=warn or log would count under Mode=enforce.
constexpr std::string_view kOwnMaxNodesVariable = "SGATE_MAX_NODES";
constexpr std::string_view kTrialSizeVariable = "SGATE_TRIAL_SIZE";

// Also there: the bits of the Required options that the user left out, for a later update.
constexpr std::string_view kOmittedVariable = "SGATE_OMITTED";

// Also there if the gate has excluded nodes: the user's own --exclude, which may be empty.
constexpr std::string_view kOwnExclusionsVariable = "SGATE_OWN_EXCLUDE";

// And this says that the job named a reservation, which Slurm forgets when that has ended.
constexpr std::string_view kReservedVariable = "SGATE_RESERVED";

constexpr int kJsonSchema = 1;

}  // namespace sgate
