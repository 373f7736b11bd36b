// What the controller will tell a client, each part fetched once and on first use.
#pragma once

#include <memory>
#include <unordered_map>

#include "slurm/api.hpp"

namespace sgate::cli {

// A reply of libslurm's, with its own way of being freed.
template <class Message>
using Reply = std::unique_ptr<Message, void (*)(Message*)>;

// Methods throw Failure when the controller cannot be reached.
class Controller {
 public:
  Controller();

  const slurm_conf_t& conf();
  bool runs_sgate();

  // Only that user's records and all accounts', or everyone's for an empty name.
  void load_accounting(const std::string& user);
  [[nodiscard]] const assoc_mgr_info_msg_t* accounting() const { return accounting_.get(); }

  // Null where PrivateData keeps them from this user.
  const partition_info_msg_t* partitions();
  const node_info_msg_t* nodes();
  // Fetched anew on each call; everyone's without a uid.
  static Reply<job_info_msg_t> jobs(std::optional<std::uint32_t> uid);

  // `fallback_partitions` stand in for those that PrivateData hides.
  Cluster cluster(bool with_nodes, const std::vector<std::string>& fallback_partitions = {});

 private:
  Reply<slurm_conf_t> conf_{nullptr, slurm_free_ctl_conf};
  Reply<assoc_mgr_info_msg_t> accounting_{nullptr, slurm_free_assoc_mgr_info_msg};
  std::optional<Reply<partition_info_msg_t>> partitions_;
  std::optional<Reply<node_info_msg_t>> nodes_;
};

// One name in JobSubmitPlugins, and all of it.
bool is_sgate(std::string_view plugin);
bool lists_sgate(std::string_view list);

struct User {
  std::uint32_t uid = 0;
  std::string name;
};

// The caller, for an empty name.
User find_user(const std::string& name);

}  // namespace sgate::cli
