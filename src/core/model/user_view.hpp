// One user's view of the cluster, for the length of one decision.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/model/accounting.hpp"
#include "core/model/cluster.hpp"
#include "core/model/outage.hpp"
#include "core/model/visibility.hpp"
#include "core/util/step_budget.hpp"

namespace sgate {

// Look-ups are lazy, so that an ordinary submission reads only its own association chain.
// Whatever they return lives as long as the view.
class UserView {
 public:
  UserView() = default;
  UserView(const UserView&) = delete;
  UserView& operator=(const UserView&) = delete;
  virtual ~UserView() = default;

  [[nodiscard]] virtual const Cluster& cluster() const = 0;

  virtual bool is_federated() = 0;
  // False without slurmdbd, and until the controller has heard from it.
  virtual bool has_accounting() = 0;
  virtual std::string_view user_name() = 0;  // empty if only the name service knows it
  virtual std::string_view default_account() = 0;
  // The user's association for that partition, or else the one for the account as a whole.
  virtual const Association* association(std::string_view account, std::string_view partition) = 0;
  virtual std::vector<const Association*> associations() = 0;

  virtual const Qos* qos(std::string_view name, std::string_view account) = 0;
  virtual std::string_view default_qos(const Association* association) = 0;
  virtual bool permits(const Association& association, const Qos& qos) = 0;
  virtual std::vector<std::string_view> permitted_qos(const Association& association) = 0;

  // Whether the user is known to pass the partition's AllowGroups. False proves nothing, since
  // Slurm then asks the name service.
  virtual bool in_allowed_group(const Partition& partition) = 0;
  // The result is empty for an unknown reservation, and "" for one without a partition.
  virtual std::optional<std::string_view> reservation_partition(std::string_view name) = 0;
  virtual bool is_active(std::string_view /*reservation*/) { return false; }
  // The sorted indices of a reservation's nodes, if it is active and its jobs must stay on them.
  virtual std::optional<std::vector<std::size_t>> reserved_nodes(std::string_view /*name*/) {
    return std::nullopt;
  }
  // Whether the nodes are up and run no job.
  virtual bool are_idle(const std::vector<std::size_t>& /*nodes*/) { return true; }
  // Node indices without repeats. The result is empty if a name is unknown.
  virtual std::optional<std::vector<std::size_t>> nodes(std::string_view hostlist) = 0;
  // How many licenses of that name the cluster has. The result is empty for an unknown name.
  virtual std::optional<Count> licenses(std::string_view name) = 0;
  virtual const Visibility& visibility() = 0;
  // Whether a reservation holds some cores of a node and leaves the others, so that even an idle
  // node may have less room than its hardware says.
  virtual bool has_core_reservations() { return false; }
  virtual bool reserves_cores(std::string_view /*reservation*/) { return false; }
  // The reservations that are active, and stay so for another kStandingSeconds.
  virtual std::vector<ReservedNodes> standing_reservations() { return {}; }

  // The rest serves only to explain why Slurm refuses a job. Each answers no where it is not sure.
  virtual bool is_outside_allowed_groups(const Partition& /*partition*/, std::uint32_t /*gid*/) {
    return false;
  }
  virtual bool is_kept_out_of(std::string_view /*reservation*/, std::string_view /*account*/) {
    return false;
  }
  virtual ReservedCores reserved_cores_of_a_node(std::string_view /*name*/) { return {}; }
  // The first name in the list that is no node.
  virtual std::string_view unknown_node(std::string_view /*hostlist*/) { return {}; }
  virtual bool lacks_job(std::uint32_t /*id*/) { return false; }
  // Whether the controller has associations of users whose uid it could not find.
  virtual bool has_unlinked_users() { return false; }
  virtual std::vector<std::string> license_names() { return {}; }
  virtual std::vector<std::string> usable_reservations() { return {}; }
  virtual std::vector<std::string> node_ranges() { return {}; }  // as in n[1-8]

  // These serve `sgate check` and `sgate why`, to tell what will delay a job.
  virtual std::vector<UnavailableNode> unavailable_nodes() { return {}; }
  // Those of whole nodes that begin before the time.
  virtual std::vector<ReservedNodes> reservations_until(std::time_t /*time*/) { return {}; }
  virtual std::string hostlist(const std::vector<std::size_t>& /*nodes*/) { return {}; }

  // All work on this view counts against it. Only the gate sets a limit.
  StepBudget steps;
};

}  // namespace sgate
