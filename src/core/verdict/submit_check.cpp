#include "core/verdict/submit_check.hpp"

#include "core/allocation/job_size.hpp"
#include "core/limits/partition_limits.hpp"

namespace sgate {
namespace {

class SubmitChecker {
 public:
  SubmitChecker(const Request& request, const Resolution& resolution, UserView& view,
                const HetUsage& earlier)
      : request_(request),
        resolution_(resolution),
        view_(view),
        cluster_(view.cluster()),
        first_(*resolution.partitions[0]),
        earlier_(earlier) {}

  SubmitCheck run() {
    result_.time = request_.time ? request_.time : first_.default_time;
    view_.steps.spend(6 * resolution_.partitions.size());
    check_partitions();
    check_licenses();
    const TresCounts counts = cluster_.enforces_limits ? estimate() : TresCounts();
    // Slurm checks the limits in every listed partition, but only for the QOS of highest priority.
    for (const Partition* partition : resolution_.partitions)
      check_limits(route(*partition), counts);
    result_.after_node_test = !result_.refusal && summed_;
    if (result_.after_node_test) refuse(*summed_, ErrorCode::AccountingPolicy);
    return std::move(result_);
  }

 private:
  Route route(const Partition& partition) {
    return route_through(view_, partition, resolution_.association, resolution_.qos[0],
                         resolution_.account);
  }

  void refuse(const Finding& finding, ErrorCode code, std::string slurm_line = {}) {
    if (!result_.refusal) result_.refusal = {code, std::move(slurm_line)};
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
    PartitionCheckInput input{.cpus = requested_cpus(request_, resolution_),
                              .min_nodes = request_.min_nodes,
                              .max_nodes = request_.max_nodes};
    if (!input.min_nodes && cluster_.behaviour.min_nodes_defaults_to_one)
      input.min_nodes = std::max<Count>(resolution_.required_nodes.size(), 1);
    if (request_.time) input.minutes = request_.time->clip(kEndlessMinutes);
    enforce([&](const Partition& partition) -> std::optional<Finding> {
      Findings findings =
          check_partition(request_, resolution_, route(partition),
                          partition.state_sched ? input : PartitionCheckInput(), cluster_);
      if (findings.empty()) return std::nullopt;
      return findings[0];
    });
    check_node_count(input.min_nodes.value_or(1));
    check_longest_time();
    if (request_.memory && cluster_.partition_enforcement != PartitionEnforcement::No) {
      enforce([&](const Partition& partition) {
        return size_job(request_, resolution_, partition, cluster_).over_max_memory;
      });
    }
  }

  void check_node_count(Count min_nodes) {
    const Partition& widest = **std::ranges::max_element(
        resolution_.partitions, {},
        [](const Partition* partition) { return partition->max_nodes.value(); });
    const bool lifted = resolution_.qos[0] != nullptr && resolution_.qos[0]->partition_max_nodes;
    if (cluster_.partition_enforcement != PartitionEnforcement::No && !lifted &&
        !widest.max_nodes.allows(min_nodes))
      refuse(
          never(Cause::PartitionMaxNodes, widest.name, "node", widest.max_nodes.value(), min_nodes),
          ErrorCode::InvalidNodeCount);
    const Count raised = lowest_node_count(request_, resolution_, cluster_);
    if (cluster_.behaviour.refuses_fewer_tasks_than_nodes && raised > min_nodes &&
        request_.tasks.value_or(raised) < raised)
      refuse(never(Cause::PartitionMinNodes, first_.name, "node", raised, min_nodes),
             ErrorCode::InvalidNodeCount);
  }

  void check_longest_time() {
    if (resolution_.qos[0] != nullptr && resolution_.qos[0]->partition_time_limit) return;
    const Partition& longest = **std::ranges::max_element(
        resolution_.partitions,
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

  void check_licenses() {
    for (const LicenseRequest& license : request_.licenses) {
      const Count total = view_.licenses(license.name).value_or(license.count);
      if (license.count <= total) continue;
      Finding finding = never(Cause::Licenses, {}, "license", total, license.count);
      finding.name = license.name;
      refuse(finding, ErrorCode::InvalidLicenses);
    }
  }

  // Slurm's tres_req_cnt: what the user asked for, with the defaults of the first partition.
  [[nodiscard]] TresCounts estimate() const {
    TresCounts counts(cluster_.tres_names.size());
    const Count nodes = lowest_node_count(request_, resolution_, cluster_);
    const Count gpus = gpu_total(request_, nodes);
    counts[kNode] = nodes;
    counts[kCpu] = requested_cpus(request_, resolution_);
    if (cluster_.behaviour.gpus_raise_estimate) {
      counts[kCpu] = std::max(counts[kCpu], multiply(gpus, request_.cpus_per_gpu));
    }
    Memory memory = request_.memory.value_or(first_.default_memory);
    if ((memory.is_all() || (request_.memory && memory.mib == 0)) && first_.nodes > 0)
      memory = {Memory::Per::Node, cluster_.kinds[first_.first_kind].memory};
    counts[kMemory] = multiply(memory.mib, memory.per == Memory::Per::Cpu ? counts[kCpu] : nodes);
    Count per_gpu = request_.memory_per_gpu;
    if (per_gpu == 0 && cluster_.behaviour.gpu_default_in_estimate)
      per_gpu = first_.default_memory_per_gpu;
    if (!request_.memory && per_gpu > 0 && gpus > 0) counts[kMemory] = multiply(gpus, per_gpu);
    count_licenses_and_gres(counts, request_, nodes, cluster_);
    count_gres_of_sockets(counts);
    count_billing(counts, first_, cluster_);
    return counts;
  }

  // Here --gpus-per-socket counts for each socket that the job names, though it may get fewer.
  void count_gres_of_sockets(TresCounts& counts) const {
    if (!request_.min_nodes || !request_.sockets_per_node) return;
    const Count sockets = multiply(*request_.min_nodes, *request_.sockets_per_node);
    for (const GresRequest& gres : request_.gres) {
      for (const std::string_view type : {std::string_view(), gres.type}) {
        if (const auto id = cluster_.find_tres("gres", gres.name, type))
          counts[*id] = std::max(counts[*id], multiply(gres.per_socket, sockets));
      }
    }
  }

  // A job that has no time limit yet takes the longest that the limits allow.
  void check_time(const LimitInForce& limit, Count rate, const Route& route) {
    if (rate == 0) return;
    const bool strict = route.denies_on_limit();
    const Count longest = divide(limit.value, rate);
    if (!result_.time) {
      result_.time = longest > 0 ? MaybeUnlimited(longest) : route.partition->max_time;
      result_.time_from_limits = true;
    } else if (result_.time_from_limits && (strict || limit.qos != nullptr)) {
      result_.time = MaybeUnlimited(result_.time->clip(longest));
    }
    const Count minutes = result_.time->clip(kEndlessMinutes);
    if (strict && minutes > longest) {
      refuse_by(limit, Verdict::Never, multiply(minutes, rate), route);
    } else if (strict && row_of(limit.limit).measure == Measure::TresMinutes) {
      check_sum(limit, multiply(minutes, rate), route);
    }
  }

  void refuse_by(const LimitInForce& limit, Verdict verdict, Count requested, const Route& route) {
    const Finding finding = limit.finding(verdict, requested, route, cluster_);
    refuse(finding, ErrorCode::AccountingPolicy, finding.reason());
  }

  void check_queue(const LimitInForce& limit, const Route& route) {
    const Count before = earlier_usage(limit, Stage::Submission, earlier_);
    const Count jobs = add(resolution_.jobs, before);
    if (route.partition == &first_)
      result_.het_usage.push_back(usage_of(limit, Stage::Submission, resolution_.jobs));
    if (add(limit.used, jobs) <= limit.value) return;
    refuse_by(limit, jobs > limit.value ? Verdict::Never : Verdict::Retry, jobs, route);
    result_.findings.back().earlier = before;
  }

  void check_amount(const LimitInForce& limit, const TresCounts& counts, const Route& route) {
    const Scope scope = row_of(limit.limit).scope;
    const Count amount = divide(counts[limit.resource], scope == Scope::Node ? counts[kNode] : 1);
    if (scope == Scope::Minimum ? amount < limit.value : amount > limit.value) {
      return refuse_by(limit, Verdict::Never, amount, route);
    }
    if (scope != Scope::Minimum && scope != Scope::Node) check_sum(limit, amount, route);
  }

  // Slurm also checks the sum of the components that share an association, and prints no reason.
  void check_sum(const LimitInForce& limit, Count amount, const Route& route) {
    if (resolution_.partitions.size() > 1) return;
    LimitInForce shared = limit;
    shared.association = route.association;
    result_.het_usage.push_back(usage_of(shared, Stage::Submission, amount));
    const Count before = earlier_usage(shared, Stage::Submission, earlier_);
    if (!summed_ && add(before, amount) > limit.value) {
      summed_ = limit.finding(Verdict::Never, add(before, amount), route, cluster_);
      summed_->earlier = before;
    }
  }

  void check_limits(const Route& route, const TresCounts& counts) {
    const bool strict = route.denies_on_limit();
    for (const LimitInForce& limit : limits_in_force(route, cluster_, Stage::Submission)) {
      view_.steps.spend(2 + earlier_.size() / 16);
      const Measure measure = row_of(limit.limit).measure;
      if (measure == Measure::QueuedJobs) check_queue(limit, route);
      if (measure == Measure::Minutes) check_time(limit, 1, route);
      if (measure == Measure::TresMinutes && strict)
        check_time(limit, counts[limit.resource], route);
      if (measure == Measure::Tres && strict) check_amount(limit, counts, route);
    }
  }

  const Request& request_;
  const Resolution& resolution_;
  UserView& view_;
  const Cluster& cluster_;
  const Partition& first_;
  const HetUsage& earlier_;
  std::optional<Finding> summed_;
  SubmitCheck result_;
};

}  // namespace

SubmitCheck check_submission(const Request& request, const Resolution& resolution, UserView& view,
                             const HetUsage& earlier) {
  const HetUsage none;
  return SubmitChecker(request, resolution, view,
                       view.cluster().behaviour.checks_components_alone ? none : earlier)
      .run();
}

}  // namespace sgate
