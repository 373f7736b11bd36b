#include "core/verdict/schedule_check.hpp"

#include "core/allocation/as_written.hpp"
#include "core/limits/partition_limits.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

// A limit per node or a minimum can be met on more nodes. After this many further node counts of
// one NodeSet, the search stops and the job is taken to pass.
constexpr Count kWidthsToTry = 64;

// Whether a job is held against the bounds that favour it, or against those that do not.
enum class Case { Best, Worst };

bool may_pass_on_more_nodes(const Finding& finding) {
  return finding.verdict != Verdict::Never || finding.has_scope(Scope::Node) ||
         finding.has_scope(Scope::Minimum);
}

bool is_partition_node_limit(const Finding& finding) {
  return finding.kind() == CauseKind::PartitionNodes || finding.cause == Cause::PartitionMinNodes ||
         finding.cause == Cause::PartitionMaxNodes;
}

// Whether Slurm comes to the limit only once it has picked nodes.
bool is_met_on_nodes(const Finding& finding) {
  return finding.measures(Measure::Tres) || finding.measures(Measure::TresMinutes);
}

// Ranks allocations: the lower the result, the closer the job is to starting.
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
                  UserView& view, const ScheduleCheckOptions& options)
      : request_(request),
        resolution_(resolution),
        route_(route),
        view_(view),
        cluster_(view.cluster()),
        options_(options),
        limits_(limits_in_force(route, cluster_, Stage::Scheduling)),
        node_limit_(tightest_node_limit(limits_, NodeLimit::ChosenBySlurm)),
        estimator_({request, *route.partition, cluster_,
                    size_job(request, resolution, *route.partition, cluster_)},
                   resolution) {}

  RouteResult run() {
    resolution_.steps->spend(10 + limits_.size());
    result_.route = route_;
    result_.size = size();
    result_.time = options_.time.value_or(route_.partition->max_time);
    check_partition_limits();
    const bool partition_admits = result_.findings.empty();
    for (const LimitInForce& limit : limits_) check_whole_job(limit);
    if (options_.as_written) return finish_as_written(partition_admits);
    const bool has_nodes = check_allocations(partition_admits);
    if (const auto stall = has_nodes ? estimator_.sure_stall() : std::nullopt)
      result_.findings.push_back(*stall);
    if (options_.question != Question::CanEverStart && has_nodes) survey();
    if (worst(result_.findings) == Verdict::Never) choose_refusal(partition_admits, has_nodes);
    if (options_.earlier != nullptr && result_.allocation) {
      record_het_usage();
      result_.node_test = node_test();
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] const JobSize& size() const { return estimator_.job().size; }

  RouteResult finish_as_written(bool partition_admits) {
    for (const Finding& finding : breaches_as_written()) add_finding(result_.findings, finding);
    node_test_ = NodeTest::Unknown;
    fewest_nodes_ = fewest_of_one_kind_ = size().min_nodes;
    if (worst(result_.findings) == Verdict::Never)
      choose_refusal(partition_admits, estimator_.has_node_set());
    result_.tries_nodes = false;
    result_.size = size_job(request_, resolution_, *route_.partition, cluster_);
    return std::move(result_);
  }

  [[nodiscard]] Count scaled(Count minutes) const {
    const Qos* const qos = route_.job_qos;
    if (qos == nullptr || !qos->usage_factor_safe || qos->usage_factor < 0) return minutes;
    return std::min(truncate(static_cast<double>(minutes) * qos->usage_factor), kEndlessMinutes);
  }

  // Backfill can start a job with its --time-min, so that counts against MaxTime and TRES-minutes.
  // MaxWall is compared with the full --time before backfill sees the job.
  [[nodiscard]] std::optional<Count> shortest_time() const {
    if (request_.time_min) return request_.time_min;
    if (request_.deadline != 0 && !request_.time) return 1;
    if (!options_.time) return std::nullopt;
    return options_.time->clip(kEndlessMinutes);
  }

  [[nodiscard]] Count billed_minutes() const {
    // Backfill does not always try the --time-min, so a fix must fit with its full time.
    if (options_.question == Question::SureToStart && request_.time_min && options_.time)
      return scaled(options_.time->clip(kEndlessMinutes));
    if (cluster_.preempts && route_.job_qos != nullptr && route_.job_qos->no_reserve)
      return scaled(1);
    return scaled(shortest_time().value_or(
        route_.partition->default_time.value_or(MaybeUnlimited()).clip(kEndlessMinutes)));
  }

  // A running job's UsageFactor applies even without UsageFactorSafe, and Slurm starts components
  // in an order of its own. So one that may count for less than its minutes is left out of a sum.
  [[nodiscard]] bool is_summed_with_components(const LimitRow& row) const {
    const Qos* const qos = route_.job_qos;
    if (row.measure != Measure::TresMinutes) return true;
    return row.scope != Scope::Cumulative &&
           (qos == nullptr || qos->usage_factor < 0 || qos->usage_factor >= 1);
  }

  [[nodiscard]] Count earlier(const LimitInForce& limit) const {
    const LimitRow& row = row_of(limit.limit);
    return options_.earlier != nullptr && is_shared(row.scope) && is_summed_with_components(row)
               ? earlier_usage(limit, Stage::Scheduling, *options_.earlier)
               : 0;
  }

  void check_partition_limits() {
    const PartitionCheckInput input{
        .cpus = request_.min_cpus,
        .min_nodes = size().min_nodes,
        .max_nodes = top_of_node_range(request_, *route_.partition, cluster_),
        .minutes = shortest_time()};
    result_.findings = check_partition(request_, resolution_, route_, input, cluster_);
    if (size().over_max_memory) result_.findings.push_back(*size().over_max_memory);
  }

  // Where only the second QOS's LimitFactor puts a job over GrpTRES=node, the account's jobs under
  // another QOS can hold more nodes. The job may start on those, since they count once.
  [[nodiscard]] bool may_join_other_jobs(const LimitInForce& limit, Count nodes) const {
    return limit.limit == LimitId::GrpTres && limit.resource == kNode && !size().whole_nodes &&
           nodes <= limit.value_for_node_count && options_.question != Question::SureToStart;
  }

  // `room` is the part of the limit's usage that the job can share, such as nodes already in use.
  void compare(Findings& findings, const LimitInForce& limit, Count amount, Count room = 0) const {
    const Scope scope = row_of(limit.limit).scope;
    const Count before = earlier(limit);
    const Count asked = add(amount, before);
    if (asked == 0 && scope != Scope::Minimum) return;
    const bool free_of_charge = row_of(limit.limit).measure == Measure::TresMinutes &&
                                route_.job_qos != nullptr && route_.job_qos->usage_factor == 0;
    const Count used =
        free_of_charge || options_.question == Question::CanEverStart ? 0 : limit.used;

    bool breaks = scope == Scope::Minimum
                      ? asked < limit.value
                      : asked > limit.value && !may_join_other_jobs(limit, asked);
    bool full = is_shared(scope) && subtract(add(asked, used), room) > limit.value;
    if (scope == Scope::Cumulative) {
      // Sites set GrpTRESMins=0 until they grant more, so such a job only waits.
      breaks = breaks && cluster_.enforces_safe && limit.value > 0;
      full =
          used >= limit.value || (cluster_.enforces_safe &&
                                  add(add(asked, used), limit.running_minutes_left) > limit.value);
    }
    if (!breaks && (!full || options_.question == Question::CanEverStart)) return;
    findings.push_back(
        limit.finding(breaks ? Verdict::Never : Verdict::Waits, asked, route_, cluster_));
    findings.back().earlier = before;
  }

  void check_whole_job(const LimitInForce& limit) {
    const Measure measure = row_of(limit.limit).measure;
    if (measure == Measure::RunningJobs) compare(result_.findings, limit, 1);
    if (measure == Measure::Minutes && options_.time)
      compare(result_.findings, limit, scaled(minutes_held_against(limit)));
  }

  // Slurm lowers a time that came from limits to fit each QOS, but of the associations only the
  // nearest that limits time. So a parent's lower GrpWall can keep such a job out.
  [[nodiscard]] Count minutes_held_against(const LimitInForce& limit) const {
    Count minutes = options_.time->clip(kEndlessMinutes);
    if (!options_.time_from_limits) return minutes;
    if (limit.association == nullptr) return std::min(minutes, limit.value);
    const auto is_on_time = [](const LimitValue& one) {
      return row_of(one.limit).measure == Measure::Minutes;
    };
    const auto nearest = std::ranges::find_if(limits_, [&](const LimitInForce& one) {
      return one.association != nullptr && is_on_time(one);
    });
    for (const LimitValue& own : nearest->association->limits) {
      if (is_on_time(own)) minutes = std::min(minutes, own.value);
    }
    return minutes;
  }

  // Nodes that the owner's jobs already run on are not counted twice.
  [[nodiscard]] Count shareable_nodes(const LimitInForce& limit,
                                      const AllocationBounds& allocation) const {
    if (limit.resource != kNode || row_of(limit.limit).measure != Measure::Tres ||
        size().whole_nodes)
      return 0;
    const Count spare_cpus =
        subtract(multiply(limit.used, allocation.fit.kind->cpus), limit.used_cpus);
    return std::min(
        {allocation.nodes, limit.used,
         divide(spare_cpus,
                std::max<Count>(divide_up(allocation.least[kCpu], allocation.nodes), 1))});
  }

  [[nodiscard]] Findings check_allocation(const AllocationBounds& allocation, Case assumed) const {
    resolution_.steps->spend(
        1 + limits_.size() *
                (4 + (options_.earlier != nullptr ? options_.earlier->size() / 8 : 0)) / 4);
    Findings findings;
    const MaybeUnlimited max_nodes = partition_max_nodes();
    if (!max_nodes.allows(allocation.nodes)) {
      findings.push_back(never(Cause::PartitionMaxNodes, route_.partition->name, "node",
                               max_nodes.value(), allocation.nodes));
    }
    for (const LimitInForce& limit : limits_) {
      const LimitRow& row = row_of(limit.limit);
      if (row.measure != Measure::Tres && row.measure != Measure::TresMinutes) continue;
      // A minimum is met most easily by the largest allocation, and a maximum by the smallest.
      const TresCounts& best = row.scope == Scope::Minimum ? allocation.most : allocation.least;
      const TresCounts& worst = row.scope == Scope::Minimum ? allocation.least : allocation.most;
      Count amount = (assumed == Case::Best ? best : worst)[limit.resource];
      if (row.scope == Scope::Node) amount = divide(amount, allocation.nodes);
      if (row.measure == Measure::TresMinutes) amount = multiply(amount, billed_minutes());
      compare(findings, limit, amount, shareable_nodes(limit, allocation));
    }
    // Slurm picks no more nodes than this, even where a LimitFactor would allow the job more. On
    // some releases --spread-job passes it.
    const bool may_spread = request_.spread_job && cluster_.behaviour.spreads_past_max_nodes;
    if (node_limit_ && (may_spread ? size().min_nodes : allocation.nodes) > node_limit_->value &&
        worst(findings) != Verdict::Never)
      findings.push_back(node_limit_->finding(Verdict::Never, allocation.nodes, route_, cluster_));
    return findings;
  }

  // Keeps the allocation that comes closest to starting. Returns false if no nodes can hold the
  // job.
  bool check_allocations(bool partition_admits) {
    Findings best;
    bool settled = false;
    for (std::size_t index = 0; index < estimator_.node_set_count() && !settled; ++index) {
      const auto node_set = estimator_.node_set(index);
      if (!node_set) continue;
      fewest_nodes_ = std::min(fewest_nodes_, node_set->min_nodes);
      if (node_set->fits.size() == 1)
        fewest_of_one_kind_ = std::min(fewest_of_one_kind_, node_set->min_nodes);
      result_.has_other_node_sets |= result_.allocation.has_value();
      for (Count nodes = node_set->min_nodes; nodes <= node_set->max_nodes && !settled; ++nodes) {
        AllocationBounds allocation =
            estimator_.allocation(*node_set, nodes, most_nodes(NodeLimit::Allowed));
        Findings findings = check_allocation(allocation, Case::Best);
        const bool go_wider = worst(findings) == Verdict::Never &&
                              std::ranges::all_of(findings, may_pass_on_more_nodes);
        if (go_wider && nodes - node_set->min_nodes >= kWidthsToTry) findings.clear();
        settled = findings.empty();
        if (!result_.allocation || distance(findings) < distance(best)) {
          best = std::move(findings);
          result_.allocation = std::move(allocation);
        }
        if (!go_wider) break;
      }
    }
    if (!result_.allocation) {
      // A job that is larger than the whole partition needs no second finding about its nodes.
      const bool said =
          !partition_admits && result_.findings[0].kind() == CauseKind::PartitionNodes;
      if (!said) result_.findings.push_back(estimator_.obstacle());
      return false;
    }
    for (const Finding& finding : best) add_finding(result_.findings, finding);
    return true;
  }

  // The QOS flag PartitionMaxNodes lifts the limit only for a job that gives a maximum of its own.
  [[nodiscard]] MaybeUnlimited partition_max_nodes() const {
    const bool has_maximum =
        request_.max_nodes || (cluster_.behaviour.tasks_are_max_nodes && request_.tasks);
    const bool lifted =
        route_.job_qos != nullptr && route_.job_qos->partition_max_nodes && has_maximum;
    return lifted ? MaybeUnlimited() : route_.partition->max_nodes;
  }

  [[nodiscard]] MaybeUnlimited most_nodes(NodeLimit which) const {
    const MaybeUnlimited by_partition = partition_max_nodes();
    const auto limit = tightest_node_limit(limits_, which);
    return limit ? MaybeUnlimited(by_partition.clip(limit->value)) : by_partition;
  }

  // Widens `least` and `most` to every allocation that an idle cluster could give.
  void survey() {
    result_.minutes = options_.time.value_or(route_.partition->max_time).clip(kEndlessMinutes);
    result_.dependable =
        estimator_.dependable() &&
        !without_matching_nodes(request_, resolution_, *route_.partition, cluster_);
    if (options_.question == Question::SureToStart || resolution_.partitions.size() > 1)
      result_.node_test = node_test();
    result_.least = result_.allocation->least;
    result_.most = result_.allocation->most;
    const MaybeUnlimited allowed = most_nodes(NodeLimit::ChosenBySlurm);
    for (std::size_t index = 0; index < estimator_.node_set_count(); ++index) {
      const auto node_set = estimator_.node_set(index);
      if (!node_set || !allowed.allows(node_set->min_nodes)) continue;
      const bool when_idle = node_set->max_nodes_when_idle > 0;
      for (const Count nodes :
           {node_set->min_nodes,
            allowed.clip(std::max(node_set->min_nodes, node_set->max_nodes_when_idle))}) {
        const AllocationBounds allocation = estimator_.allocation(*node_set, nodes);
        for (TresIndex id = 0; id < allocation.least.size(); ++id) {
          result_.least[id] = std::min(result_.least[id], allocation.least[id]);
          if (when_idle) result_.most[id] = std::max(result_.most[id], allocation.most[id]);
        }
        if (options_.question != Question::SureToStart || !when_idle) continue;
        for (const Finding& finding : check_allocation(allocation, Case::Worst))
          add_finding(result_.findings, finding);
      }
    }
  }

  NodeTest node_test() {
    if (!node_test_)
      node_test_ = foresee_node_test(estimator_, *result_.allocation, resolution_, view_);
    return *node_test_;
  }

  // A limit of one node becomes the job's maximum when Slurm picks nodes.
  [[nodiscard]] bool stalls_if_held_to_one_node() const {
    Request held = request_;
    held.max_nodes = 1;
    return stalls_for_gpus_of_one_node({held, *route_.partition, cluster_, size()},
                                       *resolution_.steps);
  }

  // Picks the error that Slurm gives, if it refuses the job too. Otherwise the error is that of the
  // first limit in the job's way.
  void choose_refusal(bool partition_admits, bool has_nodes) {
    Findings& findings = result_.findings;
    const MaybeUnlimited allowed = most_nodes(NodeLimit::ChosenBySlurm);
    // In a list, a partition's MinNodes may be above what the job was raised to.
    const bool lifted = route_.job_qos != nullptr && route_.job_qos->partition_min_nodes;
    const Count floor = lifted ? 0 : route_.partition->min_nodes;
    // Slurm picks no nodes for a job whose own maximum is below MinNodes either.
    const bool within_node_limits =
        allowed.allows(std::max(size().min_nodes, partition_admits ? floor : 0)) &&
        size().max_nodes.allows(floor);
    const bool finds_nodes = has_nodes && (!within_node_limits || allowed.allows(fewest_nodes_));
    // For a list of partitions, every release tests the nodes of each.
    const SlurmBehaviour& slurm = cluster_.behaviour;
    const bool despite_limits =
        slurm.tests_nodes_despite_partition_limits || resolution_.partitions.size() > 1;
    const auto spares_the_test = [&](const Finding& finding) {
      return (slurm.queues_over_partition_cpus && finding.cause == Cause::PartitionCpus) ||
             (slurm.queues_over_partition_node_limits && is_partition_node_limit(finding));
    };
    const bool tries_nodes =
        partition_admits ||
        (despite_limits && std::ranges::none_of(findings, spares_the_test) &&
         admits_account(route_, cluster_) && admits_qos(*route_.partition, route_.job_qos));
    const auto is_over_a_time_limit = [](const Finding& finding) {
      return finding.verdict == Verdict::Never && finding.measures(Measure::Minutes);
    };
    const bool waits =
        std::ranges::any_of(findings, is_over_a_time_limit) ||
        waits_before_node_test(limits_,
                               options_.time && !options_.time_from_limits
                                   ? std::optional(scaled(options_.time->clip(kEndlessMinutes)))
                                   : std::nullopt,
                               cluster_);

    // Here Slurm holds --time against MaxTime, not --time-min.
    const bool is_over_max_time = request_.time_min && options_.time &&
                                  !route_.partition->max_time.allows(options_.time->value());
    const bool too_long = request_.time_min && is_too_long_to_test(options_.time, resolution_,
                                                                   *route_.partition, cluster_);
    const bool is_tested = !waits && !too_long &&
                           refuses_without_nodes(estimator_, resolution_, view_) &&
                           !(allowed.value() == 1 && stalls_if_held_to_one_node());
    result_.is_passed_over = !tries_nodes;
    result_.tests_nodes = tries_nodes && is_tested && within_node_limits;
    result_.tries_nodes = result_.tests_nodes && partition_admits && finds_nodes &&
                          !is_over_max_time && request_.reservation.empty();
    if (!partition_admits && cluster_.partition_enforcement != PartitionEnforcement::No) {
      result_.refusal = {ErrorCode::PartitionConfiguration, {}};
      // With a list of QOS, Slurm may give another error, for a QOS of lower priority.
      result_.slurm_refuses = is_tested || resolution_.qos.size() > 1;
    } else if (tries_nodes && !finds_nodes) {
      result_.refusal = {ErrorCode::NodeConfiguration, std::string(estimator_.choice().slurm_line)};
      // Slurm queues a job whose node count is over a limit before it tries to pick nodes, unless
      // no node is of use to the job at all.
      result_.slurm_refuses =
          (is_tested && (within_node_limits || !result_.refusal.slurm_line.empty())) ||
          (!waits && !too_long && !request_.held &&
           finds_no_reserved_node(estimator_.job(), resolution_, view_));
    } else if (findings[0].cause == Cause::NodesOutsidePartition &&
               std::ranges::all_of(std::span(findings).subspan(1), is_met_on_nodes)) {
      // Slurm's check of a queued job's partition leaves out its --nodelist, so it goes on to pick
      // nodes.
      result_.refusal = {ErrorCode::NodeConfiguration, {}};
      result_.slurm_refuses = is_tested;
    } else if (!partition_admits) {
      result_.refusal = {row_of(findings[0].cause).code, findings[0].reason()};
      if (result_.tests_nodes) follow_node_test(partition_admits);
    } else {
      result_.refusal = {ErrorCode::AccountingPolicy,
                         std::ranges::find(findings, Verdict::Never, &Finding::verdict)->reason()};
      if (waits || request_.held) return;
      if (within_node_limits) return follow_node_test(partition_admits);
      // A job that only its QOS let past MaxNodes meets it again when Slurm picks nodes.
      const bool meets_max_nodes = cluster_.partition_enforcement != PartitionEnforcement::No &&
                                   !partition_max_nodes().allows(request_.min_nodes.value_or(1));
      result_.slurm_refuses =
          meets_max_nodes || finds_no_reserved_node(estimator_.job(), resolution_, view_);
    }
  }

  // Slurm may find no nodes before it gets to the job's limit, and its words for that must stand.
  // If the job is sure to break the limit, the gate need not know: it refuses in those words, which
  // are right whether Slurm would have said them or would have queued the job for good.
  void follow_node_test(bool partition_admits) {
    // Slurm does not search for the one mixture of nodes that holds the job within a node limit.
    const MaybeUnlimited allowed = most_nodes(NodeLimit::ChosenBySlurm);
    const bool needs_a_mixture =
        !allowed.allows(std::min(fewest_of_one_kind_, route_.partition->nodes));
    const NodeTest test =
        std::max(node_test(), needs_a_mixture ? NodeTest::Unknown : NodeTest::Passes);
    if (test == NodeTest::Unknown) result_.refusal = {ErrorCode::NodeConfiguration, {}};
    // For segments Slurm has words of its own, so the gate cannot tell which it would say.
    const bool may_fail_for_segments = request_.segment > 0;
    result_.slurm_refuses =
        test == NodeTest::Fails ||
        (test == NodeTest::Unknown &&
         (may_fail_for_segments || (partition_admits && !is_sure_to_break_a_limit())));
  }

  // Fewer usable nodes than the model has cannot bring a job below a maximum. They can bring it to
  // a minimum if it then takes more whole nodes, or more cores for its GRES. That says nothing of a
  // job whose size the model does not cover.
  [[nodiscard]] bool is_sure_to_break_a_limit() const {
    const bool may_grow = size().whole_nodes || size().memory.is_all() || !request_.gres.empty();
    const auto is_sure = [&](const Finding& finding) {
      return finding.verdict == Verdict::Never && !(may_grow && finding.has_scope(Scope::Minimum));
    };
    const bool is_covered = !estimator_.approximate() && !estimator_.job().has_feature_counts() &&
                            !view_.reserves_cores(request_.reservation);
    return is_covered || options_.as_written ? std::ranges::any_of(result_.findings, is_sure)
                                             : !breaches_as_written().empty();
  }

  // The limits that the job breaks on any nodes at all, and on any number of them.
  [[nodiscard]] Findings breaches_as_written() const {
    PartitionRequest job{request_, *route_.partition, cluster_,
                         size_job(request_, resolution_, *route_.partition, cluster_)};
    // Any reservation of a list may be one of cores.
    job.size.whole_nodes &=
        !view_.reserves_cores(request_.reservation) && !contains(request_.reservation, ",");
    Findings findings =
        check_allocation(allocation_as_written(job, *resolution_.steps), Case::Best);
    const auto is_too_large_on_each = [&](const Finding& finding) {
      return finding.has_scope(Scope::Node) && finding.resource == "cpu" && job.size.whole_nodes &&
             cluster_.hardware_is_fixed(job.partition) && finding.value < job.partition.least_cpus;
    };
    std::erase_if(findings, [&](const Finding& finding) {
      return may_pass_on_more_nodes(finding) && !is_too_large_on_each(finding);
    });
    for (Finding& finding : findings) {
      if (is_too_large_on_each(finding)) finding.requested = job.partition.least_cpus;
    }
    return findings;
  }

  // Records the least that this component adds to the limits that later components share.
  void record_het_usage() {
    TresCounts least = result_.allocation->least;
    for (const NodeSet& node_set : estimator_.node_sets()) {
      const TresCounts other = estimator_.allocation(node_set, node_set.min_nodes).least;
      for (TresIndex id = 0; id < least.size(); ++id) least[id] = std::min(least[id], other[id]);
    }
    result_.fewest_nodes = least[kNode];
    for (const LimitInForce& limit : limits_) {
      const LimitRow& row = row_of(limit.limit);
      const auto record = [&](Count amount) {
        result_.het_usage.push_back(usage_of(limit, Stage::Scheduling, amount));
      };
      if (row.measure == Measure::RunningJobs) record(1);
      if (row.measure == Measure::Tres) record(least[limit.resource]);
      if (row.measure == Measure::TresMinutes && is_summed_with_components(row))
        record(multiply(least[limit.resource], billed_minutes()));
    }
  }

  const Request& request_;
  const Resolution& resolution_;
  const Route& route_;
  UserView& view_;
  const Cluster& cluster_;
  const ScheduleCheckOptions& options_;
  std::vector<LimitInForce> limits_;
  std::optional<LimitInForce> node_limit_;
  AllocationEstimator estimator_;
  Count fewest_nodes_ = kLargestCount;  // that can hold the job, whatever the limits
  Count fewest_of_one_kind_ = kLargestCount;
  std::optional<NodeTest> node_test_;
  RouteResult result_;
};

}  // namespace

RouteResult check_schedule(const Request& request, const Resolution& resolution, const Route& route,
                           UserView& view, const ScheduleCheckOptions& options) {
  return ScheduleChecker(request, resolution, route, view, options).run();
}

}  // namespace sgate
