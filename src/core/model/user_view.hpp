// One user's view of the cluster, for the length of one decision.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/model/accounting.hpp"
#include "core/model/cluster.hpp"

namespace sgate {

// Look-ups are lazy, so that an ordinary submission reads only its own association chain.
// Whatever they return lives as long as the Site.
class Site {
 public:
  Site() = default;
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  virtual ~Site() = default;

  [[nodiscard]] virtual const Cluster& cluster() const = 0;

  virtual bool is_federated() = 0;
  // False without slurmdbd, and until the controller has heard from it.
  virtual bool has_accounting() = 0;
  virtual std::string_view user_name() = 0;  // empty if it cannot be had without the name service
  virtual std::string_view default_account() = 0;
  // The one for that partition, else the account's general one.
  virtual const Association* association(std::string_view account, std::string_view partition) = 0;
  virtual std::vector<const Association*> associations() = 0;

  virtual const Qos* qos(std::string_view name, std::string_view account) = 0;
  virtual std::string_view default_qos(const Association* association) = 0;
  virtual bool permits(const Association& association, const Qos& qos) = 0;
  virtual std::vector<std::string_view> permitted_qos(const Association& association) = 0;

  // Whether the user is known to pass the partition's AllowGroups. False proves nothing, since
  // Slurm then asks the name service.
  virtual bool in_allowed_group(const Partition& partition) = 0;
  // Empty for an unknown reservation; "" for one without a partition.
  virtual std::optional<std::string_view> reservation_partition(std::string_view name) = 0;
  // Node indices without repeats; empty if a name is unknown.
  virtual std::optional<std::vector<std::size_t>> nodes(std::string_view hostlist) = 0;
  // How many the cluster has; empty for an unknown name.
  virtual std::optional<Count> licences(std::string_view name) = 0;
  // Operators and admins, from whom PrivateData hides nothing.
  virtual bool is_operator() = 0;
  // Whether PrivateData keeps that parent account from this user.
  virtual bool hides(const Association& association) = 0;
};

}  // namespace sgate
