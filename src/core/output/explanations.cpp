#include "core/output/explanations.hpp"

#include <fmt/core.h>

#include "core/limits/usable_routes.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t kMostRoutesNamed = 200;

void explain_cpus(Lines& lines, const Request& request, const Prospect& prospect) {
  const JobSize& size = prospect.size;
  const Shape& shape = *prospect.shape;
  const NodeKind& kind = *shape.fit.kind;
  const Count asked = request.min_cpus;
  if (size.whole_nodes) {
    lines.push_back(fmt::format("{} takes {} whole, and every CPU and GPU on a node counts{}",
                                request.exclusive ? "--exclusive" : "this partition",
                                format_quantity("node", shape.nodes),
                                shape.mixed ? "" : fmt::format(" ({} CPUs each)", kind.cpus)));
    return;
  }
  if (shape.least[kCpu] <= asked) return;
  if (size.memory_added_cpus) {
    lines.push_back(
        fmt::format("Slurm adds CPUs to keep the memory within {} per CPU (MaxMemPerCPU)",
                    format_memory(prospect.route.partition->max_memory->mib)));
  }
  if (size.cpus_per_gpu > 0) {
    lines.push_back(fmt::format("each GPU brings {}{}", format_quantity("cpu", size.cpus_per_gpu),
                                request.cpus_per_gpu > 0 ? "" : " (DefCpuPerGPU)"));
  }
  if (prospect.route.partition->unit == Unit::Socket) {
    lines.push_back(
        fmt::format("this partition hands out whole sockets, and each counts as {} CPUs",
                    kind.cpus / kind.sockets));
  } else if (shape.fit.threads < kind.threads && size.cpus_per_task == 1 &&
             prospect.route.partition->unit == Unit::Core) {
    lines.push_back(fmt::format(
        "{} a whole core, which counts as {} CPUs",
        asked == 1 ? "its task takes" : fmt::format("each of the {} tasks takes", asked),
        kind.threads));
  } else if (kind.threads > 1 && prospect.route.partition->unit == Unit::Core) {
    lines.push_back(fmt::format("it takes {}, and each counts as {} CPUs",
                                format_quantity(kCores, shape.least_cores), kind.threads));
  }
}

void explain_memory(Lines& lines, const Request& request, const JobSize& size, const Shape* shape) {
  const std::string_view origin =
      request.memory || request.memory_per_gpu > 0 ? "" : ", the default here";
  if (size.memory_per_gpu > 0) {
    lines.push_back(
        fmt::format("memory is {} for each GPU{}", format_memory(size.memory_per_gpu), origin));
  } else if (size.memory.mib == 0) {
    lines.push_back(fmt::format("{} takes all the memory of each node",
                                request.memory ? "--mem=0" : "a job without --mem"));
  } else if (size.memory.per == Memory::Per::Cpu) {
    lines.push_back(
        fmt::format("memory is {} for each CPU{}", format_memory(size.memory.mib), origin));
  } else if (shape != nullptr && shape->nodes > 1) {
    lines.push_back(fmt::format("memory is {} on each of {} nodes{}",
                                format_memory(size.memory.mib), shape->nodes, origin));
  }
}

void explain_gres(Lines& lines, const Request& request, const Shape& shape, const Finding& finding,
                  const Cluster& cluster) {
  if (shape.nodes == 1 || request.gres.size() != 1) return;
  const GresRequest& gres = request.gres[0];
  const auto id = cluster.resource("gres", gres.name);
  if (gres.per_node > 0) {
    lines.push_back(fmt::format("it takes {} on each of {} nodes",
                                format_quantity(gres.spelling, gres.per_node), shape.nodes));
  } else if (id && shape.most[*id] > finding.requested) {
    lines.push_back(fmt::format("they spread over {} nodes, on which Slurm may count up to {}",
                                shape.nodes, shape.most[*id]));
  }
}

void explain_time(Lines& lines, const Request& request, const Prospect& prospect,
                  const Finding& finding) {
  if (!request.time && prospect.route.partition->default_time) {
    lines.emplace_back("without --time it gets the partition's DefaultTime");
  } else if (!request.time) {
    lines.emplace_back(
        finding.cause == Cause::PartitionMaxTime
            ? "without --time it gets the longest time that its account or QOS allows"
            : "without --time Slurm takes it to run for ever");
  } else if (request.time_min && finding.cause == Cause::AccountingLimit &&
             finding.resource == kTime) {
    lines.emplace_back("Slurm holds --time against this limit, not --time-min");
  }
}

void explain(Lines& lines, const Request& request, const Prospect& prospect, const Finding& finding,
             Site& site) {
  const bool by_minutes = finding.cause == Cause::AccountingLimit &&
                          row_of(finding.limit).measure == Measure::ResourceMinutes;
  const bool hides_nodes = site.cluster().private_data.nodes && !site.is_operator();
  const Shape* const shape = prospect.shape && !hides_nodes ? &*prospect.shape : nullptr;
  const bool is_gres = starts_with(finding.resource, "gres/");
  if (finding.resource == kTime || by_minutes) explain_time(lines, request, prospect, finding);
  if (finding.resource == "mem") explain_memory(lines, request, prospect.size, shape);
  if (finding.cause == Cause::PartitionMaxNodes && request.max_nodes > request.min_nodes) {
    lines.emplace_back("Slurm holds the top of a node range against MaxNodes");
  }
  if (finding.cause == Cause::MaxMemPerNode && request.overcommit)
    lines.emplace_back("Slurm counts a CPU for each task here, even with --overcommit");
  if (shape == nullptr || finding.cause == Cause::MaxMemPerNode) return;
  if (finding.resource == "billing")
    lines.emplace_back(
        "billing is its CPUs, memory and GPUs, weighted by the partition's TRESBillingWeights");
  const bool by_cpus = finding.resource == "cpu" || finding.resource == "billing" ||
                       finding.resource == kCores ||
                       (finding.resource == "mem" && prospect.size.memory.per == Memory::Per::Cpu);
  if (by_cpus || (is_gres && prospect.size.whole_nodes)) explain_cpus(lines, request, prospect);
  if (is_gres && !prospect.size.whole_nodes)
    explain_gres(lines, request, *shape, finding, site.cluster());
  if ((finding.resource == "node" || is_gres) && shape->nodes > prospect.size.min_nodes &&
      prospect.size.cpus > shape->fit.capacity) {
    lines.push_back(fmt::format("a node holds {} of its {}, so it needs {} nodes",
                                shape->fit.capacity, format_quantity("cpu", prospect.size.cpus),
                                shape->nodes));
  }
  if (prospect.other_shapes && finding.verdict == Verdict::Never && finding.resource != kTime) {
    lines.emplace_back("these figures are for the nodes that suit it best");
  }
}

template <class Keep, class Name>
std::string names_of(const std::vector<Route>& routes, Keep keep, Name name_of) {
  Lines names;
  for (const Route& route : routes) {
    if (keep(route) && !has(names, printable(name_of(route))))
      names.push_back(printable(name_of(route)));
  }
  std::sort(names.begin(), names.end());
  return listed(names);
}

void list_room(Lines& lines, const Judgement& judgement, Site& site) {
  Lines places;
  for (const Route& route : open_routes(site, true, kMostRoutesNamed)) {
    const Cap room = queue_room(route, site.cluster());
    if (route.association == nullptr || !room.allows(judgement.resolution.jobs)) continue;
    const bool names_qos =
        route.job_qos != nullptr && route.job_qos->name != site.default_qos(route.association);
    const bool hides_room = site.cluster().private_data.usage && !site.is_operator();
    std::string place = printable(route.account) + '/' + printable(route.partition->name);
    if (names_qos) place += '/' + printable(route.job_qos->name);
    if (room.limited() && !hides_room) place += fmt::format(" ({})", room.value());
    places.push_back(std::move(place));
  }
  if (!places.empty())
    lines.push_back("account/partition with room for it (jobs): " + listed(places, 6));
}

}  // namespace

Lines how_figures_arose(const Request& request, const Judgement& judgement, Site& site) {
  Lines all;
  if (judgement.spoilt_by_list)
    all.emplace_back(
        "at submission Slurm holds the job against every partition in its list, and against the "
        "highest QOS");
  for (const Finding& finding : judgement.findings) {
    if (finding.verdict != judgement.verdict || is_private(finding, site)) continue;
    const bool sums_jobs = finding.cause == Cause::MaxSubmitNodes ||
                           finding.cause == Cause::MaxSubmitCores ||
                           (finding.cause == Cause::AccountingLimit &&
                            row_of(finding.limit).measure == Measure::QueuedJobs);
    if (sums_jobs && judgement.resolution.jobs > 1) {
      all.emplace_back("each task of an array counts as a job, whatever its % throttle");
    }
    if (judgement.prospect && finding.partition == judgement.prospect->route.partition->name) {
      explain(all, request, *judgement.prospect, finding, site);
    }
  }
  Lines lines;
  for (std::string& line : all) {
    if (!has(lines, line)) lines.push_back(std::move(line));
  }
  return lines;
}

Lines choices_left(const Judgement& judgement, Site& site) {
  Lines lines;
  if (judgement.findings.empty()) return lines;
  const Finding& finding = judgement.findings[0];
  const bool hides_partitions = site.cluster().private_data.partitions && !site.is_operator();
  if (finding.cause == Cause::AccountingLimit) {
    if (row_of(finding.limit).measure == Measure::QueuedJobs && !hides_partitions)
      list_room(lines, judgement, site);
    return lines;
  }
  const bool about_qos = row_of(finding.cause).code == ErrorCode::InvalidQos;
  const bool about_access =
      finding.cause <= Cause::PartitionAssociations || finding.cause == Cause::PartitionAccounts;
  if (!about_qos && !about_access) return lines;

  const std::vector<Route> routes = open_routes(site, true, kMostRoutesNamed * 10);
  const std::string_view account = judgement.resolution.account;
  const auto say = [&](const std::string& subject, const std::string& names) {
    if (!names.empty()) lines.push_back(fmt::format("{}: {}", subject, names));
    return !names.empty();
  };
  const auto any = [](const Route&) { return true; };
  const auto in_account = [&](const Route& route) { return same_word(route.account, account); };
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
  } else if (finding.cause <= Cause::NoDefaultPartition) {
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
  return lines;
}

}  // namespace sgate
