// Bounds on the shape of an allocation: the least that a job gets, and what it gets on each node
// and for each GPU. The rules of RuleStage::Shape are held against these.
#pragma once

#include "core/allocation/estimator.hpp"
#include "core/rules/size_counts.hpp"

namespace sgate {

struct Shape {
  SizeCounts least;
  Count least_memory = 0, most_memory = 0;      // on a node
  Count cores_per_gpu = 0, memory_per_gpu = 0;  // the most, rounded up; 0 without GPUs
  // On the node of which the job may leave most cores to others.
  Count cores_filled = 0, cores_of_node = 0;
  // The most on a node as the request stands, and after on_few_sockets().
  Count sockets = 1, sockets_if_packed = 1;
  Count cores_to_pack = 0;  // the most on a node that has several sockets
};

// One or more for each of the job's partitions. They point into `request`.
std::vector<PartitionRequest> requests_for_shapes(const Request& request,
                                                  const Resolution& resolution,
                                                  const Cluster& cluster);

// It holds for every allocation of `nodes` nodes from the set.
Shape shape_of(const AllocationEstimator& estimator, const NodeSet& node_set, Count nodes);
// The same for nodes that are all like this one, however many the partition has.
Shape shape_on(const PartitionRequest& job, const NodeFit& fit, Count nodes);
// A looser one that looks at no node kind, for when the steps have run out.
Shape simple_shape(const PartitionRequest& job, Count nodes);

// The ways to make Slurm place `cores` cores on so many sockets of a node, the mildest first. It
// passes over a socket with fewer free cores than --cores-per-socket, and under a block
// distribution leaves out every socket that it can do without.
std::vector<Request> on_few_sockets(Request request, const Resolution& resolution, Count cores,
                                    Count sockets);

}  // namespace sgate
