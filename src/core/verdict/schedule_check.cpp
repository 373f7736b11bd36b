#include "core/verdict/schedule_check.hpp"

#include "core/limits/partition_limits.hpp"

namespace sgate {
namespace {

// How many wider allocations of one pool are tried before the job gets the benefit of the doubt.
constexpr Count kWidthsToTry = 64;

bool is_accounting(const Finding& finding, Scope scope) {
  return finding.cause == Cause::AccountingLimit && row_of(finding.limit).scope == scope;
}

bool more_nodes_may_help(const Findings& findings) {
  return std::all_of(findings.begin(), findings.end(), [](const Finding& finding) {
    return finding.verdict != Verdict::Never || is_accounting(finding, Scope::Node) ||
           is_accounting(finding, Scope::Minimum);
  });
}

// Lower is closer to starting.
std::pair<Verdict, double> distance(const Findings& findings) {
  const Verdict verdict = worst(findings);
  double excess = 1;
  for (const Finding& finding : findings)
    excess *= finding.verdict == verdict ? finding.excess() : 1;
  return {verdict, excess};
}

class ScheduleChecker {
 public:
  ScheduleChecker(const Request& request, const Resolution& resolution, const Route& route,
                  const Cluster& cluster, const Schedule& schedule)
      : request_(request),
        resolution_(resolution),
        route_(route),
        cluster_(cluster),
        schedule_(schedule),
        limits_(limits_in_force(route, cluster, Stage::Scheduling)),
        demand_({request, *route.partition, cluster,
                 size_job(request, resolution, *route.partition, cluster)},
                resolution) {}

  Prospect run() {
    result_.route = route_;
    result_.size = size();
    check_bounds();
    const bool bounds_hold = result_.findings.empty();
    for (const LimitInForce& limit : limits_) check_whole_job(limit);
    const bool has_nodes = check_shapes(bounds_hold);
    if (schedule_.depth != Depth::Admission && has_nodes) survey();
    if (worst(result_.findings) == Verdict::Never) choose_refusal(bounds_hold, has_nodes);
    if (schedule_.earlier != nullptr && result_.shape) charge();
    return std::move(result_);
  }

 private:
  [[nodiscard]] const JobSize& size() const { return demand_.job().size; }

  [[nodiscard]] Count scaled(Count minutes) const {
    const Qos* const qos = route_.job_qos;
    if (qos == nullptr || !qos->usage_factor_safe || qos->usage_factor < 0) return minutes;
    return std::min(truncate(static_cast<double>(minutes) * qos->usage_factor), kEndlessMinutes);
  }

  // Backfill starts a job with its minimum time, but MaxWall is held against the full one first.
  [[nodiscard]] std::optional<Count> shortest_time() const {
    if (request_.time_min) return request_.time_min;
    if (request_.has_deadline && !request_.time) return 1;
    if (!schedule_.time) return std::nullopt;
    return schedule_.time->clip(kEndlessMinutes);
  }

  [[nodiscard]] Count billed_minutes() const {
    if (cluster_.preempts && route_.job_qos != nullptr && route_.job_qos->no_reserve)
      return scaled(1);
    return scaled(shortest_time().value_or(
        route_.partition->default_time.value_or(Cap()).clip(kEndlessMinutes)));
  }

  [[nodiscard]] Count earlier(const LimitInForce& limit) const {
    return schedule_.earlier != nullptr && is_shared(row_of(limit.limit).scope)
               ? charged_to(limit, *schedule_.earlier)
               : 0;
  }

  void check_bounds() {
    const Extent extent{request_.min_cpus, size().min_nodes, request_.max_nodes, shortest_time()};
    result_.findings = check_partition(request_, resolution_, route_, extent, cluster_);
    if (size().over_max_memory) result_.findings.push_back(*size().over_max_memory);
  }

  // `room` is what the job can use although it is counted as used.
  void compare(Findings& findings, const LimitInForce& limit, Count amount, Count room = 0) const {
    const Scope scope = row_of(limit.limit).scope;
    const Count before = earlier(limit);
    const Count asked = add(amount, before);
    if (asked == 0 && scope != Scope::Minimum) return;
    const bool free_of_charge = row_of(limit.limit).measure == Measure::ResourceMinutes &&
                                route_.job_qos != nullptr && route_.job_qos->usage_factor == 0;
    const Count used = free_of_charge || schedule_.depth == Depth::Admission ? 0 : limit.used;

    bool breaks = scope == Scope::Minimum ? asked < limit.value : asked > limit.value;
    bool full = is_shared(scope) && subtract(add(asked, used), room) > limit.value;
    if (scope == Scope::Budget) {
      // An empty budget is one that awaits its refill.
      breaks = breaks && cluster_.safe_budgets && limit.value > 0;
      full = used >= limit.value ||
             (cluster_.safe_budgets && add(add(asked, used), limit.pledged) > limit.value);
    }
    if (!breaks && (!full || schedule_.depth == Depth::Admission)) return;
    findings.push_back(
        limit.finding(breaks ? Verdict::Never : Verdict::Waits, asked, route_, cluster_));
    findings.back().earlier = before;
  }

  void check_whole_job(const LimitInForce& limit) {
    const Measure measure = row_of(limit.limit).measure;
    if (measure == Measure::RunningJobs) compare(result_.findings, limit, 1);
    if (measure == Measure::Minutes && schedule_.time) {
      const Count minutes = schedule_.time->clip(kEndlessMinutes);
      compare(result_.findings, limit,
              scaled(schedule_.time_from_limits ? std::min(minutes, limit.value) : minutes));
    }
  }

  // Nodes that the owner's jobs already run on are not counted twice.
  [[nodiscard]] Count shareable_nodes(const LimitInForce& limit, const Shape& shape) const {
    if (limit.resource != kNode || row_of(limit.limit).measure != Measure::Resource ||
        size().whole_nodes)
      return 0;
    const Count spare_cpus = subtract(multiply(limit.used, shape.fit.kind->cpus), limit.used_cpus);
    return std::min({shape.nodes, limit.used,
                     spare_cpus / std::max<Count>(divide_up(shape.least[kCpu], shape.nodes), 1)});
  }

  [[nodiscard]] Findings check_shape(const Shape& shape, bool hopeful) const {
    Findings findings;
    const Cap max_nodes = route_.partition->max_nodes;
    if (!max_nodes.allows(shape.nodes) &&
        !(route_.job_qos != nullptr && route_.job_qos->lifts_max_nodes && request_.max_nodes)) {
      findings.push_back(never(Cause::PartitionMaxNodes, route_.partition->name, "node",
                               max_nodes.value(), shape.nodes));
    }
    for (const LimitInForce& limit : limits_) {
      const LimitRow& row = row_of(limit.limit);
      if (row.measure != Measure::Resource && row.measure != Measure::ResourceMinutes) continue;
      Count amount =
          (hopeful == (row.scope == Scope::Minimum) ? shape.most : shape.least)[limit.resource];
      if (row.scope == Scope::Node) amount /= shape.nodes;
      if (row.measure == Measure::ResourceMinutes) amount = multiply(amount, billed_minutes());
      compare(findings, limit, amount, shareable_nodes(limit, shape));
    }
    return findings;
  }

  // Keeps the shape that comes closest to starting. False if no nodes can hold the job.
  bool check_shapes(bool bounds_hold) {
    Findings best;
    bool settled = false;
    for (std::size_t index = 0; index < demand_.pool_count() && !settled; ++index) {
      const auto pool = demand_.pool(index);
      if (!pool) continue;
      result_.other_shapes |= result_.shape.has_value();
      for (Count nodes = pool->fewest; nodes <= pool->most && !settled; ++nodes) {
        Shape shape = demand_.shape(*pool, nodes, node_cap());
        Findings findings = check_shape(shape, true);
        const bool go_wider = worst(findings) == Verdict::Never && more_nodes_may_help(findings);
        if (go_wider && nodes - pool->fewest >= kWidthsToTry) findings.clear();
        settled = findings.empty();
        if (!result_.shape || distance(findings) < distance(best)) {
          best = std::move(findings);
          result_.shape = std::move(shape);
        }
        if (!go_wider) break;
      }
    }
    if (!result_.shape) {
      // Too many CPUs or nodes for the partition has been said already.
      const bool said = !bounds_hold && result_.findings[0].cause <= Cause::NodesOutsidePartition &&
                        result_.findings[0].cause >= Cause::PartitionCpus;
      if (!said) result_.findings.push_back(demand_.obstacle());
      return false;
    }
    for (const Finding& finding : best) add_finding(result_.findings, finding);
    return true;
  }

  // The most nodes that the limits allow. With `trimmed`, the most that Slurm will choose: it
  // overlooks an association's limit per job wherever a QOS has one that is not for its group.
  [[nodiscard]] Cap node_cap(bool trimmed = false) const {
    Count cap = route_.partition->max_nodes.value();
    bool overlooks = false;
    for (const LimitInForce& limit : limits_) {
      const LimitRow& row = row_of(limit.limit);
      if (limit.resource != kNode || row.measure != Measure::Resource ||
          row.scope == Scope::Minimum || row.scope == Scope::Node)
        continue;
      if (row.scope != Scope::Group && limit.qos == nullptr && overlooks) continue;
      overlooks |= trimmed && row.scope != Scope::Group;
      cap = std::min(cap, limit.value);
    }
    return Cap(cap);
  }

  // Looks at every allocation that an idle cluster could give.
  void survey() {
    result_.minutes = schedule_.time.value_or(route_.partition->max_time).clip(kEndlessMinutes);
    result_.dependable = demand_.dependable();
    result_.least = result_.shape->least;
    result_.most = result_.shape->most;
    const Cap cap = node_cap(true);
    for (std::size_t index = 0; index < demand_.pool_count(); ++index) {
      const auto pool = demand_.pool(index);
      if (!pool || !cap.allows(pool->fewest)) continue;
      const bool when_idle = pool->widest_when_idle > 0;
      for (const Count nodes :
           {pool->fewest, cap.clip(std::max(pool->fewest, pool->widest_when_idle))}) {
        const Shape shape = demand_.shape(*pool, nodes);
        for (ResourceId id = 0; id < shape.least.size(); ++id) {
          result_.least[id] = std::min(result_.least[id], shape.least[id]);
          if (when_idle) result_.most[id] = std::max(result_.most[id], shape.most[id]);
        }
        if (schedule_.depth != Depth::Certainty || !when_idle) continue;
        for (const Finding& finding : check_shape(shape, false))
          add_finding(result_.findings, finding);
      }
    }
  }

  // As Slurm would answer, where it refuses the job too.
  void choose_refusal(bool bounds_hold, bool has_nodes) {
    Findings& findings = result_.findings;
    const Cap cap = node_cap(true);
    const bool finds_nodes =
        has_nodes && std::none_of(findings.begin(), findings.end(), [&](const Finding& finding) {
          return finding.verdict == Verdict::Never && finding.resource == "node" &&
                 cap.allows(size().min_nodes) && !cap.allows(finding.requested - finding.earlier);
        });
    const bool tries_nodes = bounds_hold || (cluster_.dialect.tries_nodes_despite_bounds &&
                                             admits_account(route_, cluster_) &&
                                             admits_qos(*route_.partition, route_.job_qos));
    if (!bounds_hold && cluster_.partition_enforcement != PartitionEnforcement::No) {
      result_.refusal = {ErrorCode::PartitionConfiguration, {}};
    } else if (tries_nodes && !finds_nodes) {
      result_.refusal = {ErrorCode::NodeConfiguration, std::string(demand_.choice().slurm_says)};
    } else if (!bounds_hold) {
      result_.refusal = {row_of(findings[0].cause).code, findings[0].reason()};
    } else {
      const auto first = std::find_if(findings.begin(), findings.end(), [](const Finding& finding) {
        return finding.verdict == Verdict::Never;
      });
      result_.refusal = {ErrorCode::AccountingPolicy, first->reason()};
    }
  }

  // The least that this component takes from limits that later ones share.
  void charge() {
    Amounts least = result_.shape->least;
    for (const Pool& pool : demand_.pools()) {
      const Amounts other = demand_.shape(pool, pool.fewest).least;
      for (ResourceId id = 0; id < least.size(); ++id) least[id] = std::min(least[id], other[id]);
    }
    if (cluster_.dialect.components_share_nodes) least[kNode] = 0;
    for (const LimitInForce& limit : limits_) {
      const Measure measure = row_of(limit.limit).measure;
      if (measure == Measure::RunningJobs) result_.charges.push_back(charge_for(limit, 1));
      if (measure == Measure::Resource)
        result_.charges.push_back(charge_for(limit, least[limit.resource]));
    }
  }

  const Request& request_;
  const Resolution& resolution_;
  const Route& route_;
  const Cluster& cluster_;
  const Schedule& schedule_;
  std::vector<LimitInForce> limits_;
  Demand demand_;
  Prospect result_;
};

}  // namespace

Prospect check_schedule(const Request& request, const Resolution& resolution, const Route& route,
                        const Cluster& cluster, const Schedule& schedule) {
  return ScheduleChecker(request, resolution, route, cluster, schedule).run();
}

}  // namespace sgate
