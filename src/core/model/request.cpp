#include "core/model/request.hpp"

#include "core/util/strings.hpp"

namespace sgate {
namespace {

// Slurm itself refuses strings longer than this in these fields.
constexpr std::size_t kLongestList = 1024;

std::vector<IndexRange> ranges_up_to(std::string_view list, Count most) {
  std::vector<IndexRange> ranges;
  for (const std::string_view piece : split(list.substr(0, kLongestList))) {
    if (const auto range = read_range(piece); range && range->first <= most)
      ranges.push_back({range->first, std::min(range->last, most)});
  }
  return ranges;
}

// To Slurm, " +4" is 4, "4k" and "4KiB" are 4,096, and "4kB" is 4,000.
std::optional<Count> parse_gres_count(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t+"), text.size()));
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string suffix = lower(text.substr(digits));
  if (suffix.size() < 2) return parse_scaled(text);
  if (suffix.substr(1) == "ib") return parse_scaled(text.substr(0, digits + 1));
  const std::size_t power = std::string_view("kmgtp").find(suffix[0]);
  std::optional<Count> count = parse_count(text.substr(0, digits));
  if (!count || suffix.substr(1) != "b" || power == std::string_view::npos) return std::nullopt;
  for (std::size_t i = 0; i <= power; ++i) count = multiply(*count, 1000);
  return count;
}

}  // namespace

std::string Request::node_counts_between(Count least, Count most) const {
  std::string text;
  for (const IndexRange& range : ranges_up_to(node_counts, most)) {
    const Count first = std::max(range.first, least);
    if (first > range.last) continue;
    text += (text.empty() ? "" : ",") + std::to_string(first) +
            (range.last > first ? '-' + std::to_string(range.last) : "");
  }
  return text;
}

Count Request::node_count_up_to(Count most) const {
  Count highest = node_counts.empty() ? most : 0;
  for (const IndexRange& range : ranges_up_to(node_counts, most))
    highest = std::max(highest, range.last);
  return segment > 0 && highest > segment ? highest - modulo(highest, segment) : highest;
}

Count Request::node_count_from(Count least) const {
  for (const IndexRange& range : ranges_up_to(node_counts, kLargestCount)) {
    if (range.last >= least) return std::max(range.first, least);
  }
  return least;
}

bool Request::mentions(std::string_view option) const {
  return contains(command_line, option) || contains(script, option);
}

Count Request::minutes_to_deadline(std::time_t now) const {
  return static_cast<Count>(std::max<std::time_t>(deadline - std::max(now, begin), 0) / 60);
}

void read_gres(Request& request, std::string_view text, Count GresRequest::*amount) {
  if (text.size() > kLongestList) {
    request.unreadable = true;
    return;
  }
  for (const std::string_view item : split(text)) {
    if (!item.starts_with("gres:") && !item.starts_with("gres/")) continue;
    auto fields = split(item.substr(5), ":=");
    if (item.ends_with(':') || contains(item, "::")) request.faulty_gres = item.substr(5);
    if (fields.empty()) continue;  // as scontrol sends for Gres=
    // Slurm reads no further than an entry without a name, as the first of --gres=0,gpu:1.
    if (item[4] == '/' && fields.size() == 1 && parse_count(fields[0])) break;
    const auto count = fields.size() > 1 ? parse_gres_count(fields.back()) : std::nullopt;
    if (count) fields.pop_back();
    if (fields.size() > 2) {
      request.unreadable = true;
      request.faulty_gres = item.substr(5);
      continue;
    }
    if (count == Count{0}) continue;
    const std::string_view type = fields.size() == 2 ? fields[1] : "";
    auto known = std::ranges::find_if(request.gres, [&](const auto& gres) {
      return gres.name == fields[0] && gres.type == type;
    });
    if (known == request.gres.end()) {
      const auto length = static_cast<std::size_t>(fields.back().end() - fields[0].begin());
      known = request.gres.insert(
          known, {.name = fields[0], .type = type, .spelling = {fields[0].data(), length}});
    }
    (*known).*amount = count.value_or(1);
  }
}

void add_counts_of_gpus(Request& request, bool cpus_follow) {
  bool added = false;
  const auto imply = [&](std::optional<Count>& count, Count value) {
    if (value == 0 || count >= value) return;
    count = value;
    added = true;
  };
  for (const GresRequest& gres : request.gres) {
    if (gres.per_node > 0 && gres.per_job > 0) {
      imply(request.min_nodes, divide(gres.per_job, gres.per_node));
      imply(request.max_nodes, divide(gres.per_job, gres.per_node));
    }
    if (gres.per_task > 0) {
      imply(request.tasks, divide(gres.per_job, gres.per_task));
      imply(request.tasks_per_node, divide(gres.per_node, gres.per_task));
    }
  }
  const Count nodes = request.min_nodes.value_or(1);
  Count gpus = 0;
  for (const GresRequest& gres : request.gres)
    gpus = add(gpus, gres.is_gpu() ? std::max(gres.per_job, multiply(gres.per_node, nodes)) : 0);
  imply(request.tasks, multiply(gpus, request.tasks_per_gpu.value_or(0)));
  const Count of_tasks = multiply(request.tasks.value_or(nodes), request.cpus_per_task.value_or(1));
  const bool has_fewer_cpus = request.min_cpus < of_tasks && !request.overcommit;
  const bool has_more_cpus = request.min_cpus > std::max(of_tasks, nodes) &&
                             request.cpus_per_gpu == 0 && !request.tasks_per_gpu;
  const bool is_raised =
      cpus_follow && has_fewer_cpus && !request.gres.empty() && (added || request.tasks);
  if (is_raised) request.min_cpus = of_tasks;
  // Slurm checks some limits before it has these counts. Where the CPUs are not those of the tasks,
  // the model covers only what Slurm's own commands send. Only the site's rules go by the others.
  if (added || is_raised ||
      (request.tasks && request.command_line.empty() && (has_fewer_cpus || has_more_cpus)))
    request.beyond_model = Beyond::Verdict;
}

Count read_per_gpu(std::string_view text) {
  Request scratch;
  read_gres(scratch, text, &GresRequest::per_job);
  Count most = 0;
  for (const GresRequest& gres : scratch.gres)
    most = std::max(most, gres.is_gpu() ? gres.per_job : 0);
  return most;
}

void read_licenses(Request& request, std::string_view text) {
  // "a|b" leaves the choice to Slurm, so neither is certain to count.
  if (text.size() > kLongestList || contains(text, "|")) return;
  for (const std::string_view item : split(text, ",;")) {
    const auto fields = split(item, ":=");
    const auto count = fields.size() == 2 ? parse_count(fields[1]) : 1;
    if (fields.empty() || fields.size() > 2 || !count) {
      request.unreadable = true;
      continue;
    }
    const auto known = std::ranges::find_if(
        request.licenses, [&](const auto& license) { return license.name == fields[0]; });
    if (known == request.licenses.end()) {
      request.licenses.push_back({fields[0], *count});
    } else {
      known->count = add(known->count, *count);
    }
  }
}

const GresRequest* Request::only_gpu_entry() const {
  const auto uses_gpus = [](const GresRequest& one) {
    return one.is_gpu() || is_shared_gres(one.name);
  };
  return std::ranges::count_if(gres, uses_gpus) == 1 ? &*std::ranges::find_if(gres, uses_gpus)
                                                     : nullptr;
}

std::size_t Request::omitted() const {
  const auto unless = [](bool given, Required option) { return given ? 0 : bit_of(option); };
  // Even without --nodes, srun sends a minimum of one node, and a newer sbatch the one that follows
  // from --ntasks-per-node.
  const Count implied =
      std::max<Count>(divide_up(tasks.value_or(0), tasks_per_node.value_or(0)), 1);
  return defaulted | unless(time.has_value(), Required::Time) |
         unless(!partitions.empty(), Required::Partition) |
         unless(!account.empty(), Required::Account) |
         unless(memory || memory_per_gpu > 0, Required::Memory) |
         unless(max_nodes || min_nodes > implied || !required_nodes.empty(), Required::Nodes);
}

Count count_components(const Request& first) {
  // The colons of a command, as in --wrap 'srun a : b', separate no components of the job.
  const auto words = split(first.command_line.substr(0, first.command_line.find(" --wrap")), " ");
  Count directives = 0;
  for (const std::string_view line : split(first.script, "\r\n")) {
    const auto fields = split(line, " \t");
    if (!fields.empty() && !fields[0].starts_with('#')) break;
    if (fields.size() > 1 && fields[0] == "#SBATCH" &&
        (iequals(fields[1], "hetjob") || iequals(fields[1], "packjob")))
      ++directives;
  }
  return 1 + std::max(directives, static_cast<Count>(std::ranges::count(words, ":")));
}

}  // namespace sgate
