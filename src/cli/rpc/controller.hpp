// The command's RPCs to slurmctld. Each reply is fetched on first use and then kept.
#pragma once

#include <memory>
#include <unordered_map>

#include "slurm/api.hpp"

namespace sgate::cli {

// Owns a libslurm reply, and frees it with the matching slurm_free_* function.
template <class Message>
using Reply = std::unique_ptr<Message, void (*)(Message*)>;

// Methods throw Failure when the controller cannot be reached.
class Controller {
 public:
  // Whether cluster() includes the hardware. The node list is large, so it is fetched only if
  // needed.
  enum class Nodes { Skip, Load };

  Controller();

  const slurm_conf_t& conf();
  bool runs_sgate();

  // Loads the associations of `user` and of all accounts, and every QOS. An empty name loads all
  // users.
  void load_accounting(const std::string& user);
  [[nodiscard]] const assoc_mgr_info_msg_t* accounting() const { return accounting_.get(); }

  // Whether the user who runs the command is one. It needs load_accounting().
  bool is_operator();

  // Null where PrivateData keeps them from this user.
  const partition_info_msg_t* partitions();
  const node_info_msg_t* nodes();
  const reserve_info_msg_t* reservations();
  const license_info_msg_t* licenses();
  const job_info_msg_t& all_jobs();
  // Fetched anew on each call; everyone's without a uid.
  static Reply<job_info_msg_t> jobs(std::optional<std::uint32_t> uid);

  // `fallback_partitions` stand in for those that PrivateData hides.
  Cluster cluster(Nodes with_nodes, const std::vector<std::string>& fallback_partitions = {});

 private:
  Reply<slurm_conf_t> conf_{nullptr, slurm_free_ctl_conf};
  Reply<assoc_mgr_info_msg_t> accounting_{nullptr, slurm_free_assoc_mgr_info_msg};
  std::optional<Reply<partition_info_msg_t>> partitions_;
  std::optional<Reply<node_info_msg_t>> nodes_;
  std::optional<Reply<reserve_info_msg_t>> reservations_;
  std::optional<Reply<license_info_msg_t>> licenses_;
  std::optional<Reply<job_info_msg_t>> all_jobs_;
};

// Directs all later RPCs to that cluster, as --clusters does. An empty name changes nothing.
void use_cluster(std::string name);

// is_sgate() takes one entry of JobSubmitPlugins, and lists_sgate() the whole list.
bool is_sgate(std::string_view plugin);
bool lists_sgate(std::string_view list);

struct User {
  std::uint32_t uid = 0;
  std::string name;
};

// Looks up a user name. An empty name means the user who runs the command.
User find_user(const std::string& name);

}  // namespace sgate::cli
