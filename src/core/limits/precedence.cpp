#include "core/limits/precedence.hpp"

#include <array>
#include <tuple>

namespace sgate {
namespace {

bool is_user_or_group_tres(LimitId limit) {
  return limit == LimitId::GrpTres || limit == LimitId::MaxTresPerUser;
}

// Whether `earlier` makes Slurm skip `later`. The first value set wins, even if it is looser.
bool hides(const LimitInForce& earlier, const LimitInForce& later, Stage stage) {
  const LimitRow& row = row_of(later.limit);
  if (earlier.association != nullptr) {
    // The Grp limits of all parent accounts apply. At submission, though, Slurm checks only the
    // nearest GrpWall, GrpTRESMins and GrpTRESRunMins.
    return stage == Stage::Submission && earlier.limit == later.limit &&
           earlier.resource == later.resource &&
           (row.measure == Measure::Minutes || row.measure == Measure::TresMinutes);
  }
  if (earlier.resource != later.resource || earlier.qos == later.qos) return false;
  if (earlier.limit == later.limit) return true;
  if (later.limit == LimitId::MaxJobs || later.limit == LimitId::MaxSubmitJobs) {
    const LimitRow& earlier_row = row_of(earlier.limit);
    return earlier_row.measure == row.measure && earlier_row.scope != Scope::Group;
  }
  return stage == Stage::Submission && later.qos != nullptr &&
         is_user_or_group_tres(earlier.limit) && is_user_or_group_tres(later.limit);
}

auto check_order(const LimitInForce& limit, Stage stage) {
  const LimitRow& row = row_of(limit.limit);
  const int at_submission = (limit.qos != nullptr ? row.qos : row.association).order;
  return std::tuple(stage == Stage::Submission ? at_submission : static_cast<int>(limit.limit),
                    limit.resource, row.scope);
}

std::array<const Qos*, 2> qos_order(const Route& route) {
  if (route.partition_qos == nullptr || route.partition_qos == route.job_qos)
    return {route.job_qos, nullptr};
  if (route.job_qos != nullptr && route.job_qos->over_partition_qos)
    return {route.job_qos, route.partition_qos};
  return {route.partition_qos, route.job_qos};
}

}  // namespace

bool Route::denies_on_limit() const {
  const auto denies = [](const Qos* qos) { return qos != nullptr && qos->deny_on_limit; };
  return (job_qos == nullptr && partition_qos == nullptr) || denies(job_qos) ||
         denies(partition_qos);
}

Route route_through(UserView& view, const Partition& partition, const Association* association,
                    const Qos* job_qos, std::string_view account) {
  const bool has_qos = !partition.qos.empty() && view.has_accounting();
  return {.partition = &partition,
          .association = association,
          .job_qos = job_qos,
          .partition_qos = has_qos ? view.qos(partition.qos, account) : nullptr,
          .account = account};
}

std::string_view LimitInForce::tres_name(const Cluster& cluster) const {
  switch (row_of(limit).measure) {
    case Measure::QueuedJobs:
    case Measure::RunningJobs:
      return kJobs;
    case Measure::Minutes:
      return kTime;
    case Measure::Tres:
    case Measure::TresMinutes:
      break;
  }
  return cluster.tres_names[resource];
}

Finding LimitInForce::finding(Verdict verdict, Count requested, const Route& route,
                              const Cluster& cluster) const {
  return {.verdict = verdict,
          .cause = Cause::AccountingLimit,
          .partition = route.partition->name,
          .resource = tres_name(cluster),
          .value = value,
          .requested = requested,
          .used = cluster.enforces_safe ? add(used, running_minutes_left) : used,
          .held = cluster.enforces_safe ? running_minutes_left : 0,
          .limit = limit,
          .association = association,
          .qos = qos,
          .by_partition = qos != nullptr && qos == route.partition_qos};
}

std::vector<LimitInForce> limits_in_force(const Route& route, const Cluster& cluster, Stage stage) {
  std::vector<LimitInForce> limits;
  if (!cluster.enforces_limits || route.association == nullptr) return limits;
  limits.reserve(8);

  const auto order = qos_order(route);
  std::optional<double> factor;
  const auto take = [&](const std::vector<LimitValue>& values, const Association* association,
                        const Qos* qos) {
    const auto earlier = static_cast<std::ptrdiff_t>(limits.size());
    for (const LimitValue& value : values) {
      LimitInForce limit{value, association, qos};
      const bool inherited = association != nullptr && association != route.association;
      if (inherited && !binds_children(value.limit)) continue;
      if (std::any_of(limits.begin(), limits.begin() + earlier,
                      [&](const LimitInForce& other) { return hides(other, limit, stage); })) {
        continue;
      }
      if (association != nullptr && factor > 0.0 &&
          (value.limit == LimitId::GrpTres || value.limit == LimitId::MaxTresPerJob)) {
        limit.value = truncate(static_cast<double>(value.value) * *factor);
        if (order[0] != nullptr && order[0]->limit_factor) limit.value_for_node_count = limit.value;
      }
      limits.push_back(limit);
    }
    std::sort(limits.begin() + earlier, limits.end(), [&](const auto& a, const auto& b) {
      return check_order(a, stage) < check_order(b, stage);
    });
  };

  for (const Qos* qos : order) {
    if (qos == nullptr) continue;
    take(qos->limits, nullptr, qos);
    if (!factor) factor = qos->limit_factor;
  }
  for (const Association* owner = route.association; owner != nullptr; owner = owner->parent) {
    take(owner->limits, owner, nullptr);
  }
  return limits;
}

std::optional<LimitInForce> tightest_node_limit(const std::vector<LimitInForce>& limits,
                                                NodeLimit which) {
  std::optional<LimitInForce> tightest;
  bool ignores_association = false;
  const Association* last = nullptr;  // Slurm looks no further than the first whose GrpTRES binds
  for (const LimitInForce& limit : limits) {
    const LimitRow& row = row_of(limit.limit);
    if (limit.resource != kNode || row.measure != Measure::Tres || row.scope == Scope::Minimum ||
        row.scope == Scope::Node)
      continue;
    if (row.scope != Scope::Group && limit.qos == nullptr && ignores_association) continue;
    if (last != nullptr && limit.association != last) break;
    ignores_association |= which == NodeLimit::ChosenBySlurm && row.scope != Scope::Group;
    const Count nodes =
        which == NodeLimit::ChosenBySlurm ? limit.value_for_node_count : limit.value;
    if (tightest && nodes >= tightest->value) continue;
    tightest.emplace(limit).value = nodes;
    if (which == NodeLimit::ChosenBySlurm && row.scope == Scope::Group) last = limit.association;
  }
  return tightest;
}

}  // namespace sgate
