// A UserView built from slurmctld's replies, for verdicts outside the controller.
#pragma once

#include <map>

#include "cli/rpc/controller.hpp"
#include "slurm/record_view.hpp"

namespace sgate::cli {

// The cluster as one client sees it, indexed once for any number of users.
class Snapshot {
 public:
  Snapshot(Controller& controller, Cluster cluster);

  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  Controller& controller() { return controller_; }
  UserView& view(std::uint32_t uid);
  // Whether the account is `parent`, or one below it.
  [[nodiscard]] bool is_within(std::string_view account, std::string_view parent) const;
  // The uid itself if no name is known.
  std::string login_of(std::uint32_t uid);
  // Whether PrivateData has left out an account above one of the user's associations.
  [[nodiscard]] bool lacks_parents(std::uint32_t uid) const;

 private:
  class RemoteView;
  using Record = slurmdb_assoc_rec_t;

  Controller& controller_;
  Cluster cluster_;
  std::unordered_map<std::uint32_t, const Record*> by_id_;
  std::unordered_map<std::uint32_t, std::vector<const Record*>> by_uid_;
  std::map<std::tuple<std::uint32_t, std::string, std::string>, const Record*> by_name_;
  std::unordered_map<std::uint32_t, const slurmdb_user_rec_t*> users_;
  std::unordered_map<std::string_view, std::size_t> node_indices_;
  std::unordered_map<std::string_view, const Record*> accounts_;
  const Record* root_ = nullptr;
  std::unordered_map<std::uint32_t, std::unique_ptr<UserView>> views_;
};

}  // namespace sgate::cli
