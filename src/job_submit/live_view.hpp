// A Site over the controller's own memory. It lives inside one hook, under an AccountingLock.
#pragma once

#include "job_submit/cluster_cache.hpp"
#include "slurm/record_view.hpp"

namespace sgate::controller {

class LiveSite : public slurm::RecordSite {
 public:
  LiveSite(const Cluster& cluster, ClusterCache& cache, std::uint32_t uid)
      : RecordSite(cluster, uid), cache_(cache) {}

  // Lets default_account() answer from the cache. The caller must check a refusal with
  // guessed_wrong().
  void allow_guess() { may_guess_ = true; }
  bool guessed_wrong();

  std::string_view default_account() override;
  bool is_federated() override;
  bool has_accounting() override;
  bool in_allowed_group(const Partition& partition) override;
  std::optional<std::string_view> reservation_partition(std::string_view name) override;
  std::optional<std::vector<std::size_t>> nodes(std::string_view hostlist) override;
  std::optional<Count> licences(std::string_view name) override;

 protected:
  const slurmdb_user_rec_t* find_user() override;
  const Record* find_record(std::string_view account, std::string_view partition) override;
  std::vector<const Record*> user_records() override;
  const Record* parent_of(const Record& record) override;
  const Record* root_record() override;
  slurm::SlurmList qos_records() override;
  [[nodiscard]] std::uint32_t slurm_uid() const override;

 private:
  ClusterCache& cache_;
  bool may_guess_ = false;
  std::optional<std::string> guess_;
};

}  // namespace sgate::controller
