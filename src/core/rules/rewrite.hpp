// What the site's rules change in a request. The same value is shown to the user and written into
// the job, so the two cannot disagree.
#pragma once

#include "core/model/request.hpp"

namespace sgate {

// A field that is set replaces the Request's field of the same name.
struct Rewrite {
  std::optional<std::string> partitions{};
  std::optional<Count> min_nodes{}, max_nodes{}, min_cpus{}, mincpus{};
  std::optional<Count> tasks_per_node{}, tasks_per_socket{}, sockets_per_node{}, cores_per_socket{};
  std::optional<Count> minutes{}, time_min{};
  bool use_min_nodes = false, enforces_binding = false;
  bool drops_spread_job = false, drops_prefer = false;
  std::optional<SocketDistribution> socket_distribution{};
  std::vector<std::size_t> excluded_kinds{};

  // Throws std::logic_error if the requests differ in a field that a Rewrite cannot carry.
  static Rewrite between(const Request& before, const Request& after);

  [[nodiscard]] bool empty() const { return *this == Rewrite(); }
  [[nodiscard]] Request apply(Request request) const;
  // The sbatch options that would make the same change to `request`. Excluded nodes are not listed
  // but described, and `only_for_cores` says that no other rule can have excluded them.
  [[nodiscard]] Options as_options(const Request& request, bool only_for_cores) const;

  bool operator==(const Rewrite&) const = default;
};

}  // namespace sgate
