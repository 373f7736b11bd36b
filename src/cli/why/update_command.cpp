#include "cli/why/update_command.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/util/strings.hpp"
#include "core/util/units.hpp"
#include "slurm/behaviour.hpp"

namespace sgate::cli {
namespace {

// {0} stands for the option's value, and {1} for a GPU. Only operators may set TasksPerNode.
const std::map<std::string_view, std::string_view> kUpdateFields{
    {"--account", "Account={0}"},
    {"--cpus-per-gpu", "CpusPerTres={1}:{0}"},
    {"--cpus-per-task", "CPUsPerTask={0}"},
    {"--exclude", "ExcNodeList={0}"},
    {"--gpus", "TresPerJob={1}:{0}"},
    {"--gpus-per-node", "Gres=gpu:{0}"},
    {"--gpus-per-task", "TresPerTask={1}:{0}"},
    {"--gres", "Gres={0}"},
    {"--licenses", "Licenses={0}"},
    {"--mem", "MinMemoryNode={0}"},
    {"--mem-per-cpu", "MinMemoryCPU={0}"},
    {"--mem-per-gpu", "MemPerTres={1}:{0}"},
    {"--nodes", "NumNodes={0}"},
    {"--ntasks", "NumTasks={0}"},
    {"--partition", "Partition={0}"},
    {"--qos", "QOS={0}"},
    {"--time", "TimeLimit={0}"},
    {"--time-min", "TimeMin={0}"},
};

}  // namespace

std::optional<NextStep> as_update(const Fix& fix, const QueuedJob& job, const Request& request,
                                  const job_info_msg_t& queue) {
  Words words;
  std::map<std::string_view, std::optional<Count>> counts;
  for (const std::string_view option : fix.options) {
    const std::string_view name = option.substr(0, option.find('='));
    const auto field = kUpdateFields.find(name);
    if (field == kUpdateFields.end()) return std::nullopt;
    if (slurm::kUpdateKeepsCpusOfGpus && request.cpus_per_gpu > 0 &&
        (name.starts_with("--gpus") || name == "--gres" || name == "--cpus-per-gpu"))
      return std::nullopt;
    std::string value(option.substr(name.size() + 1));
    counts[name] = parse_count(value);
    if (name.starts_with("--mem")) value = std::to_string(parse_mib(value).value_or(0));
    // Given one count, Slurm keeps the top of the job's old range.
    if (name == "--nodes" && counts[name]) value += '-' + value;
    if (contains(value, "[")) value = fmt::format("'{}'", value);  // a shell would expand n[1-2]
    words.push_back(fmt::format(fmt::runtime(field->second), value,
                                slurm::kGresHasSlash ? "gres/gpu" : "gres:gpu"));
  }
  if (slurm::kQosUpdateSetsTime && counts.contains("--qos") && !counts.contains("--time") &&
      request.time && request.time->limited())
    words.push_back("TimeLimit=" + format_minutes(request.time->value()));
  const auto id =
      counts.contains("--nodes") ? resizing_argument(job, queue) : pending_argument(job, queue);
  if (!id) return std::nullopt;
  // Slurm keeps the CPU and node counts that it worked out at submission, unless they are given.
  if (const auto each = counts["--cpus-per-task"])
    words.push_back(fmt::format("MinCPUsNode={}", *each * request.tasks_per_node.value_or(1)));
  if (counts["--ntasks"] || counts["--cpus-per-task"] || counts["--nodes"]) {
    const Count nodes = counts["--nodes"].value_or(request.min_nodes.value_or(1));
    const Count tasks = counts["--ntasks"].value_or(request.tasks_follow_nodes
                                                        ? nodes * request.tasks_per_node.value_or(1)
                                                        : request.tasks.value_or(nodes));
    words.push_back(fmt::format("NumCPUs={}", tasks * counts["--cpus-per-task"].value_or(
                                                          request.cpus_per_task.value_or(1))));
  }
  return NextStep{fmt::format("scontrol update JobId={} {}", *id, fmt::join(words, " ")),
                  fix.effect};
}

std::optional<NextStep> without_nodelist(const QueuedJob& job, const job_info_msg_t& queue) {
  const auto id =
      slurm::as_text(job.req_nodes).empty() ? std::nullopt : resizing_argument(job, queue);
  if (!id) return std::nullopt;
  return NextStep{fmt::format("scontrol update JobId={} ReqNodeList=", *id),
                  "lets it run on any node"};
}

}  // namespace sgate::cli
