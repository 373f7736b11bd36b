// A UserView over the controller's own memory. It lives inside one hook, under an AccountingLock.
#pragma once

#include <map>

#include "job_submit/cluster_cache.hpp"
#include "slurm/record_view.hpp"

namespace sgate::controller {

// Whether the user's default account may come from the cache, where it can be some seconds old.
enum class DefaultAccount { Fresh, Cached };

class LiveView : public slurm::RecordView {
 public:
  LiveView(const Cluster& cluster, ClusterCache& cache, std::uint32_t uid,
           DefaultAccount default_account = DefaultAccount::Fresh)
      : RecordView(cluster, uid),
        cache_(cache),
        uses_cache_(default_account == DefaultAccount::Cached) {}

  // Whether default_account() gave a cached answer that is no longer true.
  bool used_stale_account();

  std::string_view default_account() override;
  bool is_federated() override;
  bool has_core_reservations() override;
  std::vector<ReservedNodes> standing_reservations() override;
  bool reserves_cores(std::string_view name) override;
  ReservedCores reserved_cores_of_a_node(std::string_view name) override;
  std::optional<std::vector<std::size_t>> reserved_nodes(std::string_view name) override;
  bool is_active(std::string_view name) override;
  bool are_idle(const std::vector<std::size_t>& nodes) override;
  bool has_accounting() override;
  bool in_allowed_group(const Partition& partition) override;
  std::optional<std::string_view> reservation_partition(std::string_view name) override;
  std::optional<std::vector<std::size_t>> nodes(std::string_view hostlist) override;
  std::optional<Count> licenses(std::string_view name) override;

  bool is_outside_allowed_groups(const Partition& partition, std::uint32_t gid) override;
  bool is_kept_out_of(std::string_view name, std::string_view account) override;
  std::string_view unknown_node(std::string_view hostlist) override;
  bool lacks_job(std::uint32_t id) override;
  bool has_unlinked_users() override;
  std::vector<std::string> license_names() override;
  std::vector<std::string> usable_reservations() override;
  std::vector<std::string> node_ranges() override;
  std::vector<UnavailableNode> unavailable_nodes() override;
  std::vector<ReservedNodes> reservations_until(std::time_t time) override;
  std::string hostlist(const std::vector<std::size_t>& nodes) override;

 protected:
  const slurmdb_user_rec_t* find_user() override;
  const Record* find_record(std::string_view account, std::string_view partition) override;
  std::vector<const Record*> user_records() override;
  const Record* parent_of(const Record& record) override;
  const Record* root_record() override;
  slurm::SlurmList qos_records() override;
  [[nodiscard]] std::uint32_t slurm_uid() const override;

 private:
  struct Hostlist {
    std::optional<std::vector<std::size_t>> nodes{};
    std::string unknown_node{};
  };

  const Hostlist& read_hostlist(std::string_view hostlist);
  std::optional<std::vector<std::size_t>> nodes_of_functions(std::string_view hostlist);

  ClusterCache& cache_;
  bool uses_cache_;
  std::optional<std::string> cached_account_;
  std::optional<bool> has_core_reservations_;
  std::map<std::string, Hostlist> hostlists_;
};

}  // namespace sgate::controller
