#include "core/verdict/submit_check.hpp"

#include "core/allocation/job_size.hpp"
#include "core/limits/partition_limits.hpp"

namespace sgate {
namespace {

class SubmitChecker {
 public:
  SubmitChecker(const Request& request, const Resolution& resolution, Site& site,
                const Charges& earlier)
      : request_(request),
        resolution_(resolution),
        site_(site),
        cluster_(site.cluster()),
        first_(*resolution.partitions[0]),
        earlier_(earlier) {}

  SubmitCheck run() {
    result_.time = request_.time ? request_.time : first_.default_time;
    check_partitions();
    check_licences();
    const Amounts amounts = cluster_.enforces_limits ? estimate() : Amounts();
    // The limits must hold in every listed partition, and for the highest QOS alone.
    for (const Partition* partition : resolution_.partitions)
      check_limits(route(*partition), amounts);
    result_.comes_last = !result_.refusal && summed_;
    if (result_.comes_last) refuse(*summed_, ErrorCode::AccountingPolicy);
    return std::move(result_);
  }

 private:
  Route route(const Partition& partition) {
    return route_through(site_, partition, resolution_.association, resolution_.qos[0],
                         resolution_.account);
  }

  void refuse(const Finding& finding, ErrorCode code, std::string token = {}) {
    if (!result_.refusal) result_.refusal = {code, std::move(token)};
    result_.findings.push_back(finding);
  }

  // Applies EnforcePartLimits to what `check` finds in each partition.
  template <class Check>
  void enforce(Check check) {
    std::optional<Finding> failure;
    bool one_fits = false;
    for (const Partition* partition : resolution_.partitions) {
      const std::optional<Finding> finding = check(*partition);
      if (finding && (finding->cause == Cause::PartitionNeedsReservation ||
                      cluster_.partition_enforcement == PartitionEnforcement::All)) {
        return refuse(*finding, row_of(finding->cause).code);
      }
      if (finding) failure = finding;
      one_fits |= !finding;
    }
    if (!one_fits && failure && cluster_.partition_enforcement == PartitionEnforcement::Any) {
      refuse(*failure, row_of(failure->cause).code);
    }
  }

  void check_partitions() {
    Extent extent{std::max<Count>(request_.min_cpus, resolution_.required_nodes.size()),
                  request_.min_nodes, request_.max_nodes, std::nullopt};
    if (request_.time) extent.minutes = request_.time->clip(kEndlessMinutes);
    enforce([&](const Partition& partition) -> std::optional<Finding> {
      Findings findings = check_partition(request_, resolution_, route(partition),
                                          partition.schedules ? extent : Extent(), cluster_);
      if (findings.empty()) return std::nullopt;
      return findings[0];
    });
    check_longest_time();
    if (request_.memory && cluster_.partition_enforcement != PartitionEnforcement::No) {
      enforce([&](const Partition& partition) {
        return size_job(request_, resolution_, partition, cluster_).over_max_memory;
      });
    }
  }

  void check_longest_time() {
    if (resolution_.qos[0] != nullptr && resolution_.qos[0]->lifts_max_time) return;
    const Partition& longest = **std::max_element(
        resolution_.partitions.begin(), resolution_.partitions.end(),
        [](auto* a, auto* b) { return a->max_time.value() < b->max_time.value(); });
    const auto over = [&](Count minutes, ErrorCode code) {
      if (longest.max_time.allows(minutes)) return;
      refuse(never(Cause::PartitionMaxTime, longest.name, kTime, longest.max_time.value(), minutes),
             code);
    };
    if (request_.time_min) {
      over(*request_.time_min, ErrorCode::InvalidTimeMin);
    } else if (result_.time && cluster_.partition_enforcement != PartitionEnforcement::No) {
      over(result_.time->clip(kEndlessMinutes), ErrorCode::InvalidTime);
    }
  }

  void check_licences() {
    for (const LicenceRequest& licence : request_.licences) {
      const Count total = site_.licences(licence.name).value_or(licence.count);
      if (licence.count <= total) continue;
      Finding finding = never(Cause::Licences, {}, "license", total, licence.count);
      finding.subject = licence.name;
      refuse(finding, ErrorCode::InvalidLicences);
    }
  }

  // Slurm's figures before it has chosen nodes: what was typed, and the first partition's defaults.
  [[nodiscard]] Amounts estimate() const {
    Amounts amounts(cluster_.resources.size());
    const Count nodes = lowest_node_count(request_, resolution_, cluster_);
    const Count gpus = gpu_total(request_, nodes);
    amounts[kNode] = nodes;
    amounts[kCpu] = std::max<Count>(request_.min_cpus, resolution_.required_nodes.size());
    if (cluster_.dialect.gpus_raise_estimate) {
      amounts[kCpu] = std::max(amounts[kCpu], multiply(gpus, request_.cpus_per_gpu));
    }
    Memory memory = request_.memory.value_or(first_.default_memory);
    if (memory.mib == 0 && first_.nodes > 0)
      memory = {Memory::Per::Node, cluster_.kinds[first_.first_kind].memory};
    amounts[kMemory] = multiply(memory.mib, memory.per == Memory::Per::Cpu ? amounts[kCpu] : nodes);
    Count per_gpu = request_.memory_per_gpu;
    if (per_gpu == 0 && cluster_.dialect.gpu_default_in_estimate)
      per_gpu = first_.default_memory_per_gpu;
    if (!request_.memory && per_gpu > 0 && gpus > 0) amounts[kMemory] = multiply(gpus, per_gpu);
    count_extras(amounts, request_, nodes, cluster_);
    count_billing(amounts, first_, cluster_);
    return amounts;
  }

  // A job that has no time limit yet takes the longest that the limits allow.
  void check_time(const LimitInForce& limit, Count rate, const Route& route) {
    if (rate == 0) return;
    const bool strict = route.denies_on_limit();
    const Count longest = limit.value / rate;
    if (!result_.time) {
      result_.time = longest > 0 ? Cap(longest) : route.partition->max_time;
      result_.time_from_limits = true;
    } else if (result_.time_from_limits && (strict || limit.qos != nullptr)) {
      result_.time = Cap(result_.time->clip(longest));
    }
    const Count minutes = result_.time->clip(kEndlessMinutes);
    if (strict && minutes > longest)
      refuse_by(limit, Verdict::Never, multiply(minutes, rate), route);
  }

  void refuse_by(const LimitInForce& limit, Verdict verdict, Count requested, const Route& route) {
    const Finding finding = limit.finding(verdict, requested, route, cluster_);
    refuse(finding, ErrorCode::AccountingPolicy, finding.reason());
  }

  void check_queue(const LimitInForce& limit, const Route& route) {
    const Count before = charged_to(limit, earlier_);
    const Count jobs = add(resolution_.jobs, before);
    if (route.partition == &first_) result_.charges.push_back(charge_for(limit, resolution_.jobs));
    if (add(limit.used, jobs) <= limit.value) return;
    refuse_by(limit, jobs > limit.value ? Verdict::Never : Verdict::Retry, jobs, route);
    result_.findings.back().earlier = before;
  }

  void check_amount(const LimitInForce& limit, const Amounts& amounts, const Route& route) {
    const Scope scope = row_of(limit.limit).scope;
    const Count amount = amounts[limit.resource] / (scope == Scope::Node ? amounts[kNode] : 1);
    if (scope == Scope::Minimum ? amount < limit.value : amount > limit.value) {
      return refuse_by(limit, Verdict::Never, amount, route);
    }
    if (scope == Scope::Minimum || scope == Scope::Node || resolution_.partitions.size() > 1)
      return;

    // Slurm checks the sum of the components that share an association again, and names no reason.
    LimitInForce shared = limit;
    shared.association = route.association;
    result_.charges.push_back(charge_for(shared, amount, true));
    const Count before = charged_to(shared, earlier_, true);
    if (!summed_ && add(before, amount) > limit.value) {
      summed_ = limit.finding(Verdict::Never, add(before, amount), route, cluster_);
      summed_->earlier = before;
    }
  }

  void check_limits(const Route& route, const Amounts& amounts) {
    const bool strict = route.denies_on_limit();
    for (const LimitInForce& limit : limits_in_force(route, cluster_, Stage::Submission)) {
      const Measure measure = row_of(limit.limit).measure;
      if (measure == Measure::QueuedJobs) check_queue(limit, route);
      if (measure == Measure::Minutes) check_time(limit, 1, route);
      if (measure == Measure::ResourceMinutes && strict)
        check_time(limit, amounts[limit.resource], route);
      if (measure == Measure::Resource && strict) check_amount(limit, amounts, route);
    }
  }

  const Request& request_;
  const Resolution& resolution_;
  Site& site_;
  const Cluster& cluster_;
  const Partition& first_;
  const Charges& earlier_;
  std::optional<Finding> summed_;
  SubmitCheck result_;
};

}  // namespace

Charge charge_for(const LimitInForce& limit, Count amount, bool estimate) {
  return {limit.association != nullptr ? limit.association->id : 0,
          limit.qos != nullptr ? limit.qos->id : 0,
          limit.limit,
          limit.resource,
          amount,
          estimate};
}

Count charged_to(const LimitInForce& limit, const Charges& charges, bool estimate) {
  const Charge key = charge_for(limit, 0);
  Count sum = 0;
  for (const Charge& charge : charges) {
    if (charge.association == key.association && charge.qos == key.qos &&
        charge.limit == key.limit && charge.resource == key.resource &&
        charge.estimate == estimate) {
      sum = add(sum, charge.amount);
    }
  }
  return sum;
}

SubmitCheck check_submission(const Request& request, const Resolution& resolution, Site& site,
                             const Charges& earlier) {
  return SubmitChecker(request, resolution, site, earlier).run();
}

}  // namespace sgate
