// What takes a walk over all nodes or associations to learn, kept between submissions.
// Callers hold the hook's locks and an AccountingLock.
#pragma once

#include <ctime>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "slurm/api.hpp"
#include "system/topology_file.hpp"

namespace sgate::controller {

// The indices of the nodes in one of slurmctld's bitmaps, which may be null.
std::vector<std::size_t> nodes_in(bitstr_t* bitmap);

class ClusterCache {
 public:
  // Follows the configuration and partitions at once, and `scontrol update node` within seconds.
  std::shared_ptr<const Cluster> current();
  // Whether current() would now give other nodes or AllowAccounts. A refusal must not rest on old
  // hardware.
  bool has_newer_nodes(const Cluster& cluster);

  // From the loader's thread, which needs no lock of Slurm's for this.
  void set_topology(os::Topology topology);
  // The ids of the user's associations. They serve advice alone, and may lag by seconds.
  std::vector<std::uint32_t> association_ids(std::uint32_t uid);

  // Finding a user's default account takes a walk over all users, so it is kept for some seconds.
  std::optional<std::string> recent_default_account(std::uint32_t uid);
  void note_default_account(std::uint32_t uid, std::string_view account);

 private:
  enum class Nodes { Same, Changed };
  void rebuild(Nodes nodes);

  std::mutex mutex_;
  std::shared_ptr<const Cluster> cluster_;
  std::time_t built_at_ = 0, nodes_checked_at_ = 0, accounts_checked_at_ = 0;
  Count generation_ = 0;
  std::unordered_map<std::string, std::size_t> partition_with_nodes_;  // a position in cluster_
  std::vector<bool> without_allowed_accounts_;                         // by partition
  os::Topology topology_;
  bool topology_changed_ = false;
  std::uint64_t node_digest_ = 0;
  std::size_t tres_count_ = 0;

  std::vector<std::pair<std::uint32_t, std::uint32_t>> associations_;  // uid, id
  std::time_t associations_listed_at_ = 0;
  int association_count_ = 0;

  std::unordered_map<std::uint32_t, std::string> default_accounts_;
  std::time_t default_accounts_since_ = 0;
};

}  // namespace sgate::controller
