#include "core/advice/fix_effect.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

std::string spoken_time(Count minutes) {
  if (minutes >= kEndlessMinutes) return "unlimited";
  for (const auto& [size, unit] : {std::pair<Count, const char*>(1440, "day"), {60, "hour"}}) {
    if (modulo(minutes, size) == 0)
      return fmt::format("{} {}{}", divide(minutes, size), unit, minutes == size ? "" : "s");
  }
  return minutes < 120 ? fmt::format("{} minute{}", minutes, minutes == 1 ? "" : "s")
                       : format_minutes(minutes);
}

// What a job asks for, with the defaults of its partition.
struct Asked {
  Count nodes, tasks, cpus_per_task, cpus_per_gpu, gres, licenses, array_tasks;
  std::optional<Count> minutes{}, memory{}, memory_per_cpu{};
  const Route* route = nullptr;
  bool whole_nodes = false;
  Count given_nodes = nodes;  // which a partition's MinNodes can raise

  Asked(const Request& request, const Judgement& judgement)
      : nodes(std::max(request.min_nodes.value_or(1),
                       divide_up(request.tasks.value_or(0), request.tasks_per_node.value_or(0)))),
        tasks(request.tasks.value_or(nodes)),
        cpus_per_task(request.cpus_per_task.value_or(1)),
        cpus_per_gpu(request.cpus_per_gpu),
        gres(request.gres.empty() ? 0 : gres_total(request.gres[0], request, nodes)),
        licenses(request.licenses.empty() ? 0 : request.licenses[0].count),
        array_tasks(judgement.resolution.jobs) {
    if (request.time) minutes = request.time->clip(kEndlessMinutes);
    if (judgement.route_result) {
      read_route(request, judgement);
    } else if (request.memory_per_gpu > 0 || request.memory) {
      read_memory(request, judgement, request.memory.value_or(Memory()), request.memory_per_gpu);
    }
  }

  // The user's own figures count, and not those into which MaxMemPerCPU divides them.
  void read_memory(const Request& request, const Judgement& judgement, Memory own, Count per_gpu) {
    if (per_gpu > 0) {
      memory = multiply(per_gpu, gpu_total(request, nodes));
    } else if (own.per == Memory::Per::Cpu && (own.mib > 0 || !request.memory)) {
      if (own.mib > 0) memory_per_cpu = own.mib;
      // How many CPUs a whole node has is not known before it is picked.
      if (own.mib > 0 && !whole_nodes)
        memory = multiply(own.mib, requested_cpus(request, judgement.resolution));
    } else if (own.mib > 0 || route != nullptr) {
      memory = multiply(own.mib > 0 ? own.mib : route->partition->most_memory, nodes);
    }
  }

  void read_route(const Request& request, const Judgement& judgement) {
    const RouteResult& result = *judgement.route_result;
    const JobSize& size = result.size;
    route = &result.route;
    whole_nodes = size.whole_nodes;
    cpus_per_gpu = std::max(cpus_per_gpu, size.cpus_per_gpu);
    given_nodes = std::max(nodes, size.min_nodes);
    if (!minutes) minutes = result.time.clip(kEndlessMinutes);
    read_memory(request, judgement, request.memory.value_or(route->partition->default_memory),
                size.memory_per_gpu);
    if (!result.allocation || size.memory_per_gpu > 0) return;
    // A default per CPU is also paid for the idle thread of a core.
    if (!result.allocation->mixed && size.memory.per == Memory::Per::Cpu && size.memory.mib > 0 &&
        route->partition->counts_memory)
      memory = result.allocation->least[kMemory];
    if (size.memory.is_all()) memory = multiply(result.allocation->fit.kind->memory, nodes);
  }

  [[nodiscard]] bool is_preemptible() const {
    return route != nullptr && (route->partition->preemptible ||
                                (route->job_qos != nullptr && route->job_qos->preemptible));
  }
};

}  // namespace

FixEffect effect_of(const Request& request, const Judgement& before, const Request& fixed,
                    const Judgement& after) {
  const Asked was(request, before);
  const Asked now(fixed, after);
  FixEffect effect;
  std::vector<std::string> changes;
  const auto compare = [&](std::string_view what, Count from, Count to, const auto& show) {
    if (to != from)
      changes.push_back(fmt::format("{} {} from {} to {}", to < from ? "cuts" : "raises", what,
                                    show(from), show(to)));
    if (to < from) effect.kind = FixEffect::Kind::LessWork;
  };
  const auto plain = [](Count count) { return count; };
  compare(request.tasks || fixed.tasks ? "the tasks" : "the nodes", was.tasks, now.tasks, plain);
  compare("the CPUs per task", was.cpus_per_task, now.cpus_per_task, plain);
  if (was.cpus_per_gpu > 0 && fixed.cpus_per_gpu > 0) {
    compare("the CPUs per GPU", was.cpus_per_gpu, fixed.cpus_per_gpu, plain);
  } else if (fixed.cpus_per_gpu > 0) {
    changes.push_back(fmt::format("gives each GPU {}", format_quantity("cpu", fixed.cpus_per_gpu)));
  }
  compare(request.gres.empty() || request.gres[0].is_gpu() ? "the GPUs"
                                                           : printable(request.gres[0].name),
          was.gres, now.gres, plain);
  compare("the licences", was.licenses, now.licenses, plain);
  if (now.array_tasks < was.array_tasks) {
    changes.push_back(
        fmt::format("leaves out {} of the {} array tasks, which you must submit later",
                    was.array_tasks - now.array_tasks, was.array_tasks));
    effect.kind = FixEffect::Kind::LessWork;
  }
  if (was.minutes && now.minutes && *now.minutes < *was.minutes)
    compare("the time limit", *was.minutes, *now.minutes, spoken_time);
  const bool same_size = changes.empty();
  // Fewer tasks bring less memory as a matter of course. Two tasks on a core still do the same
  // work.
  const bool cuts_memory_per_cpu = now.memory_per_cpu && now.memory_per_cpu < was.memory_per_cpu;
  if (cuts_memory_per_cpu) {
    compare("the memory per CPU", *was.memory_per_cpu, *now.memory_per_cpu,
            [](Count mib) { return format_memory(mib); });
  } else if (was.memory && now.memory && *now.memory < *was.memory && now.tasks >= was.tasks &&
             now.gres >= was.gres && now.cpus_per_task >= was.cpus_per_task) {
    const FixEffect::Kind kind = effect.kind;
    compare("the memory", *was.memory, *now.memory, [](Count mib) { return format_memory(mib); });
    if (fixed.tasks_per_core != request.tasks_per_core) effect.kind = kind;
  }

  if (!was.memory && request.memory && request.memory->is_all() && fixed.memory != request.memory &&
      now.memory) {
    changes.push_back("cuts the memory from all of each node to " + format_memory(*now.memory));
    effect.kind = FixEffect::Kind::LessWork;
  }

  const bool asks_for_more_memory =
      (fixed.memory != request.memory || fixed.memory_per_gpu != request.memory_per_gpu) &&
      !cuts_memory_per_cpu && now.nodes == was.nodes && was.memory && now.memory > was.memory;
  if (asks_for_more_memory)
    compare("the memory", *was.memory, *now.memory, [](Count mib) { return format_memory(mib); });
  if (same_size && !asks_for_more_memory && effect.kind == FixEffect::Kind::SameWork &&
      fixed.exclusive >= request.exclusive) {
    std::string kept = request.tasks > Count{1}
                           ? fmt::format("keeps all {} tasks", now.tasks)
                           : "keeps the CPUs, memory and time that it asks for";
    if (fixed.tasks_per_core != request.tasks_per_core && fixed.tasks_per_core)
      kept += fmt::format(", {} on each core", fixed.tasks_per_core->value());
    if (now.nodes != was.nodes) kept += ", on " + format_quantity("node", now.nodes);
    if (fixed.exclusive && !request.exclusive) kept += ", on whole nodes";
    changes.insert(changes.begin(), kept);
  }
  if (now.whole_nodes && !was.whole_nodes && !fixed.exclusive &&
      fixed.partitions != request.partitions) {
    changes.push_back(fmt::format("takes {} whole", format_quantity("node", now.given_nodes)));
  } else if (now.given_nodes > std::max(now.nodes, was.given_nodes)) {
    changes.push_back(fmt::format("takes {} nodes (MinNodes)", now.given_nodes));
  }
  if (fixed.memory != request.memory && fixed.memory && fixed.memory->is_all())
    changes.emplace_back("takes all the memory of its nodes");
  if (!was.minutes && fixed.partitions != request.partitions && now.minutes &&
      now.minutes < kEndlessMinutes)
    changes.push_back("gets a time limit of " + spoken_time(*now.minutes));
  if (request.max_nodes > was.nodes && fixed.max_nodes < request.max_nodes && fixed.max_nodes &&
      now.nodes == was.nodes) {
    changes.push_back(fmt::format("takes at most {}, not {}",
                                  format_quantity("node", *fixed.max_nodes), *request.max_nodes));
  }
  if (request.exclusive && !fixed.exclusive) {
    changes.emplace_back("gets only the CPUs that it asks for, on nodes that no other user shares");
    effect.kind = FixEffect::Kind::LessWork;
  }
  if (!request.gres.empty() && !fixed.gres.empty() && !request.gres[0].type.empty() &&
      fixed.gres[0].type.empty()) {
    changes.push_back(
        fmt::format("takes any type in place of {}", printable(request.gres[0].type)));
    effect.kind = std::max(effect.kind, FixEffect::Kind::Elsewhere);
  }
  if (fixed.disables_binding && !request.disables_binding)
    changes.emplace_back("some CPUs are far from its GPUs");
  if (fixed.overcommit && fixed.mincpus > std::max(request.mincpus, fixed.cpus_per_task))
    changes.push_back(fmt::format("takes {} CPUs on each node", *fixed.mincpus));
  if (fixed.tmp_disk < request.tmp_disk) changes.emplace_back("asks for no TmpDisk");
  if (fixed.mincpus < request.mincpus && fixed.cpus_per_task == request.cpus_per_task)
    changes.emplace_back("drops --mincpus");
  for (const auto& [option, field] : {std::pair("--constraint", &Request::constraint),
                                      {"--prefer", &Request::prefer},
                                      {"--exclude", &Request::excluded_nodes},
                                      {"--reservation", &Request::reservation}}) {
    if (!(request.*field).empty() && (fixed.*field).empty())
      changes.push_back(fmt::format("drops {}={}", option, printable(request.*field)));
  }
  if (fixed.cores_per_socket < request.cores_per_socket ||
      fixed.sockets_per_node < request.sockets_per_node)
    changes.emplace_back("takes nodes with fewer sockets or cores");
  const bool moves = fixed.partitions != request.partitions || fixed.qos != request.qos ||
                     fixed.account != request.account;
  if (moves && effect.kind == FixEffect::Kind::SameWork) effect.kind = FixEffect::Kind::Elsewhere;
  if (fixed.account != request.account)
    changes.push_back("charges account " + printable(fixed.account));
  if (now.is_preemptible() && !was.is_preemptible()) changes.emplace_back("can be preempted");
  effect.text = fmt::format("{}", fmt::join(changes, "; "));
  return effect;
}

}  // namespace sgate
