#include "core/limits/usable_routes.hpp"

#include "core/limits/partition_limits.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

bool is_open(const Partition& partition, Site& site) {
  return partition.takes_jobs && !partition.root_only &&
         (partition.allow_groups.empty() || site.in_allowed_group(partition));
}

}  // namespace

std::vector<Route> open_routes(Site& site, bool every_qos, std::size_t most,
                               const std::vector<std::string>& only) {
  const Cluster& cluster = site.cluster();
  std::vector<const Association*> associations;
  if (site.has_accounting()) associations = site.associations();
  if (associations.empty() && !cluster.enforces_associations) associations.push_back(nullptr);

  std::vector<Route> routes;
  for (const Association* association : associations) {
    const std::string_view account = association != nullptr ? association->account : "";
    std::vector<const Qos*> choices{
        site.has_accounting() ? site.qos(site.default_qos(association), account) : nullptr};
    if (association != nullptr && cluster.enforces_qos &&
        (choices[0] == nullptr || !site.permits(*association, *choices[0])))
      choices.clear();
    for (const auto name : every_qos&& association != nullptr ? site.permitted_qos(*association)
                                                              : std::vector<std::string_view>()) {
      const Qos* const qos = site.qos(name, account);
      if (choices.empty() || qos != choices[0]) choices.push_back(qos);
    }

    for (const Partition& partition : cluster.partitions) {
      if (association != nullptr &&
          (association->partition.empty() ? site.association(account, partition.name) != association
                                          : !same_word(association->partition, partition.name))) {
        continue;
      }
      if ((only.empty() ? partition.hidden : !has(only, partition.name)) ||
          !is_open(partition, site))
        continue;
      for (const Qos* qos : choices) {
        if (routes.size() == most) return routes;
        const Route route = route_through(site, partition, association, qos, account);
        if (admits_account(route, cluster) && admits_qos(partition, qos)) routes.push_back(route);
      }
    }
  }
  return routes;
}

Cap queue_room(const Route& route, const Cluster& cluster) {
  Cap room;
  for (const LimitInForce& limit : limits_in_force(route, cluster, Stage::Submission)) {
    if (row_of(limit.limit).measure == Measure::QueuedJobs)
      room = Cap(room.clip(subtract(limit.value, limit.used)));
  }
  return room;
}

bool is_private(const Finding& finding, Site& site) {
  if (finding.cause == Cause::AccountingLimit)
    return finding.association != nullptr && site.hides(*finding.association);
  const PrivateData& hides = site.cluster().private_data;
  if (finding.cause >= Cause::NoMatchingNodes && finding.cause <= Cause::NodesTooSmallTogether)
    return hides.nodes && !site.is_operator();
  return finding.cause >= Cause::PartitionCpus && finding.cause <= Cause::MaxMemPerNode &&
         hides.partitions && !site.is_operator();
}

}  // namespace sgate
