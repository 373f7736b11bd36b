// From the names in a request to the partitions, association and QOS that Slurm will use.
//
// Mirrors slurmctld/job_mgr.c: _job_create(), _get_job_parts(), _determine_and_validate_qos() and
// _valid_array_inx(); and assoc_mgr_fill_in_assoc() of common/assoc_mgr.c.
#pragma once

#include <array>

#include "core/model/constraint.hpp"
#include "core/model/finding.hpp"
#include "core/model/request.hpp"
#include "core/model/user_view.hpp"

namespace sgate {

constexpr std::size_t kLongestName = 1024;  // Slurm refuses longer ones

// The feature counts that the job must meet, and those of --constraint and --prefer that it may.
struct JobFeatureCounts {
  FeatureCounts required;
  std::array<FeatureCounts, 2> possible;
};

struct Resolution {
  std::vector<const Partition*> partitions;
  std::string_view account;
  const Association* association = nullptr;
  std::vector<const Qos*> qos;  // highest priority first; one null entry without accounting
  std::vector<std::size_t> required_nodes, excluded_nodes;
  std::vector<std::size_t> chosen_from;  // a --nodelist to choose from, less what is excluded
  bool may_exclude_nodes = true;         // see SlurmBehaviour::forgets_exclude_with_nodelist
  std::string_view unknown_node;         // of --nodelist or --exclude
  Count listed_nodes = 0;                // how many of its --nodelist the job takes
  JobFeatureCounts feature_counts;
  bool lists_exclusive_partition = false;
  bool cores_are_reserved = false;  // some reservation holds single cores
  Count lowest_min_nodes = 0;       // of the partitions
  Count jobs = 1;                   // the tasks of an array
  // These are the request's own, for the selectors of site rules.
  std::string_view reservations;
  bool interactive = false;
  std::time_t submitted = 0;
  StepBudget* steps = nullptr;  // the view's, for the code that has no view

  // Set if Slurm refuses one of the names. The fields that it would fill in later stay empty.
  std::optional<Finding> invalid_name;
  // Set if Slurm is expected to refuse an option's value. The job is then left to Slurm.
  std::optional<Finding> invalid_value;
  // Slurm may refuse for a reason that sgate cannot see, or let another cluster decide, so sgate
  // gives no verdict on Slurm's limits. The site's rules still apply.
  bool left_to_slurm = false;
  // It is left to Slurm only for options that bear on its choice of nodes, so it can still be held
  // against the limits that it would break on any nodes.
  bool only_nodes_are_unsure = false;
  bool only_core_spec_is_unsure =
      false;  // of those options, it has --core-spec or --thread-spec alone

  // How many pairs of a partition and a QOS the job lists.
  [[nodiscard]] Count routes() const { return partitions.size() * qos.size(); }
  [[nodiscard]] bool any_qos_has(bool Qos::*flag) const {
    return std::ranges::any_of(qos, [&](const Qos* one) { return one != nullptr && one->*flag; });
  }
};

// The CPUs that Slurm takes the job to ask for: at least one on each node of its --nodelist.
Count requested_cpus(const Request& request, const Resolution& resolution);

Resolution resolve(const Request& request, UserView& view);

}  // namespace sgate
