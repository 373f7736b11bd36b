#include "core/verdict/delays.hpp"

#include "core/limits/partition_limits.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/node_test.hpp"

namespace sgate {
namespace {

class DelaySearch {
 public:
  DelaySearch(const Request& request, const Judgement& judgement, UserView& view, std::time_t now)
      : request_(request),
        judgement_(judgement),
        view_(view),
        cluster_(view.cluster()),
        start_(std::max(now, request.begin)),
        unavailable_(view.unavailable_nodes()) {}

  std::vector<Delay> in(const Partition& partition) {
    std::vector<Delay> delays;
    const Count minutes = minutes_in(partition);
    if (const auto missed = missed_deadline(request_, judgement_.resolution, cluster_, start_))
      delays.push_back({.kind = Delay::Kind::Deadline,
                        .minutes = missed->requested,
                        .deadline = request_.deadline});
    if (!partition.state_sched) delays.push_back({Delay::Kind::PartitionDown, partition.name});
    if (auto delay = missing_nodes(partition, minutes)) delays.push_back(std::move(*delay));
    if (auto delay = larger_nodes(partition)) delays.push_back(std::move(*delay));
    return delays;
  }

  // Whether the job could ever use the partition.
  [[nodiscard]] bool fits_without(const Partition& partition,
                                  const std::vector<std::size_t>& nodes) const {
    const Resolution& resolution = judgement_.resolution;
    return sgate::fits_without(
        nodes, {request_, partition, cluster_, size_job(request_, resolution, partition, cluster_)},
        resolution);
  }

 private:
  [[nodiscard]] Count minutes_in(const Partition& partition) const {
    constexpr Count kYear = Count{365} * 24 * 60;  // Slurm's reach for a job without a time limit
    const auto& route = judgement_.route_result;
    const MaybeUnlimited usual = route && route->route.partition == &partition
                                     ? route->time
                                     : partition.default_time.value_or(partition.max_time);
    return request_.time_min.value_or(request_.time.value_or(usual).clip(kYear));
  }

  [[nodiscard]] std::time_t end_after(Count minutes) const {
    return start_ + static_cast<std::time_t>(minutes) * 60;
  }

  // Of a job with a --nodelist, only those nodes are named, if any of them is to blame.
  [[nodiscard]] std::vector<std::size_t> to_blame(const Partition& partition,
                                                  std::vector<std::size_t> nodes) const {
    const auto& required = judgement_.resolution.required_nodes;
    const auto is_required = [&](std::size_t node) {
      return std::ranges::binary_search(required, node);
    };
    const bool only_required = std::ranges::any_of(nodes, is_required);
    std::erase_if(nodes, [&](std::size_t node) {
      return only_required ? !is_required(node) : !partition.members[node];
    });
    return nodes;
  }

  std::optional<Delay> missing_nodes(const Partition& partition, Count minutes) {
    std::vector<std::size_t> missing;
    for (const UnavailableNode& node : unavailable_) missing.push_back(node.index);
    if (!missing.empty() && !fits_without(partition, missing)) {
      Delay delay{.kind = Delay::Kind::UnavailableNodes,
                  .partition = partition.name,
                  .unavailable = unavailable_,
                  .nodes = to_blame(partition, missing)};
      std::erase_if(delay.unavailable, [&](const UnavailableNode& node) {
        return !std::ranges::binary_search(delay.nodes, node.index);
      });
      return delay;
    }
    if (!request_.reservation.empty()) return std::nullopt;
    std::vector<ReservedNodes> reservations = view_.reservations_until(end_after(minutes));
    std::ranges::stable_sort(reservations, {}, &ReservedNodes::start);
    for (ReservedNodes& reservation : reservations) {
      if (reservation.end <= start_) continue;
      missing.insert(missing.end(), reservation.nodes.begin(), reservation.nodes.end());
      if (fits_without(partition, missing)) continue;
      // Its repeats hold the job for good only if it would do so by itself.
      if (reservation.period > 0 && fits_without(partition, reservation.nodes))
        reservation.period = 0;
      const std::time_t starts = reservation.start;
      return Delay{.kind = Delay::Kind::Reservation,
                   .partition = partition.name,
                   .reservation = std::move(reservation),
                   .minutes = minutes,
                   .deadline = starts};
    }
    return std::nullopt;
  }

  // Slurm picks nodes first and tests the limits afterwards, so it keeps picking the same ones.
  std::optional<Delay> larger_nodes(const Partition& partition) {
    const auto& route = judgement_.route_result;
    if (!route || route->route.partition != &partition || partition.kinds.size() < 2 ||
        !(route->size.whole_nodes || route->size.memory.is_all()))
      return std::nullopt;
    // Each kind is tried with all others excluded, which hundreds of kinds make too dear.
    constexpr std::size_t kMostKinds = 64;
    if (partition.kinds.size() > kMostKinds) return std::nullopt;
    Resolution resolution = judgement_.resolution;
    resolution.partitions = {&partition};
    Delay delay{Delay::Kind::LargerNodes, partition.name};
    std::vector<std::size_t> too_large;
    for (const NodeCount& entry : partition.kinds) {
      Request on_kind = request_;
      for (const NodeCount& other : partition.kinds) {
        if (other.index != entry.index) on_kind.excluded_kinds.push_back(other.index);
      }
      std::ranges::sort(on_kind.excluded_kinds);
      const Findings findings =
          check_schedule(on_kind, resolution, route->route, view_, {.time = route->time}).findings;
      if (findings.empty() || !findings[0].measures(Measure::Tres) ||
          findings[0].requested < findings[0].value)
        continue;
      delay.limit = findings[0];
      too_large.push_back(entry.index);
    }
    if (too_large.empty() || too_large.size() == partition.kinds.size()) return std::nullopt;
    std::ranges::sort(too_large);
    view_.steps.spend(partition.members.size() / 16);
    const auto& excluded = resolution.excluded_nodes;
    for (std::size_t node = 0; node < partition.members.size(); ++node) {
      if (std::ranges::binary_search(excluded, node) ||
          (partition.members[node] &&
           std::ranges::binary_search(too_large,
                                      cluster_.groups[cluster_.group_of_node[node]].kind)))
        delay.nodes.push_back(node);
    }
    return fits_without(partition, delay.nodes) ? std::optional(delay) : std::nullopt;
  }

  const Request& request_;
  const Judgement& judgement_;
  UserView& view_;
  const Cluster& cluster_;
  std::time_t start_;
  std::vector<UnavailableNode> unavailable_;
};

}  // namespace

std::vector<Delay> find_delays(const Request& request, const Judgement& judgement, UserView& view,
                               std::time_t now) {
  DelaySearch search(request, judgement, view, now);
  std::optional<std::vector<Delay>> fewest;
  for (const Partition* partition : judgement.resolution.partitions) {
    if (!search.fits_without(*partition, {})) continue;
    std::vector<Delay> delays = search.in(*partition);
    if (!fewest || delays.size() < fewest->size()) fewest = std::move(delays);
    if (fewest->empty()) break;
  }
  return fewest.value_or(std::vector<Delay>());
}

}  // namespace sgate
