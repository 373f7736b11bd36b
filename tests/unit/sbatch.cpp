#include "sbatch.hpp"

#include <map>
#include <set>
#include <stdexcept>

#include "core/util/strings.hpp"

namespace sgate {
namespace {

std::string_view lasting(std::string text) {
  static std::set<std::string> texts;
  return *texts.insert(std::move(text)).first;
}

Count number_in(std::string_view text) {
  if (const auto count = parse_count(text)) return *count;
  throw std::invalid_argument("no number: " + std::string(text));
}

Count mib_in(std::string_view text) {
  if (text.ends_with('G')) return number_in(text.substr(0, text.size() - 1)) * 1024;
  return number_in(text.substr(0, text.find('M')));
}

// Reads minutes, minutes:seconds, hours:minutes:seconds and days-hours:minutes:seconds.
Count minutes_in(std::string_view text) {
  auto fields = split(text, "-:");
  if (fields.size() > 1) fields.pop_back();
  Count minutes = number_in(fields.back());
  if (fields.size() > 1) minutes += 60 * number_in(fields[fields.size() - 2]);
  if (fields.size() > 2) minutes += 1440 * number_in(fields[0]);
  return minutes;
}

class TypedOptions {
 public:
  explicit TypedOptions(std::string_view options) {
    for (const std::string_view word : split(options, " ")) {
      const std::size_t equals = std::min(word.find('='), word.size());
      if (word.starts_with("-n")) {
        values_["ntasks"] = word.substr(2);
      } else if (word.starts_with("-c")) {
        values_["cpus-per-task"] = word.substr(2);
      } else if (word.starts_with("-N")) {
        values_["nodes"] = word.substr(2);
      } else {
        values_[word.substr(2, equals - 2)] = word.substr(std::min(equals + 1, word.size()));
      }
    }
  }

  std::optional<std::string_view> take(std::string_view name) {
    const auto entry = values_.extract(name);
    return entry ? std::optional(entry.mapped()) : std::nullopt;
  }
  std::string_view text(std::string_view name) { return take(name).value_or(""); }
  bool flag(std::string_view name) { return take(name).has_value(); }
  std::optional<Count> count(std::string_view name, Count (*read)(std::string_view) = number_in) {
    const auto value = take(name);
    return value ? std::optional(read(*value)) : std::nullopt;
  }
  void expect_no_more() const {
    if (!values_.empty())
      throw std::invalid_argument("unknown option --" + std::string(values_.begin()->first));
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

void take_counts(Request& request, TypedOptions& typed) {
  request.tasks = typed.count("ntasks");
  request.cpus_per_task = typed.count("cpus-per-task");
  request.tasks_per_node = typed.count("ntasks-per-node");
  request.tasks_per_socket = typed.count("ntasks-per-socket");
  request.tasks_per_gpu = typed.count("ntasks-per-gpu");
  if (const auto count = typed.count("ntasks-per-core"))
    request.tasks_per_core = MaybeUnlimited(*count);
  request.sockets_per_node = typed.count("sockets-per-node");
  request.cores_per_socket = typed.count("cores-per-socket");
  request.threads_per_core = typed.count("threads-per-core");
  request.mincpus = typed.count("mincpus");
  if (!request.mincpus) request.mincpus = request.cpus_per_task;
  request.overcommit = typed.flag("overcommit");
  if (const auto ends = split(typed.text("nodes"), "-"); !ends.empty()) {
    request.min_nodes = number_in(ends.front());
    request.max_nodes = number_in(ends.back());
  }
  const Count nodes = request.min_nodes.value_or(1);
  if (!request.tasks && request.tasks_per_node) request.tasks = nodes * *request.tasks_per_node;
  request.min_cpus = request.overcommit
                         ? nodes
                         : request.tasks.value_or(nodes) * request.cpus_per_task.value_or(1);
}

void take_resources(Request& request, TypedOptions& typed) {
  if (const auto mib = typed.count("mem", mib_in)) request.memory = {Memory::Per::Node, *mib};
  if (const auto mib = typed.count("mem-per-cpu", mib_in))
    request.memory = {Memory::Per::Cpu, *mib};
  request.memory_per_gpu = typed.count("mem-per-gpu", mib_in).value_or(0);
  request.cpus_per_gpu = typed.count("cpus-per-gpu").value_or(0);
  request.tmp_disk = typed.count("tmp", mib_in).value_or(0);
  const auto gres = [&](std::string_view option, const char* prefix, Count GresRequest::*amount) {
    if (const auto value = typed.take(option))
      read_gres(request, lasting(prefix + std::string(*value)), amount);
  };
  gres("gres", "gres:", &GresRequest::per_node);
  gres("gpus", "gres:gpu:", &GresRequest::per_job);
  gres("gpus-per-node", "gres:gpu:", &GresRequest::per_node);
  gres("gpus-per-socket", "gres:gpu:", &GresRequest::per_socket);
  gres("gpus-per-task", "gres:gpu:", &GresRequest::per_task);
  read_licenses(request, typed.text("licenses"));
}

}  // namespace

Request sbatch(std::string_view options) {
  Request request{.uid = kAda, .command_line = lasting("sbatch " + std::string(options))};
  TypedOptions typed(request.command_line.substr(request.command_line.find(' ')));
  request.account = typed.text("account");
  request.partitions = typed.text("partition");
  request.qos = typed.text("qos");
  request.reservation = typed.text("reservation");
  request.constraint = typed.text("constraint");
  request.required_nodes = typed.text("nodelist");
  request.excluded_nodes = typed.text("exclude");
  request.array = typed.text("array");
  take_counts(request, typed);
  take_resources(request, typed);
  if (const auto time = typed.take("time"))
    request.time = *time == "UNLIMITED" ? MaybeUnlimited() : MaybeUnlimited(minutes_in(*time));
  request.time_min = typed.count("time-min", minutes_in);
  request.has_deadline = typed.flag("deadline");
  request.exclusive = typed.flag("exclusive");
  request.use_min_nodes = typed.flag("use-min-nodes");
  request.spread_job = typed.flag("spread-job");
  if (const auto cores = typed.count("core-spec")) request.core_spec = {*cores};
  request.contiguous = typed.flag("contiguous");
  request.held = typed.flag("hold");
  request.prefer = typed.text("prefer");
  if (typed.flag("switches") || request.contiguous) request.beyond_model = Beyond::Placement;
  const std::string_view distribution = typed.text("distribution");
  request.plane_or_arbitrary = distribution.starts_with("plane") || distribution == "arbitrary";
  if (distribution.ends_with(":block")) request.socket_distribution = SocketDistribution::Block;
  if (distribution.ends_with(":cyclic")) request.socket_distribution = SocketDistribution::Cyclic;
  // These two reach the gate only in the command line.
  typed.take("error");
  typed.take("test-only");
  typed.expect_no_more();
  return request;
}

}  // namespace sgate
