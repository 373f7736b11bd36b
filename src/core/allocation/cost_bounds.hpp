// The least and the most that a job's CPUs cost on a set of nodes, however Slurm divides them. The
// cost is counted in CPUs, in cores, or in the CPUs that get memory; see node_fit.hpp.
#pragma once

#include <algorithm>
#include <vector>

#include "core/allocation/node_fit.hpp"

namespace sgate {

// Whether a bound assumes that Slurm picks the largest nodes of a set, or the smallest.
enum class Pick { Largest, Smallest };

// An upper bound falls back to whole nodes where the model does not cover the request.
enum class Precision { Modelled, WholeNodes };

using Fits = std::vector<NodeFit>;
using Cost = Count (*)(const PartitionRequest&, const NodeFit&, Count);

Count total(const Fits& fits, Count NodeFit::*field);

// The sum of `value` over the required nodes, and the largest or smallest others that make up
// `nodes`.
template <class Value>
Count sum_over(const Fits& fits, Count nodes, Pick pick, Value value) {
  if (fits.size() == 1) return multiply(nodes, value(fits[0]));
  std::vector<std::pair<Count, Count>> spare;  // value, nodes
  Count sum = 0;
  for (const NodeFit& fit : fits) {
    spare.emplace_back(value(fit), fit.available - fit.required);
    sum = add(sum, multiply(fit.required, spare.back().first));
    nodes = subtract(nodes, fit.required);
  }
  std::ranges::sort(spare);
  if (pick == Pick::Largest) std::ranges::reverse(spare);
  for (const auto& [each, count] : spare) {
    sum = add(sum, multiply(std::min(nodes, count), each));
    nodes = subtract(nodes, count);
  }
  return sum;
}

// The job has `nodes` nodes, and may spread over up to `reach`.
Count least_cost(const PartitionRequest& job, const Fits& fits, Count nodes, Count reach,
                 Count cpus, Cost cost);
Count most_cost(const PartitionRequest& job, const Fits& fits, Count nodes, Count cpus, Cost cost,
                Precision precision);

}  // namespace sgate
