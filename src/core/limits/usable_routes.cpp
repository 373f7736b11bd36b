#include "core/limits/usable_routes.hpp"

#include <utility>

#include "core/limits/partition_limits.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

bool is_open(const Partition& partition, UserView& view) {
  return partition.state_submit && !partition.root_only &&
         (partition.allow_groups.empty() || view.in_allowed_group(partition));
}

// The association's QOS, with its default first. Most callers need only that one, so the others are
// looked up on demand.
class QosChoices {
 public:
  QosChoices(UserView& view, const Association* association, WhichQos which)
      : view_(view),
        association_(association),
        has_all_(which == WhichQos::Default || association == nullptr) {
    const Qos* const qos = view.has_accounting()
                               ? view.qos(view.default_qos(association),
                                          association != nullptr ? association->account : "")
                               : nullptr;
    if (association == nullptr || !view.cluster().enforces_qos ||
        (qos != nullptr && view.permits(*association, *qos)))
      choices_.push_back(qos);
  }

  std::optional<const Qos*> at(std::size_t index) {
    if (index >= choices_.size() && !std::exchange(has_all_, true)) {
      for (const std::string_view name : view_.permitted_qos(*association_)) {
        view_.steps.spend(10);
        const Qos* const qos = view_.qos(name, association_->account);
        if (choices_.empty() || qos != choices_[0]) choices_.push_back(qos);
      }
    }
    return index < choices_.size() ? std::optional(choices_[index]) : std::nullopt;
  }

 private:
  UserView& view_;
  const Association* association_;
  bool has_all_;
  std::vector<const Qos*> choices_;
};

}  // namespace

void for_each_usable_route(UserView& view, const RouteFilter& filter,
                           const std::function<void(const Route&)>& visit) {
  const std::vector<std::string>& only = filter.partitions;
  const Cluster& cluster = view.cluster();
  std::vector<const Association*> associations;
  if (view.has_accounting()) associations = view.associations();
  if (associations.empty() && !cluster.enforces_associations) associations.push_back(nullptr);

  std::size_t found = 0;
  for (const Association* association : associations) {
    const std::string_view account = association != nullptr ? association->account : "";
    if (filter.account && !iequals(account, *filter.account)) continue;
    view.steps.spend(5 + cluster.partitions.size() / 8);
    QosChoices choices(view, association, filter.qos);
    for (const Partition& partition : cluster.partitions) {
      if (only.empty() ? partition.hidden : !has(only, partition.name)) continue;
      const bool is_own = association != nullptr && !association->partition.empty();
      if (is_own && !iequals(association->partition, partition.name)) continue;
      view.steps.spend(3);
      if ((association != nullptr && !is_own &&
           view.association(account, partition.name) != association) ||
          !is_open(partition, view))
        continue;
      for (std::size_t index = 0; const auto qos = choices.at(index); ++index) {
        if (found == filter.most) return;
        view.steps.spend(1);
        const Route route = route_through(view, partition, association, *qos, account);
        if (!admits_account(route, cluster) || !admits_qos(partition, *qos)) continue;
        ++found;
        visit(route);
        if (filter.qos == WhichQos::AnyOne) break;
      }
    }
  }
}

std::vector<Route> usable_routes(UserView& view, const RouteFilter& filter) {
  std::vector<Route> routes;
  for_each_usable_route(view, filter, [&](const Route& route) { routes.push_back(route); });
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
