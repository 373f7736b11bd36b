#include "core/advice/other_routes.hpp"

#include <fmt/core.h>

#include <tuple>

#include "core/limits/usable_routes.hpp"
#include "core/model/fix.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostRoutes = 200;
constexpr std::size_t kMovesToTry = 24;
constexpr int kFarthest = 100;

class RouteRanking {
 public:
  RouteRanking(const Candidate& base, const Judgement& judgement, UserView& view)
      : base_(base), request_(base.request), judgement_(judgement), view_(view) {}

  OtherRoutes run() {
    const Cluster& cluster = view_.cluster();
    const bool hides_partitions = !view_.visibility().partitions;
    std::vector<Route> routes = usable_routes(view_, {.most = kMostRoutes});
    // A trial can hold another partition against a reservation only if its nodes are known.
    const std::string_view reservation = request_.reservation;
    const bool is_tied = !reservation.empty() && (view_.reservation_partition(reservation) != "" ||
                                                  !view_.reserved_nodes(reservation));
    const auto unsuitable = [&](const Route& route) {
      const Partition& partition = *route.partition;
      const bool names_are_safe = is_safe_word(partition.name) && is_safe_word(route.account) &&
                                  (route.job_qos == nullptr || is_safe_word(route.job_qos->name));
      return !names_are_safe || (is_tied && !has(judgement_.resolution.partitions, &partition)) ||
             !queue_room(route, cluster).allows(1) ||
             (!has(judgement_.resolution.partitions, &partition) &&
              (hides_partitions || partition.has_alloc_nodes || !partition.state_sched));
    };
    view_.steps.spend(routes.size() * 10);
    std::erase_if(routes, unsuitable);

    meant_ = name_meant(Cause::UnknownPartition, routes);
    const std::string_view meant_qos = name_meant(Cause::UnknownQos, routes);
    std::vector<std::tuple<int, std::size_t>> order;
    std::vector<Candidate> candidates;
    for (const Route& route : routes) {
      candidates.push_back(move_to(route));
      const auto changes =
          static_cast<int>(candidates.back().options.size() - base_.options.size());
      const bool has_meant_qos = route.job_qos != nullptr && route.job_qos->name == meant_qos;
      if (changes > 0)
        order.emplace_back(changes * 2 + distance(route) - (has_meant_qos ? 1 : 0),
                           candidates.size() - 1);
    }
    std::ranges::sort(order);
    if (!order.empty() && std::get<0>(order[0]) < kFarthest)
      std::erase_if(order, [](const auto& entry) { return std::get<0>(entry) >= kFarthest; });
    order.resize(std::min(order.size(), kMovesToTry));
    OtherRoutes found{.meant_partition = meant_};
    for (const auto& [rank, index] : order) found.moves.push_back(std::move(candidates[index]));
    return found;
  }

 private:
  [[nodiscard]] Candidate move_to(const Route& route) const {
    Candidate candidate = base_;
    const Resolution& now = judgement_.resolution;
    const auto set = [&](std::string_view option, std::string_view Request::*field,
                         std::string_view name) {
      candidate.request.*field = name;
      candidate.options.push_back(fmt::format("--{}={}", option, name));
    };
    const std::string_view account = !now.account.empty()        ? now.account
                                     : !request_.account.empty() ? request_.account
                                                                 : view_.default_account();
    if (route.association != nullptr && !iequals(route.account, account))
      set("account", &Request::account, route.account);
    if (!stays_in_partition(route)) set("partition", &Request::partitions, route.partition->name);
    if (route.job_qos != nullptr &&
        !iequals(route.job_qos->name,
                 request_.qos.empty() ? view_.default_qos(route.association) : request_.qos)) {
      set("qos", &Request::qos, route.job_qos->name);
    }
    return candidate;
  }

  [[nodiscard]] bool stays_in_partition(const Route& route) const {
    const Resolution& now = judgement_.resolution;
    const bool named_unknown =
        now.invalid_name && now.invalid_name->cause == Cause::UnknownPartition;
    return !named_unknown && now.partitions.size() == 1 && now.partitions[0] == route.partition;
  }

  // Ranks partitions: one that the user named or meant, then the default or one with the same
  // hardware, then others, then those that hand out more than it asks for. A job without GPUs is
  // sent to nodes with GPUs only if it has no other route.
  [[nodiscard]] int distance(const Route& route) const {
    const auto& partitions = judgement_.resolution.partitions;
    const Partition& partition = *route.partition;
    if (has(partitions, &partition) || partition.name == meant_) return 0;
    if (wastes_gpus(partition) && !(!partitions.empty() && wastes_gpus(*partitions[0])))
      return kFarthest;
    if (takes_more_than_asked(partition) &&
        !(!partitions.empty() && takes_more_than_asked(*partitions[0])))
      return 3;
    return partition.is_default ||
                   (!partitions.empty() && partitions[0]->first_kind == partition.first_kind)
               ? 1
               : 2;
  }

  [[nodiscard]] bool takes_more_than_asked(const Partition& partition) const {
    return (partition.unit == Unit::Node && !request_.exclusive) ||
           partition.min_nodes > request_.min_nodes.value_or(1);
  }

  [[nodiscard]] bool wastes_gpus(const Partition& partition) const {
    const bool names_nodes = !request_.reservation.empty() || !request_.required_nodes.empty();
    const bool needs_gpus = std::ranges::any_of(judgement_.findings, [](const Finding& finding) {
      return finding.resource == kGpus && finding.requested < finding.value;
    });
    return request_.gres.empty() && !needs_gpus && !names_nodes && partition.nodes > 0 &&
           gres_on_node(view_.cluster().kinds[partition.first_kind], "gpu", {}) > 0;
  }

  // The partition or QOS of a route whose name is nearest to the job's unknown one.
  [[nodiscard]] std::string_view name_meant(Cause cause, const std::vector<Route>& routes) const {
    const auto& invalid = judgement_.resolution.invalid_name;
    if (!invalid || invalid->cause != cause) return {};
    std::vector<std::string_view> names;
    for (const Route& route : routes) {
      if (cause == Cause::UnknownPartition) names.push_back(route.partition->name);
      if (cause == Cause::UnknownQos && route.job_qos != nullptr)
        names.push_back(route.job_qos->name);
    }
    view_.steps.spend(names.size() * std::min<std::size_t>(invalid->name.size(), 64) / 4);
    return names.empty() ? std::string_view() : nearest(invalid->name, names);
  }

  const Candidate& base_;
  const Request& request_;
  const Judgement& judgement_;
  UserView& view_;
  std::string_view meant_;
};

}  // namespace

OtherRoutes other_routes(const Candidate& base, const Judgement& judgement, UserView& view) {
  return RouteRanking(base, judgement, view).run();
}

}  // namespace sgate
