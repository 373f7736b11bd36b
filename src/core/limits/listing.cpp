#include "core/limits/listing.hpp"

namespace sgate {

Findings limits_of(const Route& route, const Cluster& cluster) {
  Findings limits;
  for (const LimitInForce& limit : limits_in_force(route, cluster, Stage::Scheduling))
    limits.push_back(limit.finding(Verdict::Ok, 0, route, cluster));

  const Partition& partition = *route.partition;
  const auto list = [&](Cause cause, std::string_view resource, MaybeUnlimited limit,
                        bool Qos::*lifted_by) {
    if (!limit.limited() ||
        (lifted_by != nullptr && route.job_qos != nullptr && route.job_qos->*lifted_by))
      return;
    limits.push_back({.verdict = Verdict::Ok,
                      .cause = cause,
                      .partition = partition.name,
                      .resource = resource,
                      .value = limit.value()});
  };
  list(Cause::PartitionMaxTime, kTime, partition.max_time, &Qos::partition_time_limit);
  list(Cause::PartitionMaxNodes, "node", partition.max_nodes, &Qos::partition_max_nodes);
  if (partition.min_nodes > 1)
    list(Cause::PartitionMinNodes, "node", MaybeUnlimited(partition.min_nodes),
         &Qos::partition_min_nodes);
  if (partition.max_memory && partition.max_memory->per == Memory::Per::Node)
    list(Cause::MaxMemPerNode, "mem", MaybeUnlimited(partition.max_memory->mib), nullptr);
  return limits;
}

bool has_usage(const Finding& limit) {
  return limit.cause == Cause::AccountingLimit && is_shared(row_of(limit.limit).scope);
}

bool counts_against(const Finding& limit, std::string_view account, const Route& route) {
  if (limit.qos != nullptr) {
    const auto is_it = [&](const Qos* qos) { return qos != nullptr && qos->id == limit.qos->id; };
    return (is_it(route.job_qos) || is_it(route.partition_qos)) &&
           (row_of(limit.limit).scope != Scope::Account || route.account == account);
  }
  for (const Association* owner = route.association; owner != nullptr; owner = owner->parent) {
    if (owner == limit.association) return true;
  }
  return false;
}

}  // namespace sgate
