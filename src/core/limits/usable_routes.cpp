#include "core/limits/usable_routes.hpp"

#include "core/limits/partition_limits.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

bool is_open(const Partition& partition, UserView& view) {
  return partition.state_submit && !partition.root_only &&
         (partition.allow_groups.empty() || view.in_allowed_group(partition));
}

}  // namespace

std::vector<Route> usable_routes(UserView& view, const RouteFilter& filter) {
  const std::vector<std::string>& only = filter.partitions;
  const Cluster& cluster = view.cluster();
  std::vector<const Association*> associations;
  if (view.has_accounting()) associations = view.associations();
  if (associations.empty() && !cluster.enforces_associations) associations.push_back(nullptr);

  std::vector<Route> routes;
  for (const Association* association : associations) {
    const std::string_view account = association != nullptr ? association->account : "";
    std::vector<const Qos*> choices{
        view.has_accounting() ? view.qos(view.default_qos(association), account) : nullptr};
    if (association != nullptr && cluster.enforces_qos &&
        (choices[0] == nullptr || !view.permits(*association, *choices[0])))
      choices.clear();
    const bool lists_qos = !filter.default_qos_only && association != nullptr;
    for (const auto name :
         lists_qos ? view.permitted_qos(*association) : std::vector<std::string_view>()) {
      const Qos* const qos = view.qos(name, account);
      if (choices.empty() || qos != choices[0]) choices.push_back(qos);
    }

    for (const Partition& partition : cluster.partitions) {
      if (association != nullptr &&
          (association->partition.empty() ? view.association(account, partition.name) != association
                                          : !iequals(association->partition, partition.name))) {
        continue;
      }
      if ((only.empty() ? partition.hidden : !has(only, partition.name)) ||
          !is_open(partition, view))
        continue;
      for (const Qos* qos : choices) {
        if (routes.size() == filter.most) return routes;
        const Route route = route_through(view, partition, association, qos, account);
        if (admits_account(route, cluster) && admits_qos(partition, qos)) routes.push_back(route);
      }
    }
  }
  return routes;
}

MaybeUnlimited queue_room(const Route& route, const Cluster& cluster) {
  MaybeUnlimited room;
  for (const LimitInForce& limit : limits_in_force(route, cluster, Stage::Submission)) {
    if (row_of(limit.limit).measure == Measure::QueuedJobs)
      room = MaybeUnlimited(room.clip(subtract(limit.value, limit.used)));
  }
  return room;
}

}  // namespace sgate
