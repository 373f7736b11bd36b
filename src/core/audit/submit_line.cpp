#include "core/audit/submit_line.hpp"

#include <array>
#include <limits>
#include <span>

#include "core/model/request_options.hpp"
#include "core/util/strings.hpp"
#include "core/util/units.hpp"

namespace sgate {
namespace {

using Words = std::span<const std::string_view>;

// The options that take no value, or only one that is attached.
constexpr std::string_view kLongFlags =
    "bell contiguous exact exclusive get-user-env hold ignore-pbs immediate kill-command "
    "kill-on-bad-exit label multi-prog nice no-bell no-kill no-requeue no-shell once oom-kill-step "
    "overcommit overlap oversubscribe parsable preserve-env propagate pty quiet reboot requeue "
    "resv-ports spread-job spread-segments stepmgr test-only unbuffered use-min-nodes verbose wait "
    "x11";
constexpr std::string_view kShortFlags = "EHIKOQWXZklsuv";

std::string_view long_name(char letter) {
  constexpr std::string_view kLetters = "ABCFGHLNOSacmnpqtwx";
  constexpr std::array<std::string_view, kLetters.size()> kNames{
      "account",      "extra-node-info", "constraint", "nodefile",  "gpus",  "hold",
      "licenses",     "nodes",           "overcommit", "core-spec", "array", "cpus-per-task",
      "distribution", "ntasks",          "partition",  "qos",       "time",  "nodelist",
      "exclude"};
  const std::size_t at = kLetters.find(letter);
  return at != std::string_view::npos ? kNames.at(at) : "";
}

class LineParser {
 public:
  explicit LineParser(Words words) : words_(words) {}

  SubmitLine run(bool reads_script) {
    bool wraps = false;
    while (!wraps && !words_.empty() && words_[0].starts_with('-') && words_[0].size() > 1) {
      const std::string_view word = next();
      wraps = word == "--wrap" || word.starts_with("--wrap=");
      if (!wraps) word[1] == '-' ? read_long(word.substr(2)) : read_short(word.substr(1));
    }
    // The line has lost its quotes, so an option after --wrap may be sbatch's or the command's.
    const bool ambiguous = wraps && std::ranges::any_of(words_, [](std::string_view word) {
                             return word.starts_with('-');
                           });
    line_.complete = understood_ && !ambiguous && (wraps || !reads_script);
    return std::move(line_);
  }

 private:
  std::string_view next() {
    const std::string_view word = words_.empty() ? "" : words_[0];
    words_ = words_.subspan(words_.empty() ? 0 : 1);
    return word;
  }

  void read_long(std::string_view word) {
    static const auto kNames = split(kRequestOptions, " ");
    static const auto kFlags = split(kLongFlags, " ");
    const std::size_t equals = word.find('=');
    const std::string_view name = word.substr(0, equals);
    const std::string_view value = equals != std::string_view::npos ? word.substr(equals + 1)
                                   : has(kFlags, name)              ? ""
                                                                    : next();
    if (has(kNames, name)) {
      line_.options[name] = value;
    } else if (std::ranges::any_of(kNames,
                                   [&](std::string_view full) { return full.starts_with(name); })) {
      understood_ = false;  // an abbreviation
    }
  }

  void read_short(std::string_view letters) {
    while (!letters.empty()) {
      const char letter = letters[0];
      letters.remove_prefix(1);
      const bool is_flag = has(kShortFlags, letter);
      const std::string_view value = is_flag ? "" : letters.empty() ? next() : letters;
      if (const std::string_view name = long_name(letter); !name.empty())
        line_.options[name] = value;
      if (!is_flag) return;
    }
  }

  Words words_;
  SubmitLine line_;
  bool understood_ = true;
};

// Each option is taken out when it is read, so that those left over are the unknown ones.
class RequestBuilder {
 public:
  explicit RequestBuilder(OptionValues options) : options_(std::move(options)) {}

  std::optional<Request> run() {
    request_.account = text("account");
    request_.partitions = text("partition");
    request_.qos = text("qos");
    request_.reservation = text("reservation");
    request_.array = text("array");
    if (const auto time = take("time")) {
      const bool endless =
          iequals(*time, "UNLIMITED") || iequals(*time, "INFINITE") || *time == "0";
      request_.time = endless ? MaybeUnlimited() : MaybeUnlimited(checked(parse_minutes(*time)));
    }
    request_.time_min = count("time-min", parse_minutes);
    // The date is not read. Slurm took the job, so its time limit ended before it.
    request_.deadline = flag("deadline") ? std::numeric_limits<std::time_t>::max() : 0;
    request_.held = flag("hold");
    take_counts();
    take_resources();
    take_placement();
    if (!valid_ || !options_.empty()) return std::nullopt;
    return std::move(request_);
  }

 private:
  std::optional<std::string_view> take(std::string_view name) {
    const auto entry = options_.extract(name);
    return entry ? std::optional(entry.mapped()) : std::nullopt;
  }
  std::string_view text(std::string_view name) { return take(name).value_or(""); }
  bool flag(std::string_view name) { return take(name).has_value(); }
  Count checked(std::optional<Count> value) {
    valid_ &= value.has_value();
    return value.value_or(1);
  }
  std::optional<Count> count(std::string_view name,
                             std::optional<Count> (*parse)(std::string_view) = parse_count) {
    const auto value = take(name);
    return value ? std::optional(checked(parse(*value))) : std::nullopt;
  }
  std::optional<Count> positive(std::string_view name) {
    const auto value = count(name);
    valid_ &= value != Count{0};
    return value;
  }

  void take_counts() {
    Request& request = request_;
    request.tasks = positive("ntasks");
    for (const std::string_view item : split(text("tres-per-task"))) {
      if (item.starts_with("cpu")) {
        options_["cpus-per-task"] = item.substr(std::min<std::size_t>(item.size(), 4));
      } else {
        read_gres(request, item, &GresRequest::per_task);
      }
    }
    request.cpus_per_task = positive("cpus-per-task");
    request.has_tres_per_task = request.cpus_per_task.has_value();
    request.tasks_per_node = positive("ntasks-per-node");
    request.tasks_per_socket = positive("ntasks-per-socket");
    request.tasks_per_gpu = positive("ntasks-per-gpu");
    request.sockets_per_node = positive("sockets-per-node");
    request.cores_per_socket = positive("cores-per-socket");
    request.threads_per_core = positive("threads-per-core");
    if (const auto tasks = positive("ntasks-per-core"))
      request.tasks_per_core = MaybeUnlimited(*tasks);
    if (const auto hint = take("hint")) {
      valid_ &= *hint == "multithread" || *hint == "nomultithread";
      request.tasks_per_core = *hint == "multithread" ? MaybeUnlimited() : MaybeUnlimited(1);
      if (*hint == "nomultithread") request.threads_per_core = 1;
    }
    request.mincpus = positive("mincpus");
    if (!request.mincpus) request.mincpus = request.cpus_per_task;
    request.overcommit = flag("overcommit");
    if (const std::string_view range = text("nodes"); !split(range, "-").empty()) {
      request.min_nodes = checked(parse_count(split(range, "-").front()));
      if (!range.ends_with('-')) request.max_nodes = checked(parse_count(split(range, "-").back()));
      if (request.tasks && request.max_nodes)
        request.max_nodes = std::min(request.max_nodes, request.tasks);
      request.min_nodes = std::min(*request.min_nodes, request.max_nodes.value_or(kLargestCount));
    }
    const Count nodes = request.min_nodes.value_or(1);
    request.tasks_follow_nodes = !request.tasks && request.tasks_per_node;
    if (request.tasks_follow_nodes) request.tasks = multiply(nodes, *request.tasks_per_node);
    request.min_cpus = request.overcommit ? nodes
                                          : multiply(request.tasks.value_or(nodes),
                                                     request.cpus_per_task.value_or(1));
  }

  void take_resources() {
    Request& request = request_;
    if (const auto mib = count("mem", parse_mib)) request.memory = {Memory::Per::Node, *mib};
    if (const auto mib = count("mem-per-cpu", parse_mib)) request.memory = {Memory::Per::Cpu, *mib};
    request.memory_per_gpu = count("mem-per-gpu", parse_mib).value_or(0);
    request.cpus_per_gpu = count("cpus-per-gpu").value_or(0);
    request.tmp_disk = count("tmp", parse_mib).value_or(0);
    const auto gres = [&](std::string_view option, const char* prefix, Count GresRequest::*amount) {
      for (const std::string_view item : split(text(option)))
        read_gres(request, request.owned.keep(prefix + std::string(item)), amount);
    };
    gres("gres", "gres:", &GresRequest::per_node);
    gres("gpus", "gres:gpu:", &GresRequest::per_job);
    gres("gpus-per-node", "gres:gpu:", &GresRequest::per_node);
    gres("gpus-per-socket", "gres:gpu:", &GresRequest::per_socket);
    gres("gpus-per-task", "gres:gpu:", &GresRequest::per_task);
    read_licenses(request, text("licenses"));
  }

  void take_placement() {
    Request& request = request_;
    request.constraint = text("constraint");
    request.prefer = text("prefer");
    request.required_nodes = text("nodelist");
    request.excluded_nodes = text("exclude");
    request.exclusive = take("exclusive") == "";  // not --exclusive=user
    request.use_min_nodes = flag("use-min-nodes");
    request.spread_job = flag("spread-job");
    if (const auto cores = count("core-spec")) request.core_spec = {*cores};
    request.contiguous = flag("contiguous");
    take("switches");
    const std::string_view distribution = text("distribution");
    request.plane_or_arbitrary = distribution.starts_with("plane") || distribution == "arbitrary";
    if (distribution.starts_with("plane="))
      request.plane_size = parse_count(distribution.substr(6));
    if (distribution.ends_with(":block")) request.socket_distribution = SocketDistribution::Block;
    if (distribution.ends_with("cyclic") && contains(distribution, ":"))
      request.socket_distribution = SocketDistribution::Cyclic;
  }

  OptionValues options_;
  Request request_;
  bool valid_ = true;
};

}  // namespace

SubmitLine read_submit_line(std::string_view line, Count component) {
  const auto all = split(line, " ");
  if (all.empty()) return {};
  const bool is_sbatch = all[0].ends_with("sbatch");
  if (!is_sbatch && !all[0].ends_with("srun") && !all[0].ends_with("salloc")) return {};
  Words words = Words(all).subspan(1);
  for (; component > 0; --component) {
    const auto colon = std::ranges::find(words, ":");
    if (colon == words.end()) return {};
    words = {colon + 1, words.end()};
  }
  const auto colon = std::ranges::find(words, ":");
  // The last component has the script or the --wrap of all.
  const bool is_last = colon == words.end();
  const bool wraps_later = !is_last && contains(line, " --wrap");
  return LineParser({words.begin(), colon}).run(is_sbatch && !wraps_later);
}

std::optional<Request> request_of(OptionValues options) {
  return RequestBuilder(std::move(options)).run();
}

}  // namespace sgate
