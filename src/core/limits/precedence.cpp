#include "core/limits/precedence.hpp"

#include <array>
#include <tuple>

namespace sgate {
namespace {

bool is_user_or_group_tres(Limit limit) {
  return limit == Limit::GrpTres || limit == Limit::MaxTresPerUser;
}

// The first value set wins, even if it is looser.
bool hides(const LimitInForce& earlier, const LimitInForce& later, Stage stage) {
  const LimitRow& row = row_of(later.limit);
  if (earlier.association != nullptr) {
    // Every ancestor's Grp limit counts, but at submission only the nearest one on time.
    return stage == Stage::Submission && earlier.limit == later.limit &&
           earlier.resource == later.resource &&
           (row.measure == Measure::Minutes || row.measure == Measure::ResourceMinutes);
  }
  if (earlier.resource != later.resource || earlier.qos == later.qos) return false;
  if (earlier.limit == later.limit) return true;
  if (later.limit == Limit::MaxJobs || later.limit == Limit::MaxSubmitJobs) {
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

Route route_through(Site& site, const Partition& partition, const Association* association,
                    const Qos* job_qos, std::string_view account) {
  const bool has_qos = !partition.qos.empty() && site.has_accounting();
  return {&partition, association, job_qos, has_qos ? site.qos(partition.qos, account) : nullptr,
          account};
}

std::string_view LimitInForce::resource_name(const Cluster& cluster) const {
  switch (row_of(limit).measure) {
    case Measure::QueuedJobs:
    case Measure::RunningJobs:
      return kJobs;
    case Measure::Minutes:
      return kTime;
    default:
      return cluster.resources[resource];
  }
}

Finding LimitInForce::finding(Verdict verdict, Count requested, const Route& route,
                              const Cluster& cluster) const {
  Finding result{verdict,
                 Cause::AccountingLimit,
                 resource_name(cluster),
                 value,
                 requested,
                 cluster.safe_budgets ? add(used, pledged) : used,
                 limit,
                 association,
                 qos};
  result.by_partition = qos != nullptr && qos == route.partition_qos;
  result.partition = route.partition->name;
  return result;
}

std::vector<LimitInForce> limits_in_force(const Route& route, const Cluster& cluster, Stage stage) {
  std::vector<LimitInForce> limits;
  if (!cluster.enforces_limits || route.association == nullptr) return limits;
  limits.reserve(8);

  std::optional<double> factor;
  const auto take = [&](const std::vector<Bound>& bounds, const Association* association,
                        const Qos* qos) {
    const auto earlier = static_cast<std::ptrdiff_t>(limits.size());
    for (const Bound& bound : bounds) {
      LimitInForce limit{bound, association, qos};
      const bool inherited = association != nullptr && association != route.association;
      if (inherited && !binds_children(bound.limit)) continue;
      if (std::any_of(limits.begin(), limits.begin() + earlier,
                      [&](const LimitInForce& other) { return hides(other, limit, stage); })) {
        continue;
      }
      if (association != nullptr && factor > 0.0 &&
          (bound.limit == Limit::GrpTres || bound.limit == Limit::MaxTresPerJob)) {
        limit.value = truncate(static_cast<double>(bound.value) * *factor);
      }
      limits.push_back(limit);
    }
    std::sort(limits.begin() + earlier, limits.end(), [&](const auto& a, const auto& b) {
      return check_order(a, stage) < check_order(b, stage);
    });
  };

  for (const Qos* qos : qos_order(route)) {
    if (qos == nullptr) continue;
    take(qos->bounds, nullptr, qos);
    if (!factor) factor = qos->limit_factor;
  }
  for (const Association* owner = route.association; owner != nullptr; owner = owner->parent) {
    take(owner->bounds, owner, nullptr);
  }
  return limits;
}

}  // namespace sgate
