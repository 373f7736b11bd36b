// The accounting half of a UserView, over Slurm's association and QOS records. The controller has
// them in memory, and the command gets copies by RPC.
#pragma once

#include <forward_list>

#include "core/model/user_view.hpp"
#include "slurm/api.hpp"

namespace sgate::slurm {

class RecordView : public UserView {
 public:
  RecordView(const Cluster& cluster, std::uint32_t uid) : cluster_(cluster), uid_(uid) {}

  [[nodiscard]] const Cluster& cluster() const override { return cluster_; }
  [[nodiscard]] std::uint32_t uid() const { return uid_; }

  std::string_view user_name() override;
  std::string_view default_account() override;
  const Association* association(std::string_view account, std::string_view partition) override;
  std::vector<const Association*> associations() override;
  const Qos* qos(std::string_view name, std::string_view account) override;
  std::string_view default_qos(const Association* association) override;
  bool permits(const Association& association, const Qos& qos) override;
  std::vector<std::string_view> permitted_qos(const Association& association) override;
  const Visibility& visibility() override;

  // Operators and admins, whom Slurm lets see and change every job.
  bool is_operator();
  bool coordinates(std::string_view account);

 protected:
  using Record = slurmdb_assoc_rec_t;

  virtual const slurmdb_user_rec_t* find_user() = 0;
  virtual const Record* find_record(std::string_view account, std::string_view partition) = 0;
  virtual std::vector<const Record*> user_records() = 0;
  virtual const Record* parent_of(const Record& record) = 0;
  virtual const Record* root_record() = 0;
  virtual SlurmList qos_records() = 0;
  [[nodiscard]] virtual std::uint32_t slurm_uid() const = 0;

 private:
  struct KnownAssociation : Association {
    const Record* record = nullptr;
  };
  struct KnownQos : Qos {
    std::string_view account;
    bool by_account =
        false;  // the QOS has a limit per account, so its usage is for `account` alone
  };

  const slurmdb_user_rec_t* user();
  const Association* convert(const Record* record);
  std::string_view qos_name(std::uint32_t id);

  const Cluster& cluster_;
  std::uint32_t uid_;
  std::optional<const slurmdb_user_rec_t*> user_;
  std::optional<Visibility> visibility_;
  // The records that were looked up so far. An ordinary submission needs only a few.
  std::forward_list<KnownAssociation> associations_;
  std::forward_list<KnownQos> qos_;
  std::optional<std::vector<const Association*>> all_associations_;
};

}  // namespace sgate::slurm
