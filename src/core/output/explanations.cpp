#include "core/output/explanations.hpp"

#include <fmt/core.h>

#include <set>

#include "core/limits/usable_routes.hpp"
#include "core/util/strings.hpp"
#include "core/verdict/other_causes.hpp"

namespace sgate {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t kMostRoutesNamed = 200;

std::string cpus_of_each_gpu(const Request& request, const JobSize& size) {
  return fmt::format("each GPU brings {}{}", format_quantity("cpu", size.cpus_per_gpu),
                     request.cpus_per_gpu > 0 ? "" : " (DefCpuPerGPU)");
}

// A line that begins with these words may have been given already.
void explain_cpus_per_gpu(Lines& lines, const Request& request, const JobSize& size) {
  if (size.cpus_per_gpu == 0) return;
  std::string line = cpus_of_each_gpu(request, size);
  if (std::ranges::none_of(lines, [&](const std::string& one) { return one.starts_with(line); }))
    lines.push_back(std::move(line));
}

void explain_added_cpus(Lines& lines, const RouteResult& route_result) {
  if (!route_result.size.memory_added_cpus) return;
  lines.push_back(fmt::format("Slurm adds CPUs to keep the memory within {} per CPU (MaxMemPerCPU)",
                              format_memory(route_result.route.partition->max_memory->mib)));
}

void explain_cpus(Lines& lines, const Request& request, const RouteResult& route_result) {
  const JobSize& size = route_result.size;
  const AllocationBounds& allocation = *route_result.allocation;
  const NodeKind& kind = *allocation.fit.kind;
  const Count asked = request.min_cpus;
  if (size.whole_nodes) {
    lines.push_back(fmt::format("{} takes {} whole, and every CPU and GPU on a node counts{}",
                                request.exclusive ? "--exclusive" : "this partition",
                                format_quantity("node", allocation.nodes),
                                allocation.mixed ? "" : fmt::format(" ({} CPUs each)", kind.cpus)));
    return;
  }
  if (allocation.least[kCpu] <= asked) return;
  explain_added_cpus(lines, route_result);
  explain_cpus_per_gpu(lines, request, size);
  if (route_result.route.partition->unit == Unit::Socket) {
    lines.push_back(
        fmt::format("this partition hands out whole sockets, and each counts as {} CPUs",
                    kind.cores_per_socket * kind.threads));
  } else if (allocation.fit.threads < kind.threads && size.cpus_per_task == 1 &&
             route_result.route.partition->unit == Unit::Core) {
    lines.push_back(fmt::format(
        "{} a whole core, which counts as {} CPUs",
        asked == 1 ? "its task takes" : fmt::format("each of the {} tasks takes", asked),
        kind.threads));
  } else if (kind.threads > 1 && route_result.route.partition->unit == Unit::Core) {
    lines.push_back(fmt::format("it takes {}, and each counts as {} CPUs",
                                format_quantity(kCores, allocation.least_cores), kind.threads));
  }
}

void explain_memory(Lines& lines, const Request& request, const JobSize& size,
                    const AllocationBounds* allocation) {
  const std::string_view origin =
      request.memory || request.memory_per_gpu > 0 ? "" : ", the default here";
  if (size.memory_per_gpu > 0) {
    lines.push_back(
        fmt::format("memory is {} for each GPU{}", format_memory(size.memory_per_gpu), origin));
  } else if (size.memory.is_all()) {
    lines.push_back(fmt::format("{} takes all the memory of each node",
                                request.memory ? "--mem=0" : "a job without --mem"));
  } else if (size.memory.per == Memory::Per::Cpu) {
    const Memory asked = allocation != nullptr ? size.memory : request.memory.value_or(size.memory);
    lines.push_back(fmt::format("memory is {} for each CPU{}{}", format_memory(asked.mib),
                                size.whole_nodes ? " of a whole node" : "", origin));
  } else if (allocation != nullptr && allocation->nodes > 1) {
    lines.push_back(fmt::format("memory is {} on each of {} nodes{}",
                                format_memory(size.memory.mib), allocation->nodes, origin));
  }
}

void explain_gres(Lines& lines, const Request& request, const AllocationBounds& allocation,
                  const Finding& finding, const Cluster& cluster) {
  if (allocation.nodes == 1 || request.gres.size() != 1) return;
  const GresRequest& gres = request.gres[0];
  const auto id = cluster.find_tres("gres", gres.name);
  if (gres.per_node > 0) {
    lines.push_back(fmt::format("it takes {} on each of {} nodes",
                                format_quantity(gres.spelling, gres.per_node), allocation.nodes));
  } else if (id && allocation.most[*id] > finding.requested) {
    lines.push_back(fmt::format("they spread over {} nodes, on which Slurm may count up to {}",
                                allocation.nodes, allocation.most[*id]));
  }
}

void explain_time(Lines& lines, const Request& request, const RouteResult& route_result,
                  const Finding& finding) {
  if (!request.time && route_result.route.partition->default_time) {
    lines.emplace_back("without --time it gets the partition's DefaultTime");
  } else if (!request.time) {
    lines.emplace_back(
        finding.cause == Cause::PartitionMaxTime
            ? "without --time it gets the longest time that its account or QOS allows"
        : finding.resource == kTime && finding.requested < kEndlessMinutes
            ? "without --time it gets its time from another limit"
            : "without --time Slurm takes it to run for ever");
  } else if (request.time_min && finding.cause == Cause::AccountingLimit &&
             finding.resource == kTime) {
    lines.emplace_back("Slurm holds --time against this limit, not --time-min");
  }
}

void explain_unfilled_nodes(Lines& lines, const Request& request, const RouteResult& route_result) {
  const AllocationBounds& allocation = *route_result.allocation;
  if (allocation.fit.short_of_memory) {
    lines.push_back(
        fmt::format("a node has the memory for {} of its CPUs", allocation.fit.capacity));
    explain_memory(lines, request, route_result.size, &allocation);
  } else if (allocation.nodes > 1) {
    lines.push_back(fmt::format("it has {} for {} nodes, which Slurm may divide unevenly",
                                format_quantity(kCores, allocation.least_cores), allocation.nodes));
  }
}

// Whether the nodes have the CPUs, but the job's tasks cannot fill them.
bool lacks_only_odd_cpus(const Request& request, const RouteResult& route_result,
                         const Finding& finding) {
  const Count of_node = route_result.route.partition->most_cpus;
  const Count per_task = route_result.size.cpus_per_task;
  return (finding.cause == Cause::NodeTooSmall || finding.cause == Cause::NodesTooSmallTogether) &&
         finding.resource == "cpu" && request.gres.empty() && !route_result.size.whole_nodes &&
         finding.requested <= multiply(of_node, std::max<Count>(finding.nodes, 1)) &&
         (modulo(of_node, per_task) != 0 ||
          request.mincpus > multiply(request.tasks_per_node.value_or(kLargestCount), per_task));
}

// See PartitionRequest::tasks_to_have_room_for().
void explain_room_for_tasks(Lines& lines, const Request& request, const RouteResult& route_result,
                            const Finding& finding) {
  const JobSize& size = route_result.size;
  const Count tasks = request.tasks_per_socket.value_or(size.tasks_per_core.value());
  if (finding.cause == Cause::NodeTooSmall && finding.resource == "cpu" && tasks > 1 &&
      !request.tasks_per_node && finding.requested == multiply(tasks, size.cpus_per_task))
    lines.push_back(fmt::format("a node must have room for the {} tasks of --ntasks-per-{}", tasks,
                                request.tasks_per_socket ? "socket" : "core"));
}

// Whether the job needs so many nodes, or finds too few, because of its CPUs per GPU.
bool is_short_of_gpus(const Request& request, const RouteResult& route_result,
                      const Finding& finding, const Cluster& cluster) {
  if (route_result.allocation)
    return route_result.allocation->fit.short_of_gpus && !finding.resource.empty() &&
           finding.resource != kTime && finding.resource != kJobs;
  const Partition& partition = *route_result.route.partition;
  const auto tasks =
      PartitionRequest{request, partition, cluster, route_result.size}.most_tasks_beside(
          partition.most_gpus);
  return finding.cause == Cause::NodesTooSmallTogether && finding.resource == "cpu" && tasks &&
         *tasks < partition.most_cores;
}

void explain(Lines& lines, const Request& request, const RouteResult& route_result,
             const Finding& finding, UserView& view) {
  const bool by_minutes = finding.measures(Measure::TresMinutes);
  const bool hides_nodes = !view.visibility().nodes;
  const AllocationBounds* const allocation =
      route_result.allocation && !hides_nodes ? &*route_result.allocation : nullptr;
  const bool is_gres = finding.resource.starts_with("gres/");
  if (finding.cause == Cause::PartOfANode && allocation != nullptr)
    explain_unfilled_nodes(lines, request, route_result);
  if (finding.cause == Cause::MinimumPerJob || finding.cause == Cause::PartOfANode ||
      finding.cause == Cause::CapOnTime)
    return;
  if (finding.rule_key == "MaxSockets" && !request.gres.empty() && !route_result.size.whole_nodes)
    lines.emplace_back("Slurm may spread the cores of a job with GRES over that many sockets");
  if (finding.resource == kTime || by_minutes) explain_time(lines, request, route_result, finding);
  if (finding.resource == "mem" && finding.kind() == CauseKind::Hardware && finding.value == 1)
    return lines.push_back(
        "these nodes have no RealMemory in slurm.conf, which an admin must set; until then, leave "
        "out --mem");
  if (finding.resource == "mem" && finding.cause != Cause::DefMemPerGpu)
    explain_memory(lines, request, route_result.size, allocation);
  if (finding.cause == Cause::PartitionMaxNodes && request.max_nodes > request.min_nodes) {
    lines.emplace_back("Slurm holds the top of a node range against MaxNodes");
  }
  if (finding.cause == Cause::PartitionMaxNodes && !request.max_nodes && route_result.allocation &&
      route_result.allocation->nodes <= finding.value)
    lines.emplace_back(
        "without --nodes, Slurm holds it against MaxNodes with a node for each task");
  if (finding.kind() == CauseKind::Hardware && !request.prefer.empty() &&
      !view.cluster().ignores_prefer_validation)
    lines.emplace_back("at submission Slurm tests --prefer as if it were --constraint");
  if (view.cluster().behaviour.trims_cores_to_tasks &&
      lacks_only_odd_cpus(request, route_result, finding))
    lines.emplace_back(request.tasks_per_node
                           ? "a node gives only the CPUs of the tasks of --ntasks-per-node"
                           : "a node gives only the CPUs of the whole tasks that it can hold");
  explain_room_for_tasks(lines, request, route_result, finding);
  if (request.core_spec && route_result.size.whole_nodes && !route_result.allocation &&
      finding.kind() == CauseKind::Accounting &&
      (finding.resource == "cpu" || finding.resource == "billing" || is_gres))
    lines.push_back(
        fmt::format("with {} it takes whole nodes, and every CPU and GPU on a node counts",
                    request.core_spec->threads ? "--thread-spec" : "--core-spec"));
  if (finding.resource == "mem" && finding.cause == Cause::NodeTooSmall &&
      route_result.size.memory_per_cpu() > 0 && request.mincpus > Count{1} &&
      request.mentions("--mincpus") &&
      finding.requested == multiply(*request.mincpus, route_result.size.memory.mib))
    lines.push_back(
        fmt::format("a node must have that for each CPU of --mincpus={}", *request.mincpus));
  if (finding.cause == Cause::MaxMemPerNode && request.overcommit)
    lines.emplace_back("Slurm counts a CPU for each task here, even with --overcommit");
  if (is_short_of_gpus(request, route_result, finding, view.cluster()))
    lines.push_back(cpus_of_each_gpu(request, route_result.size) + ", and a node gives it no more");
  if (allocation == nullptr && finding.resource == "cpu") explain_added_cpus(lines, route_result);
  if (const MaybeUnlimited cpus = route_result.route.partition->max_cpus_per_socket;
      cpus.limited() && finding.kind() == CauseKind::Hardware && finding.resource == "cpu")
    lines.push_back(fmt::format("the partition gives it at most {} of a socket (MaxCPUsPerSocket)",
                                format_quantity("cpu", cpus.value())));
  if ((allocation == nullptr && finding.resource == "cpu") || finding.cause == Cause::CpusOfAllGpus)
    return explain_cpus_per_gpu(lines, request, route_result.size);
  if (allocation == nullptr || finding.cause == Cause::MaxMemPerNode ||
      finding.cause == Cause::CoresOfGpus)
    return;
  if (finding.resource == "billing")
    lines.emplace_back(
        "billing is its CPUs, memory and GPUs, weighted by the partition's TRESBillingWeights");
  const bool by_cpus =
      finding.resource == "cpu" || finding.resource == "billing" || finding.resource == kCores ||
      (finding.resource == "mem" && route_result.size.memory.per == Memory::Per::Cpu);
  if (finding.resource == kCores && request.enforces_binding && !request.gres.empty() &&
      !route_result.size.whole_nodes && finding.requested > allocation->least_cores)
    return lines.push_back(fmt::format(
        "its tasks take {}, and --gres-flags=enforce-binding can add cores next to its GPUs",
        format_quantity(kCores, allocation->least_cores)));
  if (finding.is_upper_bound)
    lines.emplace_back("that is the most that Slurm may give it; it could do with less");
  if (by_cpus || (is_gres && route_result.size.whole_nodes))
    explain_cpus(lines, request, route_result);
  if (is_gres && !route_result.size.whole_nodes)
    explain_gres(lines, request, *allocation, finding, view.cluster());
  if ((finding.resource == "node" || is_gres) && allocation->nodes > route_result.size.min_nodes &&
      route_result.size.cpus > allocation->fit.capacity) {
    lines.push_back(fmt::format("a node holds {} of its {}, so it needs {} nodes",
                                allocation->fit.capacity,
                                format_quantity("cpu", route_result.size.cpus), allocation->nodes));
  }
  const bool follows_hardware = route_result.size.whole_nodes ||
                                (finding.resource == "mem" && route_result.size.memory.is_all());
  if (route_result.has_other_node_sets && follows_hardware && finding.verdict == Verdict::Never &&
      finding.resource != kTime) {
    lines.emplace_back("these figures are for the nodes that suit it best");
  }
}

template <class Keep, class Name>
std::string names_of(const std::vector<Route>& routes, Keep keep, Name name_of) {
  std::set<std::string_view> names;
  for (const Route& route : routes) {
    if (keep(route)) names.insert(name_of(route));
  }
  Lines shown;
  for (const std::string_view name : names) shown.push_back(printable(name));
  return listed(shown);
}

void list_room(Lines& lines, const Judgement& judgement, UserView& view) {
  Lines places;
  for (const Route& route : usable_routes(view, {.most = kMostRoutesNamed})) {
    view.steps.spend(8);
    const MaybeUnlimited room = queue_room(route, view.cluster());
    if (route.association == nullptr || !room.allows(judgement.resolution.jobs)) continue;
    const bool names_qos =
        route.job_qos != nullptr && route.job_qos->name != view.default_qos(route.association);
    const bool hides_room = !view.visibility().usage;
    std::string place = printable(route.account) + '/' + printable(route.partition->name);
    if (names_qos) place += '/' + printable(route.job_qos->name);
    if (room.limited() && !hides_room) place += fmt::format(" ({})", room.value());
    if (!has(places, place)) places.push_back(std::move(place));
  }
  if (!places.empty())
    lines.push_back("account/partition with room for it (jobs): " + listed(places, 6));
}

}  // namespace

Lines explain_figures(const Request& request, const Judgement& judgement, UserView& view) {
  Lines all;
  if (judgement.refused_for_one_list_entry)
    all.emplace_back(
        "at submission Slurm holds the job against every partition in its list, and against the "
        "highest QOS");
  for (const Finding& finding : judgement.findings) {
    if (finding.verdict != judgement.verdict || !view.visibility().shows(finding)) continue;
    const bool sums_jobs =
        finding.cause == Cause::CapOverJobs || finding.measures(Measure::QueuedJobs);
    if (sums_jobs && judgement.resolution.jobs > 1) {
      all.emplace_back("each task of an array counts as a job, whatever its % throttle");
    }
    if (finding.cause == Cause::NodesTooSmallTogether && !request.gres.empty() &&
        !request.max_nodes && request.tasks == finding.nodes)
      all.emplace_back("a job gets no more nodes than it has tasks");
    if (finding.but_for_reservations && view.visibility().reservations)
      all.emplace_back("the nodes on which it could keep to the rule are reserved for a long time");
    if (judgement.route_result &&
        finding.partition == judgement.route_result->route.partition->name) {
      explain(all, request, *judgement.route_result, finding, view);
    }
  }
  Lines lines;
  for (std::string& line : all) {
    if (!has(lines, line)) lines.push_back(std::move(line));
  }
  return lines;
}

Lines explain_lack_of_fixes(const Request& request, const Judgement& judgement, UserView& view) {
  const Finding& first = judgement.findings.at(0);
  if (first.verdict != Verdict::Never || first.kind() != CauseKind::Accounting ||
      first.has_scope(Scope::Minimum) || first.earlier > 0 || !view.visibility().shows(first))
    return {};
  const Request smallest{.uid = request.uid,
                         .gid = request.gid,
                         .account = request.account,
                         .partitions = request.partitions,
                         .qos = request.qos,
                         .reservation = request.reservation,
                         .tasks = 1,
                         .memory = Memory{Memory::Per::Node, 1},
                         .time = MaybeUnlimited(1)};
  const Findings findings =
      judge(smallest, resolve(smallest, view), view, {.other_causes = OtherCauses::Ignored})
          .findings;
  if (std::ranges::none_of(findings, [&](const Finding& finding) {
        return finding.verdict == Verdict::Never && finding.same_limit(first);
      }))
    return {};
  return {"even one task for one minute is over that limit here, so ask an admin"};
}

Lines list_alternatives(const Judgement& judgement, UserView& view) {
  Lines lines;
  if (judgement.findings.empty()) return lines;
  const Finding& finding = judgement.findings[0];
  const bool hides_partitions = !view.visibility().partitions;
  if (finding.cause == Cause::AccountingLimit) {
    if (row_of(finding.limit).measure == Measure::QueuedJobs && !hides_partitions)
      list_room(lines, judgement, view);
    return lines;
  }
  if (std::vector<std::string> names = valid_names(finding, view); !names.empty()) {
    view.steps.spend(names.size() * std::min<std::size_t>(finding.name.size(), 64) / 4);
    sort_by_nearness(names, finding.name);
    for (std::string& name : names) name = printable(name);
    return {fmt::format(
        "{}: {}",
        finding.cause == Cause::ReservationAccess ? "you can use" : "these exist, nearest first",
        listed(names, 8))};
  }
  if (finding.cause == Cause::NodesOutsidePartition && !hides_partitions) {
    const auto has_them = [&](const Route& route) {
      view.steps.spend(judgement.resolution.required_nodes.size() / 16);
      return std::ranges::all_of(judgement.resolution.required_nodes,
                                 [&](std::size_t node) { return route.partition->members[node]; });
    };
    const std::string names = names_of(
        usable_routes(view, {.qos = WhichQos::AnyOne, .most = kMostRoutesNamed * 3}), has_them,
        [](const Route& route) -> std::string_view { return route.partition->name; });
    if (!names.empty()) return {"partitions you can use with those nodes: " + names};
  }
  const bool about_qos = row_of(finding.cause).code == ErrorCode::InvalidQos;
  const bool about_partition = finding.cause == Cause::UnknownPartition ||
                               finding.cause == Cause::NoDefaultPartition ||
                               finding.cause == Cause::PartitionGroups;
  const bool about_access = about_partition || finding.cause == Cause::PartitionAssociations ||
                            row_of(finding.cause).code == ErrorCode::InvalidAccount;
  if (!about_qos && !about_access) return lines;

  const std::string_view account = judgement.resolution.account;
  const RouteFilter places{.qos = WhichQos::AnyOne, .most = kMostRoutesNamed * 3};
  std::vector<Route> routes;
  if (about_qos)
    routes =
        usable_routes(view, {.partitions = {std::string(finding.partition)}, .account = account});
  if (routes.empty()) routes = usable_routes(view, places);
  const auto say = [&](const std::string& subject, const std::string& names) {
    if (!names.empty()) lines.push_back(fmt::format("{}: {}", subject, names));
    return !names.empty();
  };
  const auto any = [](const Route&) { return true; };
  const auto in_account = [&](const Route& route) { return iequals(route.account, account); };
  const auto in_partition = [&](const Route& route) {
    return route.partition->name == finding.partition;
  };
  const auto partition_of = [](const Route& route) -> std::string_view {
    return route.partition->name;
  };
  const auto account_of = [](const Route& route) { return route.account; };

  if (about_qos) {
    say(fmt::format("QOS you can use with account {} in partition {}", printable(account),
                    printable(finding.partition)),
        names_of(
            routes,
            [&](const Route& route) {
              return in_account(route) && in_partition(route) && route.job_qos != nullptr;
            },
            [](const Route& route) { return route.job_qos->name; }));
  } else if (about_partition) {
    if (!hides_partitions) say("partitions you can use", names_of(routes, any, partition_of));
  } else {
    if (!hides_partitions)
      say(fmt::format("partitions you can use with account {}", printable(account)),
          names_of(routes, in_account, partition_of));
    if (finding.cause != Cause::PartitionAssociations &&
        !say(fmt::format("accounts you can use in partition {}", printable(finding.partition)),
             names_of(routes, in_partition, account_of))) {
      say("your accounts", names_of(routes, any, account_of));
    }
  }
  if (routes.empty())
    lines.emplace_back(
        "you have no association that can submit jobs here; an admin has to add one");
  if (routes.empty() && view.has_unlinked_users())
    lines.emplace_back(
        "if sacctmgr shows one, slurmctld has not linked it to your uid, and needs a restart or "
        "reconfigure");
  return lines;
}

}  // namespace sgate
