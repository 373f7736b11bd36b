#include "core/rules/rewrite.hpp"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

namespace sgate {
namespace {

struct CountField {
  std::optional<Count> Rewrite::*in_rewrite;
  std::optional<Count> Request::*in_request;
  std::string_view option{};  // empty for the two that --nodes stands for
};

constexpr auto kCounts = std::to_array<CountField>({
    {&Rewrite::min_nodes, &Request::min_nodes},
    {&Rewrite::max_nodes, &Request::max_nodes},
    {&Rewrite::tasks_per_node, &Request::tasks_per_node, "ntasks-per-node"},
    {&Rewrite::time_min, &Request::time_min, "time-min"},
    {&Rewrite::mincpus, &Request::mincpus, "mincpus"},
    {&Rewrite::sockets_per_node, &Request::sockets_per_node, "sockets-per-node"},
    {&Rewrite::tasks_per_socket, &Request::tasks_per_socket, "ntasks-per-socket"},
    {&Rewrite::cores_per_socket, &Request::cores_per_socket, "cores-per-socket"},
});

}  // namespace

Rewrite Rewrite::between(const Request& before, const Request& after) {
  Rewrite rewrite{.use_min_nodes = after.use_min_nodes && !before.use_min_nodes,
                  .enforces_binding = after.enforces_binding && !before.enforces_binding,
                  .drops_spread_job = before.spread_job && !after.spread_job,
                  .drops_prefer = !before.prefer.empty() && after.prefer.empty(),
                  .excluded_kinds = after.excluded_kinds};
  if (after.time && after.time != before.time) rewrite.minutes = after.time->value();
  if (after.partitions != before.partitions) rewrite.partitions = after.partitions;
  if (after.min_cpus != before.min_cpus) rewrite.min_cpus = after.min_cpus;
  if (after.socket_distribution != before.socket_distribution)
    rewrite.socket_distribution = after.socket_distribution;
  for (const CountField& field : kCounts) {
    if (after.*field.in_request != before.*field.in_request)
      rewrite.*field.in_rewrite = after.*field.in_request;
  }
  if (rewrite.apply(before) != after)
    throw std::logic_error("a site rule changed a field that cannot be written into the job");
  return rewrite;
}

Request Rewrite::apply(Request request) const {
  if (partitions) request.partitions = request.owned.keep(*partitions);
  request.min_cpus = min_cpus.value_or(request.min_cpus);
  if (minutes) request.time = MaybeUnlimited(*minutes);
  if (enforces_binding) request.enforces_binding = true;
  request.use_min_nodes |= use_min_nodes;
  request.spread_job &= !drops_spread_job;
  if (drops_prefer) request.prefer = {};
  request.socket_distribution = socket_distribution.value_or(request.socket_distribution);
  request.excluded_kinds = excluded_kinds;
  for (const CountField& field : kCounts) {
    if (this->*field.in_rewrite) request.*field.in_request = this->*field.in_rewrite;
  }
  return request;
}

Options Rewrite::as_options(const Request& request, bool only_for_cores) const {
  Options options;
  if (partitions) options.push_back("--partition=" + *partitions);
  if (min_nodes || max_nodes) {
    const Count low = min_nodes.value_or(request.min_nodes.value_or(1));
    const Count high = max_nodes.value_or(request.max_nodes.value_or(low));
    options.push_back(low == high ? fmt::format("--nodes={}", low)
                                  : fmt::format("--nodes={}-{}", low, high));
  }
  if (use_min_nodes) options.emplace_back("--use-min-nodes");
  if (minutes) options.push_back("--time=" + format_minutes(*minutes));
  if (drops_prefer) options.emplace_back("--prefer=");
  if (enforces_binding) options.emplace_back("--gres-flags=enforce-binding");
  for (const CountField& field : kCounts) {
    if (const auto& value = this->*field.in_rewrite; value && !field.option.empty())
      options.push_back(fmt::format("--{}={}", field.option, *value));
  }
  if (socket_distribution) {
    options.emplace_back(socket_distribution == SocketDistribution::Block
                             ? "--distribution=block:block"
                             : "--distribution=block:cyclic");
  }
  if (!excluded_kinds.empty()) {
    options.emplace_back(only_for_cores ? "--exclude=(nodes with too many cores)"
                                        : "--exclude=(nodes on which it would break a rule)");
  }
  return options;
}

}  // namespace sgate
