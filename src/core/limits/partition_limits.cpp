#include "core/limits/partition_limits.hpp"

#include "core/util/strings.hpp"

namespace sgate {

bool admits_account(const Route& route, const Cluster& cluster) {
  const bool inherits = cluster.behaviour.accounts_inherit_access;
  if (inherits && !cluster.enforces_associations) return true;
  const auto names = [&](const std::vector<std::string>& accounts) {
    for (const auto* owner = route.association; inherits && owner != nullptr;
         owner = owner->parent) {
      if (has(accounts, owner->account)) return true;
    }
    return route.association != nullptr && has(accounts, route.account);
  };
  const Partition& partition = *route.partition;
  if (!partition.allow_accounts.empty()) {
    // An ancestor that PrivateData hides may be the one allowed.
    const bool blind =
        inherits && route.association != nullptr && route.association->parent == nullptr;
    return blind || names(partition.allow_accounts);
  }
  return !names(partition.deny_accounts);
}

bool admits_qos(const Partition& partition, const Qos* qos) {
  if (qos == nullptr) return true;
  const auto names = [&](const std::vector<std::string>& list) {
    return std::ranges::any_of(list, [&](const auto& name) { return iequals(name, qos->name); });
  };
  return partition.allow_qos.empty() ? !names(partition.deny_qos) : names(partition.allow_qos);
}

std::optional<Finding> missed_deadline(const Request& request, const Resolution& resolution,
                                       const Cluster& cluster, std::time_t now) {
  if (request.deadline == 0) return std::nullopt;
  const auto time = request.time ? request.time : resolution.partitions[0]->default_time;
  // The scheduler lets a job with unlimited time run up to its deadline.
  const bool counts = time && (time->limited() || cluster.behaviour.holds_time_against_deadline);
  const Count minutes = request.time_min.value_or(counts ? time->clip(kEndlessMinutes) : 0);
  const Count left = request.minutes_to_deadline(now);
  if (minutes <= left) return std::nullopt;
  return never(Cause::Deadline, {}, kTime, left, minutes);
}

std::optional<Count> top_of_node_range(const Request& request, const Partition& partition,
                                       const Cluster& cluster) {
  if (request.max_nodes || !request.tasks) return request.max_nodes;
  if (request.spread_job) return std::min(*request.tasks, std::max<Count>(partition.nodes, 1));
  return cluster.behaviour.ends_node_range_at_tasks ? request.tasks : std::nullopt;
}

Findings check_partition(const Request& request, const Resolution& resolution, const Route& route,
                         const PartitionCheckInput& input, const Cluster& cluster) {
  const Partition& partition = *route.partition;
  const auto lifted = [&](bool Qos::*flag) {
    return route.job_qos != nullptr && route.job_qos->*flag;
  };
  Findings findings;
  const auto above = [&](Cause cause, std::string_view resource, MaybeUnlimited limit,
                         std::optional<Count> asked) {
    if (asked && !limit.allows(*asked))
      findings.push_back(never(cause, partition.name, resource, limit.value(), *asked));
  };

  if (partition.req_resv && request.reservation.empty()) {
    findings.push_back(never(Cause::PartitionNeedsReservation, partition.name));
  }
  if (cluster.hardware_is_fixed(partition)) {
    const Count cpus =
        std::min(partition.cpus, multiply(partition.max_cpus_per_node.value(), partition.nodes));
    above(Cause::PartitionCpus, "cpu", MaybeUnlimited(cpus), input.cpus);
    above(Cause::PartitionSize, "node", MaybeUnlimited(partition.nodes), input.min_nodes);
    const auto& required = resolution.required_nodes;
    if (!std::ranges::all_of(required, [&](auto node) { return partition.members[node]; })) {
      findings.push_back(
          never_by_name(Cause::NodesOutsidePartition, partition.name, request.required_nodes));
    }
  }
  // With --spread-job the top of the node range is the task count, which MinNodes does not raise.
  const bool ends_at_tasks = request.spread_job && input.max_nodes && !request.max_nodes;
  const Count nodes =
      std::min(input.min_nodes.value_or(kLargestCount),
               ends_at_tasks ? request.tasks.value_or(kLargestCount) : kLargestCount);
  if (nodes < partition.min_nodes && !lifted(&Qos::partition_min_nodes))
    findings.push_back(
        never(Cause::PartitionMinNodes, partition.name, "node", partition.min_nodes, nodes));
  // Slurm compares the top of a node range with MaxNodes, so -N 1-8 never starts under MaxNodes=4.
  if (!lifted(&Qos::partition_max_nodes))
    above(Cause::PartitionMaxNodes, "node", partition.max_nodes, input.max_nodes);
  if (!lifted(&Qos::partition_time_limit))
    above(Cause::PartitionMaxTime, kTime, partition.max_time, input.minutes);
  if (!admits_account(route, cluster)) {
    findings.push_back(never_by_name(Cause::PartitionAccounts, partition.name, route.account));
  }
  if (!admits_qos(partition, route.job_qos)) {
    findings.push_back(never_by_name(Cause::PartitionQos, partition.name, route.job_qos->name));
  }
  return findings;
}

}  // namespace sgate
