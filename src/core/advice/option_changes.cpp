#include "core/advice/option_changes.hpp"

#include <fmt/core.h>

#include "core/model/fix.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostEquivalents = 8;

// With --overcommit sbatch asks for one CPU on each node, whatever the tasks.
void set_min_cpus(Request& request, Count cpus) {
  request.min_cpus = request.overcommit ? request.fewest_nodes() : cpus;
}

void set_tasks(Candidate& candidate, Count tasks) {
  Request& request = candidate.request;
  request.tasks = tasks;
  request.tasks_follow_nodes = false;
  set_min_cpus(request, multiply(tasks, request.cpus_per_task.value_or(1)));
  if (request.max_nodes) request.max_nodes = std::min(*request.max_nodes, tasks);
  candidate.options.push_back(fmt::format("--ntasks={}", tasks));
}

void set_tasks_per_node(Candidate& candidate, Count tasks) {
  tasks = std::max<Count>(tasks, 1);  // the model divides by it
  candidate.request.tasks_per_node = tasks;
  candidate.options.push_back(fmt::format("--ntasks-per-node={}", tasks));
}

void set_nodes(Candidate& candidate, Count nodes) {
  Request& request = candidate.request;
  request.min_nodes = request.max_nodes = nodes;
  request.node_counts = {};
  candidate.options.push_back(fmt::format("--nodes={}", nodes));
  // For a fixed node count, sbatch would make a task of each socket, core and thread of -B.
  const bool derives_tasks =
      !request.tasks &&
      (request.sockets_per_node || request.cores_per_socket || request.threads_per_core);
  if (request.tasks_per_node || derives_tasks) {
    set_tasks(candidate, multiply(nodes, request.tasks_per_node.value_or(1)));
  } else {
    set_min_cpus(request, request.tasks ? request.min_cpus
                                        : multiply(nodes, request.cpus_per_task.value_or(1)));
  }
}

// As in --tres-per-task=cpu=2, or --tres-per-task=gres/gpu=1,cpu=2.
bool names_cpus_as_tres(const Request& request) {
  return request.mentions("--tres-per-task=cpu") ||
         (request.mentions("--tres-per-task") && request.mentions(",cpu="));
}

void set_cpus_per_task(Candidate& candidate, Count cpus) {
  cpus = std::max<Count>(cpus, 1);  // the model divides by it
  Request& request = candidate.request;
  // sbatch takes only one of the two spellings. That of 23.11 passes over the first.
  const bool is_tres = request.cpus_per_task && names_cpus_as_tres(request);
  set_min_cpus(request,
               multiply(divide(request.min_cpus, request.cpus_per_task.value_or(1)), cpus));
  request.mincpus =
      request.mentions("--mincpus") ? std::max(request.mincpus.value_or(1), cpus) : cpus;
  request.cpus_per_task = cpus;
  request.has_tres_per_task = true;
  std::string option =
      fmt::format("--{}={}", is_tres ? "tres-per-task=cpu" : "cpus-per-task", cpus);
  // A second --tres-per-task takes the place of the first, with any GRES that it names.
  for (const GresRequest& gres : request.gres) {
    if (is_tres && gres.per_task > 0 && request.mentions("gres/") && is_safe_word(gres.spelling))
      option += fmt::format(",gres/{}={}", gres.spelling, gres.per_task);
  }
  candidate.options.push_back(std::move(option));
}

void set_cpus_per_gpu(Candidate& candidate, Count cpus) {
  Request& request = candidate.request;
  // A newer sbatch has counted the CPUs of the GPUs into the job's own.
  const Count nodes = request.fewest_nodes();
  const Count gpus = gpu_total(request, nodes);
  if (request.cpus_per_gpu > 0 && request.min_cpus == multiply(gpus, request.cpus_per_gpu))
    request.min_cpus = std::max(request.tasks.value_or(nodes), multiply(gpus, cpus));
  request.cpus_per_gpu = cpus;
  candidate.options.push_back(fmt::format("--cpus-per-gpu={}", cpus));
}

void add_cpu_options(std::vector<AdjustableOption>& adjustables, const Request& request) {
  const Count nodes = request.fewest_nodes();
  // Of two equal cuts the first is offered, and this one keeps every task.
  if (request.cpus_per_task && request.cpus_per_gpu == 0)
    adjustables.push_back({*request.cpus_per_task, 1, set_cpus_per_task});
  if (request.tasks && !request.tasks_per_node)
    adjustables.push_back({*request.tasks, nodes, set_tasks});
  if (request.tasks && request.tasks_per_node && !request.min_nodes) {
    const Count per_node = *request.tasks_per_node;
    adjustables.push_back(
        {divide_up(*request.tasks, per_node), 1,
         [=](Candidate& candidate, Count count) { set_tasks(candidate, count * per_node); }});
  }
  if (const auto adjustable = nodes_option(request); adjustable && request.min_nodes) {
    adjustables.push_back(*adjustable);
    if (request.tasks && !request.tasks_per_node) {
      adjustables.push_back(
          {nodes, 1, [nodes, tasks = *request.tasks](Candidate& candidate, Count count) {
             set_nodes(candidate, count);
             set_tasks(candidate, std::max(count, divide(multiply(tasks, count), nodes)));
           }});
    }
  }
  if (request.tasks && request.tasks_per_node) {
    const Count width = divide_up(*request.tasks, *request.tasks_per_node);
    adjustables.push_back({*request.tasks_per_node, 1, [width](Candidate& candidate, Count count) {
                             set_tasks_per_node(candidate, count);
                             set_tasks(candidate, multiply(count, width));
                           }});
  }
}

template <Memory::Per kPer>
void set_memory(Candidate& candidate, Count mib) {
  candidate.request.memory = {kPer, mib};
  candidate.options.push_back((kPer == Memory::Per::Cpu ? "--mem-per-cpu=" : "--mem=") +
                              format_memory(mib));
}

void set_memory_per_gpu(Candidate& candidate, Count mib) {
  candidate.request.memory_per_gpu = mib;
  candidate.options.push_back("--mem-per-gpu=" + format_memory(mib));
}

void set_time(Candidate& candidate, Count minutes) {
  Request& request = candidate.request;
  std::ranges::move(options_for_time(request, minutes), std::back_inserter(candidate.options));
  request.time = MaybeUnlimited(minutes);
  if (request.time_min > minutes) request.time_min = minutes;
}

// The same job, with what it would have got by default spelt out.
Candidate with_defaults_named(const Request& request, std::size_t omitted,
                              const RouteResult& result) {
  constexpr Count kInPlaceOfUnlimited = Count{24} * 60;
  const auto lacks = [&](Required option) { return (omitted & bit_of(option)) != 0; };
  Candidate candidate{request};
  const auto name = [&](std::string_view option, std::string_view Request::*field,
                        std::string_view value) {
    if (!is_safe_word(value)) return;
    candidate.request.*field = value;
    candidate.options.push_back(fmt::format("--{}={}", option, value));
  };
  if (lacks(Required::Time))
    set_time(candidate, result.time.limited() ? result.time.value() : kInPlaceOfUnlimited);
  if (lacks(Required::Partition))
    name("partition", &Request::partitions, result.route.partition->name);
  if (lacks(Required::Account)) name("account", &Request::account, result.route.account);
  const JobSize& size = result.size;
  if (lacks(Required::Memory) && size.memory_per_gpu > 0) {
    set_memory_per_gpu(candidate, size.memory_per_gpu);
  } else if (lacks(Required::Memory)) {
    (size.memory.per == Memory::Per::Cpu && size.memory.mib > 0
         ? set_memory<Memory::Per::Cpu>
         : set_memory<Memory::Per::Node>)(candidate, size.memory.mib);
  }
  if (lacks(Required::Nodes) && result.allocation) set_nodes(candidate, result.allocation->nodes);
  return candidate;
}

AdjustableOption memory_option(const Request& request, const RouteResult& route_result,
                               const Cluster& cluster) {
  if (route_result.size.memory_per_gpu > 0) {
    return {route_result.size.memory_per_gpu, 1, set_memory_per_gpu};
  }
  // sbatch takes only one of its memory options, so the user's own form is kept.
  const Partition& partition = *route_result.route.partition;
  const Memory memory = request.memory.value_or(partition.default_memory);
  const Count all = partition.nodes > 0 ? cluster.kinds[partition.first_kind].memory : 0;
  // A node without RealMemory has 1 MiB, which is no advice.
  return {memory.mib > 0 ? memory.mib : all, 2,
          memory.per == Memory::Per::Cpu ? set_memory<Memory::Per::Cpu>
                                         : set_memory<Memory::Per::Node>};
}

// Only a plain range can be cut short without guessing which tasks matter.
std::optional<AdjustableOption> array_option(const Request& request) {
  const std::size_t throttle_at = std::min(request.array.find('%'), request.array.size());
  const auto ends = split(request.array.substr(0, throttle_at), "-");
  const auto first = ends.size() == 2 ? parse_count(ends[0]) : std::nullopt;
  const auto last = ends.size() == 2 ? parse_count(ends[1]) : std::nullopt;
  if (!first || !last || *last < *first) return std::nullopt;
  const auto throttle =
      parse_count(request.array.substr(std::min(throttle_at + 1, request.array.size())));
  return AdjustableOption{
      add(*last - *first, 1), 1, [first = *first, throttle](Candidate& candidate, Count count) {
        const std::string range = fmt::format("{}-{}", first, first + count - 1);
        candidate.request.array = candidate.request.owned.keep(range);
        candidate.options.push_back("--array=" + range +
                                    (throttle ? fmt::format("%{}", *throttle) : ""));
      }};
}

Candidate changed(const Request& request, const std::function<void(Candidate&, Count)>& apply,
                  Count value) {
  Candidate candidate{request};
  apply(candidate, value);
  return candidate;
}

// What the request asks for on each of `width` nodes, divided among `nodes`.
Candidate respread(const Request& request, Count width, Count nodes) {
  Candidate candidate{request, {fmt::format("--nodes={}", nodes)}};
  candidate.request.min_nodes = candidate.request.max_nodes = nodes;
  candidate.request.node_counts = {};
  set_min_cpus(candidate.request, request.min_cpus);
  const auto share_of = [&](Count each) { return divide_up(multiply(each, width), nodes); };
  if (request.tasks_per_node) {
    set_tasks_per_node(candidate, divide_up(*request.tasks, nodes));
    set_tasks(candidate, *request.tasks);
  }
  const auto gres = gres_option(request);
  if (gres && request.gres[0].per_node > 0 && share_of(gres->current) != gres->current)
    gres->apply(candidate, share_of(gres->current));
  if (request.memory && request.memory->per == Memory::Per::Node && request.memory->mib > 0 &&
      request.min_nodes) {
    candidate.request.memory->mib = share_of(request.memory->mib);
    candidate.options.push_back("--mem=" + format_memory(candidate.request.memory->mib));
  }
  return candidate;
}

// The job on as few nodes as have its cores. It names its tasks per node, or else newer releases
// give a node no more of them than its GPUs bring CPUs.
std::optional<Candidate> with_tasks_beyond_cpus_of_gpus(const Request& request,
                                                        const RouteResult& route) {
  const Count nodes = std::max(request.fewest_nodes(),
                               divide_up(*request.tasks, route.route.partition->most_cores));
  if (route.size.cpus_per_gpu == 0 || request.tasks_per_node || !nodes_option(request) ||
      *request.tasks <= multiply(gpu_total(request, nodes), route.size.cpus_per_gpu))
    return std::nullopt;
  Candidate candidate = changed(request, set_nodes, nodes);
  if (nodes == 1 && !names_tasks_of_cores_or_sockets(request, route.size)) return candidate;
  set_tasks_per_node(candidate, divide_up(*request.tasks, nodes));
  return candidate;
}

Candidate unbound(Candidate candidate) {
  candidate.options.emplace_back("--gres-flags=disable-binding");
  candidate.request.enforces_binding = false;
  candidate.request.disables_binding = true;
  return candidate;
}

// No option takes --overcommit back, but --mincpus gets each node the CPUs of all its tasks.
Candidate with_cpus_for_all_tasks(const Request& request) {
  const Count tasks = request.tasks_of_a_node(request.fewest_nodes());
  const Count cpus = multiply(tasks, request.cpus_per_task.value_or(1));
  Candidate candidate{request, {fmt::format("--mincpus={}", cpus)}};
  candidate.request.mincpus = cpus;
  return candidate;
}

// A job with GRES, with the same tasks on each of the nodes that it needs. Slurm can otherwise fail
// to lay its tasks out.
std::optional<Candidate> with_tasks_per_node(Candidate candidate, const RouteResult& route) {
  Request& request = candidate.request;
  if (!request.tasks || request.tasks_per_node || request.overcommit || !route.allocation ||
      request.gres.empty() || has_coupled_counts(request) || !request.required_nodes.empty())
    return std::nullopt;
  const Count nodes = route.allocation->nodes;
  if (modulo(*request.tasks, nodes) != 0) return std::nullopt;
  if (request.min_nodes != nodes || request.max_nodes != nodes) set_nodes(candidate, nodes);
  set_tasks_per_node(candidate, divide(*request.tasks, nodes));
  return candidate;
}

// The job in each smaller --segment that divides its nodes, the largest first.
std::vector<Candidate> with_smaller_segments(const Request& request) {
  std::vector<Candidate> candidates;
  for (Count segment = std::min(request.segment - 1, request.fewest_nodes());
       segment > 0 && candidates.size() < kMostEquivalents; --segment) {
    if (modulo(request.fewest_nodes(), segment) != 0) continue;
    candidates.push_back({request, {fmt::format("--segment={}", segment)}});
    candidates.back().request.segment = segment;
  }
  return candidates;
}

// Whether the finding is that a node for each task does not have the job's --gpus.
bool has_too_few_tasks_for_gpus(const Request& request, const Finding& finding) {
  const Count tasks = request.tasks.value_or(request.max_nodes.value_or(0));
  return (finding.cause == Cause::NodesTooSmallTogether || finding.cause == Cause::NodeTooSmall) &&
         tasks == std::max<Count>(finding.nodes, 1) && !request.tasks_per_node &&
         !has_coupled_counts(request) && gres_option(request) && request.gres[0].per_job > 0 &&
         finding.resource == request.gres[0].spelling && finding.value > 0;
}

// Requests close to this one, for which the Layout rule may find an even split over sockets.
std::vector<Candidate> safe_neighbours(const Request& request) {
  std::vector<Candidate> candidates;
  for (Count step = 1; step <= 3 && !has_coupled_counts(request); ++step) {
    if (request.tasks >= request.fewest_nodes() + step && !request.tasks_per_node)
      candidates.push_back(changed(request, set_tasks, *request.tasks - step));
    if (request.cpus_per_task && request.cpus_per_gpu == 0)
      candidates.push_back(changed(request, set_cpus_per_task, *request.cpus_per_task + step));
    if (nodes_option(request) && request.tasks >= step && !request.tasks_per_node)
      candidates.push_back(changed(request, set_nodes, step));
  }
  return candidates;
}

// A node must have room for all the tasks of --ntasks-per-core, even for a job that has only one.
std::optional<Candidate> with_one_task_per_core(const Request& request) {
  if (!request.tasks_per_core || request.tasks_per_core->value() <= 1 ||
      request.cpus_per_task <= Count{1} || !request.mentions("--ntasks-per-core"))
    return std::nullopt;
  Candidate candidate{request, {"--ntasks-per-core=1"}};
  candidate.request.tasks_per_core = MaybeUnlimited(1);
  return candidate;
}

}  // namespace

bool has_coupled_counts(const Request& request) {
  const bool coupled_gres = std::ranges::any_of(request.gres, [](const GresRequest& gres) {
    return gres.per_socket > 0 ||
           (gres.per_job > 0) + (gres.per_node > 0) + (gres.per_task > 0) > 1;
  });
  return coupled_gres || request.tasks_per_gpu || request.plane_or_arbitrary;
}

std::optional<AdjustableOption> gres_option(const Request& request) {
  if (request.gres.size() != 1 || !is_safe_word(request.gres[0].spelling)) return std::nullopt;
  const GresRequest& gres = request.gres[0];
  const std::string type = gres.type.empty() ? "" : fmt::format("{}:", gres.type);
  const auto adjustable = [&](Count GresRequest::*amount, Count lowest, const std::string& option) {
    return AdjustableOption{gres.*amount, lowest,
                            [amount, option](Candidate& candidate, Count count) {
                              candidate.request.gres[0].*amount = count;
                              candidate.options.push_back(option + std::to_string(count));
                            }};
  };
  if (gres.per_node > 0) {
    // Of a job with both, --gres counts.
    const bool has_gres_option = request.mentions("--gres=gpu") || request.mentions("--gres gpu");
    return adjustable(&GresRequest::per_node, 1,
                      gres.is_gpu() && request.mentions("--gpus-per-node") && !has_gres_option
                          ? "--gpus-per-node=" + type
                          : fmt::format("--gres={}:", gres.spelling));
  }
  if (!gres.is_gpu()) return std::nullopt;
  if (gres.per_job > 0)
    return adjustable(&GresRequest::per_job, request.max_nodes.value_or(request.fewest_nodes()),
                      "--gpus=" + type);
  if (request.cpus_per_gpu > 0 || gres.per_task == 0) return std::nullopt;
  if (!request.mentions("--tres-per-task") || !request.mentions("gres/gpu"))
    return adjustable(&GresRequest::per_task, 1, "--gpus-per-task=" + type);
  // sbatch takes only one of the two spellings, and a second --tres-per-task would drop its CPUs.
  if (names_cpus_as_tres(request)) return std::nullopt;
  return adjustable(&GresRequest::per_task, 1,
                    fmt::format("--tres-per-task=gres/{}=", gres.spelling));
}

std::optional<AdjustableOption> time_option(const Request& request, const Judgement& judgement) {
  if (!judgement.route_result) return std::nullopt;
  const Partition& partition = *judgement.route_result->route.partition;
  constexpr Count kYear = Count{365} * 24 * 60;
  const MaybeUnlimited time =
      request.time.value_or(partition.default_time.value_or(MaybeUnlimited()));
  const Count longest =
      request.deadline != 0 && (request.time || partition.default_time) && !request.time_min
          ? subtract(request.minutes_to_deadline(std::time(nullptr)), kMinutesToResubmit)
          : kYear;
  return AdjustableOption{time.clip(std::min(longest, kYear)) + 1, 1, set_time};
}

std::optional<AdjustableOption> nodes_option(const Request& request) {
  if (has_coupled_counts(request) || (!request.required_nodes.empty() && !request.min_nodes))
    return std::nullopt;
  return AdjustableOption{request.max_nodes.value_or(request.fewest_nodes()), 1, set_nodes};
}

std::vector<AdjustableOption> size_options(const Request& request, const Judgement& judgement,
                                           const Cluster& cluster) {
  std::vector<AdjustableOption> adjustables;
  // An array that is cut to MaxJobCount would leave no room for anyone else's job.
  if (const auto adjustable = array_option(request);
      adjustable && judgement.findings.at(0).cause != Cause::MaxJobCount)
    adjustables.push_back(*adjustable);
  // A trial with more GPUs than the finding allows is left to Slurm, so the search starts below.
  if (!judgement.route_result && has_too_few_tasks_for_gpus(request, judgement.findings.at(0))) {
    adjustables.push_back(*gres_option(request));
    adjustables.back().current = judgement.findings[0].value + 1;
  }
  if (judgement.verdict == Verdict::Retry || !judgement.route_result) return adjustables;
  if (!has_coupled_counts(request)) {
    add_cpu_options(adjustables, request);
    if (const auto adjustable = gres_option(request)) adjustables.push_back(*adjustable);
    if (const Count each = judgement.route_result->size.cpus_per_gpu;
        each > 0 && !request.cpus_per_task) {
      adjustables.push_back({each, 1, set_cpus_per_gpu});
    }
  }
  // The steps may run out, so the option that is most likely to serve comes first.
  adjustables.insert(
      judgement.findings.at(0).resource == "mem" ? adjustables.begin() : adjustables.end(),
      memory_option(request, *judgement.route_result, cluster));
  if (request.licenses.size() == 1 && is_safe_word(request.licenses[0].name)) {
    adjustables.push_back({request.licenses[0].count, 1, [](Candidate& candidate, Count count) {
                             candidate.request.licenses[0].count = count;
                             candidate.options.push_back(fmt::format(
                                 "--licenses={}:{}", candidate.request.licenses[0].name, count));
                           }});
  }
  return adjustables;
}

std::vector<Candidate> equivalent_requests(const Request& request, const Judgement& judgement) {
  std::vector<Candidate> candidates;
  if (judgement.findings.at(0).cause == Cause::Layout) return safe_neighbours(request);
  if (const Cause cause = judgement.findings[0].cause;
      cause == Cause::Segment || cause == Cause::SegmentSize || cause == Cause::SegmentsTooFew)
    return with_smaller_segments(request);
  if (const Finding& first = judgement.findings[0]; has_too_few_tasks_for_gpus(request, first)) {
    const Count nodes =
        divide_up(multiply(first.requested, std::max<Count>(first.nodes, 1)), first.value);
    candidates.push_back(changed(request, set_nodes, nodes));
    if (request.tasks) set_tasks(candidates.back(), nodes);
  }
  if (!judgement.route_result) return candidates;
  if (judgement.findings[0].cause == Cause::BoundCores) candidates.push_back(unbound({request}));
  if (std::ranges::find(judgement.findings, Cause::OvercommitStalls, &Finding::cause) !=
          judgement.findings.end() &&
      !judgement.route_result->size.whole_nodes)
    candidates.push_back(with_cpus_for_all_tasks(request));
  if (const Finding& first = judgement.findings[0];
      first.cause == Cause::CapPerGpu && !has_coupled_counts(request)) {
    if (const auto gpus = gres_option(request))
      candidates.push_back(changed(
          request, gpus->apply, divide_up(multiply(gpus->current, first.requested), first.value)));
  }
  const JobSize& size = judgement.route_result->size;
  // A default per CPU, paid for every CPU of a whole node, may come to more than the node has.
  if (const Finding& first = judgement.findings[0]; first.cause == Cause::NodeTooSmall &&
                                                    first.resource == "mem" && size.whole_nodes &&
                                                    !request.memory && size.memory_per_gpu == 0) {
    candidates.push_back({request, {"--mem=0"}});
    candidates.back().request.memory = Memory();
  }
  if (judgement.findings[0].cause == Cause::NodeTooSmall) {
    if (auto one = with_one_task_per_core(request)) candidates.push_back(std::move(*one));
  }
  // Slurm keeps a job on few sockets only if its CPUs go by its tasks, and not by its GPUs.
  if (judgement.findings[0].rule_key == "MaxSockets" && size.cpus_per_gpu > 0 &&
      request.cpus_per_gpu == 0) {
    const Count cpus = multiply(gpu_total(request, size.min_nodes), size.cpus_per_gpu);
    candidates.push_back(changed(request, set_cpus_per_task,
                                 divide_up(cpus, request.tasks.value_or(size.min_nodes))));
  }
  // A node range is kept, up to the partition's MaxNodes.
  if (const Finding& first = judgement.findings[0];
      first.cause == Cause::PartitionMaxNodes && request.min_nodes &&
      request.min_nodes < first.value && request.max_nodes > first.value &&
      request.node_counts.empty()) {
    candidates.push_back(
        {request, {fmt::format("--nodes={}-{}", *request.min_nodes, first.value)}});
    candidates.back().request.max_nodes = first.value;
  }
  if (!request.tasks) return candidates;
  const auto& allocation = judgement.route_result->allocation;
  const Count threads = allocation ? allocation->fit.kind->threads
                                   : judgement.route_result->route.partition->most_threads;
  if ((allocation ? allocation->fit.threads : size.tasks_per_core.value()) < threads &&
      !size.whole_nodes) {
    Candidate candidate{request, {fmt::format("--ntasks-per-core={}", threads)}};
    candidate.request.tasks_per_core = MaybeUnlimited(threads);
    if (request.threads_per_core) {
      candidate.request.threads_per_core = threads;
      candidate.options.push_back(fmt::format("--threads-per-core={}", threads));
    }
    candidates.push_back(std::move(candidate));
  }

  if (const auto packed = with_tasks_beyond_cpus_of_gpus(request, *judgement.route_result))
    candidates.push_back(*packed);

  // The same tasks and GPUs on another number of nodes.
  if (!nodes_option(request) || !request.required_nodes.empty() || request.gres.size() > 1)
    return candidates;
  const Count width = std::max(request.fewest_nodes(),
                               divide_up(*request.tasks, request.tasks_per_node.value_or(0)));
  if (judgement.findings[0].cause == Cause::PartitionMaxNodes && !request.max_nodes &&
      !request.spread_job && allocation)
    candidates.push_back(respread(request, width, allocation->nodes));
  for (const Finding& finding : judgement.findings) {
    const bool per_node =
        finding.cause == Cause::NodesTooSmallTogether || finding.cause == Cause::NodeTooSmall ||
        finding.cause == Cause::MaxMemPerNode || finding.cause == Cause::OvercommitStalls ||
        finding.cause == Cause::CapPerNode || finding.has_scope(Scope::Node);
    const Count now = finding.nodes > 0 ? finding.nodes : allocation ? allocation->nodes : width;
    const Count nodes = per_node ? divide_up(multiply(finding.requested, now), finding.value)
                        : finding.cause == Cause::Blocks ? finding.requested
                        : finding.resource == "node"     ? finding.value
                                                         : 0;
    // One node more may be needed where the tasks or GPUs do not divide evenly.
    for (Count count = nodes;
         count > 0 && count <= std::min(*request.tasks, nodes + (per_node ? 1 : 0)); ++count) {
      if (candidates.size() < kMostEquivalents && (count != width || !request.max_nodes))
        candidates.push_back(respread(request, width, count));
    }
  }
  return candidates;
}

std::vector<Candidate> with_plainer_placement(const Candidate& base, const RouteResult& route,
                                              const Cluster& cluster) {
  const Request& request = base.request;
  std::vector<Candidate> candidates;
  if (auto even = with_tasks_per_node(base, route)) candidates.push_back(std::move(*even));
  if (!request.node_counts.empty() && route.allocation && nodes_option(request))
    set_nodes(candidates.emplace_back(base), route.allocation->nodes);
  const PartitionRequest job{request, *route.route.partition, cluster, route.size};
  if (request.enforces_binding || job.is_bound_by_cons_res()) candidates.push_back(unbound(base));
  if (!request.prefer.empty() && request.constraint.empty()) {
    candidates.emplace_back(base).options.emplace_back("--prefer=");
    candidates.back().request.prefer = {};
  }
  return candidates;
}

std::vector<Candidate> with_options_eased(const Request& request) {
  std::vector<Candidate> candidates;
  const auto ease = [&](std::string option) -> Request& {
    candidates.push_back({request, {std::move(option)}});
    return candidates.back().request;
  };
  if (request.exclusive && request.mentions("--exclusive")) {
    Request& shared = ease("--exclusive=user");
    shared.exclusive = false;
    shared.exclusive_to_owner = true;
  }
  if (request.max_nodes > request.min_nodes && request.min_nodes) {
    Request& fixed = ease(fmt::format("--nodes={}", *request.min_nodes));
    fixed.max_nodes = request.min_nodes;
    fixed.node_counts = {};
  }
  if (request.mincpus > request.cpus_per_task.value_or(1) && request.mentions("--mincpus"))
    ease("--mincpus=1").mincpus = request.cpus_per_task.value_or(1);
  if (auto candidate = with_one_task_per_core(request)) candidates.push_back(std::move(*candidate));
  if (request.tmp_disk > 0) ease("--tmp=0").tmp_disk = 0;
  return candidates;
}

std::vector<Candidate> with_any_nodes(const Request& request) {
  std::vector<Candidate> candidates;
  const auto empty = [&](std::string option, std::string_view Request::*field) {
    if ((request.*field).empty()) return;
    candidates.push_back({request, {std::move(option)}});
    candidates.back().request.*field = {};
  };
  // Slurm takes an empty --prefer, too, in place of the constraint.
  if (request.constraint.empty()) empty("--prefer=", &Request::prefer);
  empty("--exclude=", &Request::excluded_nodes);
  // Without a task count, sbatch derives one from these two.
  if (request.tasks && request.cores_per_socket > Count{1})
    candidates.emplace_back(Candidate{request, {"--cores-per-socket=1"}}).request.cores_per_socket =
        1;
  if (request.tasks && request.sockets_per_node > Count{1} && !has_coupled_counts(request))
    candidates.emplace_back(Candidate{request, {"--sockets-per-node=1"}}).request.sockets_per_node =
        1;
  // Slurm takes --batch only with --constraint.
  if (request.batch_features.empty()) empty("--constraint=", &Request::constraint);
  empty("--reservation=", &Request::reservation);
  return candidates;
}

std::vector<Candidate> raised_to_minimum(const Request& request, const Judgement& judgement) {
  std::vector<Candidate> candidates;
  const Cause first = judgement.findings.at(0).cause;
  // sbatch refuses --exclusive beside --oversubscribe, which no option takes back.
  if ((first == Cause::Layout || first == Cause::PartOfANode) && !request.oversubscribe) {
    candidates.push_back({request, {"--exclusive"}});
    candidates.back().request.exclusive = true;
  }
  if (first == Cause::Exclusive) return with_options_eased(request);
  std::size_t omitted = 0;
  for (const Finding& finding : judgement.findings) omitted |= finding.omitted;
  if (omitted != 0 && judgement.route_result)
    candidates.push_back(with_defaults_named(request, omitted, *judgement.route_result));
  if (has_coupled_counts(request)) return candidates;
  for (const Finding& finding : judgement.findings) {
    if (finding.verdict != Verdict::Never || finding.requested >= finding.value) continue;
    if (finding.resource == "node" && nodes_option(request)) {
      // sbatch takes no more nodes than tasks, or than --gpus.
      Candidate& wider = candidates.emplace_back(changed(request, set_nodes, finding.value));
      if (wider.request.tasks && wider.request.tasks < finding.value)
        set_tasks(wider, finding.value);
      if (const auto gpus = gres_option(request);
          gpus && request.gres[0].per_job > 0 && gpus->current < finding.value)
        gpus->apply(wider, finding.value);
    } else if (finding.resource == "cpu" && !request.tasks_per_node) {
      const Count tasks = divide_up(finding.value, request.cpus_per_task.value_or(1));
      if (tasks >= request.fewest_nodes()) candidates.push_back(changed(request, set_tasks, tasks));
    } else if (finding.cause == Cause::MinimumPerJob && finding.resource == kCores &&
               request.cpus_per_gpu == 0) {
      const auto raised = [&](Count count) {
        return divide_up(multiply(count, finding.value), finding.requested);
      };
      // On cores of two threads, one CPU takes a core and so do two.
      for (const Count factor : {Count{1}, judgement.resolution.partitions[0]->most_threads}) {
        if (request.tasks > Count{1} && !request.tasks_per_node) {
          candidates.push_back(changed(request, set_tasks, raised(*request.tasks) * factor));
        } else {
          candidates.push_back(changed(request, set_cpus_per_task,
                                       raised(request.cpus_per_task.value_or(1)) * factor));
        }
      }
    } else if (finding.resource == "mem" && judgement.route_result) {
      // sbatch takes only one of its memory options, so the user's own form is kept.
      const JobSize& size = judgement.route_result->size;
      const bool per_node =
          request.memory ? size.memory.per == Memory::Per::Node : request.memory_per_gpu == 0;
      const Count each = request.memory ? request.memory->mib : request.memory_per_gpu;
      const auto& allocation = judgement.route_result->allocation;
      const Count nodes =
          finding.cause != Cause::MinimumPerNode && allocation ? allocation->nodes : 1;
      const Count mib = per_node ? divide_up(finding.value, nodes)
                                 : divide_up(multiply(each, finding.value), finding.requested);
      candidates.push_back(changed(request,
                                   request.memory_per_gpu > 0 ? set_memory_per_gpu
                                   : per_node                 ? set_memory<Memory::Per::Node>
                                                              : set_memory<Memory::Per::Cpu>,
                                   mib));
    } else if (finding.resource == kGpus && request.gres.empty()) {
      const Count each = divide_up(finding.value, request.fewest_nodes());
      candidates.push_back({request, {fmt::format("--gres=gpu:{}", each)}});
      candidates.back().request.gres.push_back(
          {.name = "gpu", .spelling = "gpu", .per_node = each});
    } else if (const auto adjustable = gres_option(request);
               adjustable && finding.resource.starts_with("gres/")) {
      candidates.push_back(
          changed(request, adjustable->apply,
                  divide_up(multiply(adjustable->current, finding.value), finding.requested)));
    }
  }
  return candidates;
}

}  // namespace sgate
