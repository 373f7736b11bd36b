#include "core/advice/option_changes.hpp"

#include <fmt/core.h>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

// sbatch derives other fields from these options in ways that are not followed here.
bool has_coupled_counts(const Request& request) {
  const bool coupled_gres =
      std::any_of(request.gres.begin(), request.gres.end(), [](const GresRequest& gres) {
        return gres.per_socket > 0 ||
               (gres.per_job > 0) + (gres.per_node > 0) + (gres.per_task > 0) > 1;
      });
  return coupled_gres || request.tasks_per_gpu || request.places_tasks || request.overcommit;
}

void set_tasks(Variant& variant, Count tasks) {
  Request& request = variant.request;
  request.tasks = tasks;
  request.min_cpus = multiply(tasks, request.cpus_per_task.value_or(1));
  if (request.max_nodes) request.max_nodes = std::min(*request.max_nodes, tasks);
  variant.options.push_back(fmt::format("--ntasks={}", tasks));
}

void set_nodes(Variant& variant, Count nodes) {
  Request& request = variant.request;
  request.min_nodes = request.max_nodes = nodes;
  variant.options.push_back(fmt::format("--nodes={}", nodes));
  if (request.tasks_per_node) {
    set_tasks(variant, multiply(nodes, *request.tasks_per_node));
  } else if (!request.tasks) {
    request.min_cpus = multiply(nodes, request.cpus_per_task.value_or(1));
  }
}

void set_cpus_per_task(Variant& variant, Count cpus) {
  Request& request = variant.request;
  request.min_cpus = multiply(request.min_cpus / request.cpus_per_task.value_or(1), cpus);
  request.cpus_per_node =
      request.mentions("--mincpus") ? std::max(request.cpus_per_node.value_or(1), cpus) : cpus;
  request.cpus_per_task = cpus;
  variant.options.push_back(fmt::format("--cpus-per-task={}", cpus));
}

void add_cpu_knobs(std::vector<Knob>& knobs, const Request& request) {
  const Count nodes = request.min_nodes.value_or(1);
  if (request.tasks && !request.tasks_per_node) knobs.push_back({*request.tasks, nodes, set_tasks});
  if (request.tasks && request.tasks_per_node && !request.min_nodes) {
    const Count per_node = *request.tasks_per_node;
    knobs.push_back({divide_up(*request.tasks, per_node), 1,
                     [=](Variant& variant, Count count) { set_tasks(variant, count * per_node); }});
  }
  if (const auto knob = node_knob(request); knob && request.min_nodes) {
    knobs.push_back(*knob);
    if (request.tasks && !request.tasks_per_node) {
      knobs.push_back({nodes, 1, [nodes, tasks = *request.tasks](Variant& variant, Count count) {
                         set_nodes(variant, count);
                         set_tasks(variant, std::max(count, multiply(tasks, count) / nodes));
                       }});
    }
  }
  if (request.tasks && request.tasks_per_node) {
    const Count width = divide_up(*request.tasks, *request.tasks_per_node);
    knobs.push_back({*request.tasks_per_node, 1, [width](Variant& variant, Count count) {
                       variant.request.tasks_per_node = count;
                       variant.options.push_back(fmt::format("--ntasks-per-node={}", count));
                       set_tasks(variant, multiply(count, width));
                     }});
  }
  if (request.cpus_per_task && request.cpus_per_gpu == 0)
    knobs.push_back({*request.cpus_per_task, 1, set_cpus_per_task});
}

Knob memory_knob(const Request& request, const Prospect& prospect, const Cluster& cluster) {
  if (request.memory_per_gpu > 0) {
    return {request.memory_per_gpu, 1, [](Variant& variant, Count mib) {
              variant.request.memory_per_gpu = mib;
              variant.options.push_back("--mem-per-gpu=" + format_memory(mib));
            }};
  }
  // sbatch takes only one of its memory options, so the user's own form is kept.
  const Partition& partition = *prospect.route.partition;
  const Memory memory = request.memory.value_or(partition.default_memory);
  const Count all = partition.nodes > 0 ? cluster.kinds[partition.first_kind].memory : 0;
  return {memory.mib > 0 ? memory.mib : all, 1, [per = memory.per](Variant& variant, Count mib) {
            variant.request.memory = {per, mib};
            variant.options.push_back((per == Memory::Per::Cpu ? "--mem-per-cpu=" : "--mem=") +
                                      format_memory(mib));
          }};
}

std::optional<Knob> gres_knob(const Request& request) {
  if (request.gres.size() != 1 || !is_safe_word(request.gres[0].spelling)) return std::nullopt;
  const GresRequest& gres = request.gres[0];
  const std::string type = gres.type.empty() ? "" : fmt::format("{}:", gres.type);
  const auto knob = [&](Count GresRequest::*amount, Count lowest, const std::string& option) {
    return Knob{gres.*amount, lowest, [amount, option](Variant& variant, Count count) {
                  variant.request.gres[0].*amount = count;
                  variant.options.push_back(option + std::to_string(count));
                }};
  };
  if (gres.per_node > 0) {
    return knob(&GresRequest::per_node, 1,
                gres.is_gpu() && request.mentions("--gpus-per-node")
                    ? "--gpus-per-node=" + type
                    : fmt::format("--gres={}:", gres.spelling));
  }
  if (!gres.is_gpu()) return std::nullopt;
  if (gres.per_job > 0)
    return knob(&GresRequest::per_job, request.max_nodes.value_or(request.min_nodes.value_or(1)),
                "--gpus=" + type);
  if (request.cpus_per_gpu > 0) return std::nullopt;
  return knob(&GresRequest::per_task, 1, "--gpus-per-task=" + type);
}

// Only a plain range can be cut short without guessing which tasks matter.
std::optional<Knob> array_knob(const Request& request) {
  const std::size_t throttle_at = std::min(request.array.find('%'), request.array.size());
  const auto ends = split(request.array.substr(0, throttle_at), "-");
  const auto first = ends.size() == 2 ? parse_count(ends[0]) : std::nullopt;
  const auto last = ends.size() == 2 ? parse_count(ends[1]) : std::nullopt;
  if (!first || !last || *last < *first) return std::nullopt;
  const auto throttle =
      parse_count(request.array.substr(std::min(throttle_at + 1, request.array.size())));
  return Knob{add(*last - *first, 1), 1, [first = *first, throttle](Variant& variant, Count count) {
                const std::string range = fmt::format("{}-{}", first, first + count - 1);
                variant.request.array = variant.request.keep(range);
                variant.options.push_back("--array=" + range +
                                          (throttle ? fmt::format("%{}", *throttle) : ""));
              }};
}

Variant turned(const Request& request, const std::function<void(Variant&, Count)>& turn,
               Count value) {
  Variant variant{request};
  turn(variant, value);
  return variant;
}

// Shapes near the request that a Layout rule may be able to make certain.
std::vector<Variant> safe_neighbours(const Request& request) {
  std::vector<Variant> variants;
  for (Count step = 1; step <= 3 && !has_coupled_counts(request); ++step) {
    if (request.tasks >= request.min_nodes.value_or(1) + step && !request.tasks_per_node)
      variants.push_back(turned(request, set_tasks, *request.tasks - step));
    if (request.cpus_per_task && request.cpus_per_gpu == 0)
      variants.push_back(turned(request, set_cpus_per_task, *request.cpus_per_task + step));
    if (node_knob(request) && request.tasks >= step && !request.tasks_per_node)
      variants.push_back(turned(request, set_nodes, step));
  }
  return variants;
}

}  // namespace

std::optional<Knob> time_knob(const Request& request, const Judgement& judgement) {
  if (!judgement.prospect) return std::nullopt;
  const Partition& partition = *judgement.prospect->route.partition;
  constexpr Count kYear = Count{365} * 24 * 60;
  const Cap time = request.time.value_or(partition.default_time.value_or(Cap()));
  return Knob{time.clip(kYear) + 1, request.time_min.value_or(1),
              [](Variant& variant, Count minutes) {
                variant.request.time = Cap(minutes);
                variant.options.push_back("--time=" + format_minutes(minutes));
              }};
}

std::optional<Knob> node_knob(const Request& request) {
  const bool derives_tasks =
      !request.tasks &&
      (request.sockets_per_node || request.cores_per_socket || request.threads_per_core);
  if (has_coupled_counts(request) || derives_tasks || !request.required_nodes.empty())
    return std::nullopt;
  return Knob{request.max_nodes.value_or(request.min_nodes.value_or(1)), 1, set_nodes};
}

std::vector<Knob> size_knobs(const Request& request, const Judgement& judgement,
                             const Cluster& cluster) {
  std::vector<Knob> knobs;
  if (const auto knob = array_knob(request)) knobs.push_back(*knob);
  if (judgement.verdict == Verdict::Retry || !judgement.prospect) return knobs;
  if (!has_coupled_counts(request)) {
    add_cpu_knobs(knobs, request);
    if (const auto knob = gres_knob(request)) knobs.push_back(*knob);
    if (request.cpus_per_gpu > 0 && !request.cpus_per_task) {
      knobs.push_back({request.cpus_per_gpu, 1, [](Variant& variant, Count cpus) {
                         variant.request.cpus_per_gpu = cpus;
                         variant.options.push_back(fmt::format("--cpus-per-gpu={}", cpus));
                       }});
    }
  }
  knobs.push_back(memory_knob(request, *judgement.prospect, cluster));
  if (request.licences.size() == 1 && is_safe_word(request.licences[0].name)) {
    knobs.push_back({request.licences[0].count, 1, [](Variant& variant, Count count) {
                       variant.request.licences[0].count = count;
                       variant.options.push_back(fmt::format(
                           "--licenses={}:{}", variant.request.licences[0].name, count));
                     }});
  }
  return knobs;
}

std::vector<Variant> respellings(const Request& request, const Judgement& judgement) {
  std::vector<Variant> variants;
  if (judgement.findings.at(0).cause == Cause::Layout) return safe_neighbours(request);
  if (!judgement.prospect || !request.tasks) return variants;
  const auto& shape = judgement.prospect->shape;
  const Count threads = shape ? shape->fit.kind->threads : 1;
  if (shape && shape->fit.threads < threads && !judgement.prospect->size.whole_nodes) {
    Variant variant{request, {fmt::format("--ntasks-per-core={}", threads)}};
    variant.request.tasks_per_core = Cap(threads);
    if (request.threads_per_core) {
      variant.request.threads_per_core = threads;
      variant.options.push_back(fmt::format("--threads-per-core={}", threads));
    }
    variants.push_back(std::move(variant));
  }

  // The same tasks on another number of nodes.
  const bool by_node = request.tasks_per_node || !request.gres.empty();
  if (!node_knob(request) || by_node) return variants;
  for (const Finding& finding : judgement.findings) {
    const bool per_node =
        finding.cause == Cause::NodesTooSmallTogether ||
        (finding.cause == Cause::AccountingLimit && row_of(finding.limit).scope == Scope::Node);
    const Count width = finding.nodes > 0 ? finding.nodes : shape ? shape->nodes : 1;
    const Count nodes = per_node ? divide_up(multiply(finding.requested, width), finding.value)
                        : finding.resource == "node" ? finding.value
                                                     : 0;
    if (nodes > 0 && nodes <= *request.tasks) variants.push_back(turned(request, set_nodes, nodes));
  }
  return variants;
}

std::vector<Variant> enlargements(const Request& request, const Judgement& judgement) {
  std::vector<Variant> variants;
  if (judgement.findings.at(0).cause == Cause::Layout) {
    variants.push_back({request, {"--exclusive"}});
    variants.back().request.exclusive = true;
  }
  if (has_coupled_counts(request)) return variants;
  for (const Finding& finding : judgement.findings) {
    if (finding.verdict != Verdict::Never || finding.requested >= finding.value) continue;
    if (finding.resource == "node" && node_knob(request) &&
        request.tasks.value_or(finding.value) >= finding.value) {
      variants.push_back(turned(request, set_nodes, finding.value));
    } else if (finding.resource == "cpu" && !request.tasks_per_node) {
      const Count tasks = divide_up(finding.value, request.cpus_per_task.value_or(1));
      if (tasks >= request.min_nodes.value_or(1))
        variants.push_back(turned(request, set_tasks, tasks));
    } else if (finding.resource == "gres/gpu" && request.gres.empty()) {
      const Count each = divide_up(finding.value, request.min_nodes.value_or(1));
      variants.push_back({request, {fmt::format("--gres=gpu:{}", each)}});
      variants.back().request.gres.push_back({"gpu", "", "gpu", 0, each});
    } else if (const auto knob = gres_knob(request);
               knob && starts_with(finding.resource, "gres/")) {
      variants.push_back(
          turned(request, knob->turn,
                 divide_up(multiply(knob->current, finding.value), finding.requested)));
    }
  }
  return variants;
}

}  // namespace sgate
