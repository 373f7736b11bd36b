// The options that advice can add to a command line, with the request that sbatch would then send.
//
// Mirrors how sbatch derives one field from another: slurm_opt_create_job_desc() of
// common/slurm_opt.c, and _opt_verify() of sbatch/opt.c.
#pragma once

#include <functional>
#include <vector>

#include "core/verdict/judge.hpp"

namespace sgate {

// A changed request, and the options that make the change.
struct Candidate {
  Request request;
  Options options{};
};

// One figure of the request that the user can lower, such as --ntasks.
struct AdjustableOption {
  Count current = 0, lowest = 1;
  std::function<void(Candidate&, Count)> apply;
};

// With these options sbatch derives some counts from others, in ways that advice does not follow.
bool has_coupled_counts(const Request& request);

// The count of the job's one GRES, in the option with which the user gave it.
std::optional<AdjustableOption> gres_option(const Request& request);
std::optional<AdjustableOption> time_option(const Request& request, const Judgement& judgement);
// Changes the node count, and keeps the task count unless --ntasks-per-node ties the two.
std::optional<AdjustableOption> nodes_option(const Request& request);
std::vector<AdjustableOption> size_options(const Request& request, const Judgement& judgement,
                                           const Cluster& cluster);

// The same work asked for in another way, such as two tasks on each core.
std::vector<Candidate> equivalent_requests(const Request& request, const Judgement& judgement);
// For a job that is within the limits but may find no nodes: the job with one cause of that doubt
// taken away, such as its binding to its GPUs.
std::vector<Candidate> with_plainer_placement(const Candidate& base, const RouteResult& route,
                                              const Cluster& cluster);
// The request without one of its further demands, such as --exclusive.
std::vector<Candidate> with_options_eased(const Request& request);
// The request without one of the options that rule out nodes, such as --constraint. A --nodelist
// cannot be taken back: under topology/tree, Slurm finds no nodes for an empty one.
std::vector<Candidate> with_any_nodes(const Request& request);
// The request raised to a minimum that it misses, such as the partition's MinNodes, or with the
// options that a site rule demands.
std::vector<Candidate> raised_to_minimum(const Request& request, const Judgement& judgement);

}  // namespace sgate
