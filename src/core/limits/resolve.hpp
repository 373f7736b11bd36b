// From the names in a request to the records that Slurm will use.
#pragma once

#include "core/model/finding.hpp"
#include "core/model/request.hpp"
#include "core/model/user_view.hpp"

namespace sgate {

struct Resolution {
  std::vector<const Partition*> partitions;
  std::string_view account;
  const Association* association = nullptr;
  std::vector<const Qos*> qos;  // highest priority first; one null entry without accounting
  std::vector<std::size_t> required_nodes, excluded_nodes;
  Count jobs = 1;

  // Slurm refuses the names themselves.
  std::optional<Finding> fault;
  // Slurm may refuse for a reason that sgate cannot see, or let another cluster decide, so its
  // limits are left to it.
  bool unsure = false;
};

Resolution resolve(const Request& request, Site& site);

}  // namespace sgate
