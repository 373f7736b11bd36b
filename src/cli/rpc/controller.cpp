#include "cli/rpc/controller.hpp"

#include <unistd.h>

#include <mutex>

#include "cli/commands.hpp"
#include "core/util/strings.hpp"
#include "slurm/cluster_builder.hpp"
#include "system/name_service.hpp"

namespace sgate::cli {
namespace {

using slurm::as_text;

[[noreturn]] void unreachable() {
  throw Failure(kExitUnavailable,
                fmt::format("cannot ask the Slurm controller: {}", slurm_strerror(errno)));
}

template <class Message>
Reply<Message> load_unless_private(int (*load)(time_t, Message**, std::uint16_t),
                                   void (*release)(Message*)) {
  Message* message = nullptr;
  if (load(0, &message, SHOW_ALL | SHOW_FUTURE) != SLURM_SUCCESS && errno != ESLURM_ACCESS_DENIED)
    unreachable();
  return {message, release};
}

}  // namespace

Controller::Controller() {
  static std::once_flag once;
  std::call_once(once, [] { slurm_init(nullptr); });
}

const slurm_conf_t& Controller::conf() {
  if (!conf_) {
    slurm_conf_t* conf = nullptr;
    if (slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS) unreachable();
    conf_.reset(conf);
  }
  return *conf_;
}

void use_cluster(std::string name) {
  const Controller controller;
  if (name.empty() || working_cluster_rec != nullptr) return;
  // The list is never freed, since libslurm goes on using the record.
  const auto clusters =
      slurm::items_of<slurmdb_cluster_rec_t>(slurmdb_get_info_cluster(name.data()));
  if (clusters.size() != 1)
    throw Failure(kExitUnavailable,
                  fmt::format("slurmdbd does not say where cluster {} is", printable(name)));
  working_cluster_rec = clusters[0];
}

bool Controller::runs_sgate() { return lists_sgate(as_text(conf().job_submit_plugins)); }

void Controller::load_accounting(const std::string& user) {
  if (!contains(as_text(conf().accounting_storage_type), "slurmdbd")) return;
  std::string name = user;
  assoc_mgr_info_request_msg_t request{};
  request.flags = ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_USERS | ASSOC_MGR_INFO_FLAG_QOS;
  request.user_list = slurm_list_create(nullptr);
  if (!name.empty()) slurm_list_append(request.user_list, name.data());
  assoc_mgr_info_msg_t* reply = nullptr;
  const int result = slurm_load_assoc_mgr_info(&request, &reply);
  const int cause = errno;
  slurm_list_destroy(request.user_list);
  accounting_.reset(reply);
  // Under PrivateData, slurmctld fails this RPC for a user who is not in its database. That does
  // not mean that slurmctld is unreachable.
  errno = cause;
  if (result != SLURM_SUCCESS &&
      (conf().private_data & (PRIVATE_DATA_USAGE | PRIVATE_DATA_USERS)) == 0)
    unreachable();
}

bool Controller::is_operator() {
  if (getuid() == 0 || getuid() == conf().slurm_user_id) return true;
  const auto is_me = [](const slurmdb_user_rec_t& user) {
    return user.uid == getuid() && user.admin_level >= SLURMDB_ADMIN_OPERATOR;
  };
  return accounting() != nullptr &&
         slurm::find_in<slurmdb_user_rec_t>(accounting()->user_list, is_me) != nullptr;
}

const partition_info_msg_t* Controller::partitions() {
  if (!partitions_)
    partitions_ = load_unless_private(slurm_load_partitions, slurm_free_partition_info_msg);
  return partitions_->get();
}

const node_info_msg_t* Controller::nodes() {
  if (!nodes_) nodes_ = load_unless_private(slurm_load_node, slurm_free_node_info_msg);
  return nodes_->get();
}

const reserve_info_msg_t* Controller::reservations() {
  const auto load = [](time_t since, reserve_info_msg_t** reply, std::uint16_t /*flags*/) {
    return slurm_load_reservations(since, reply);
  };
  if (!reservations_) reservations_ = load_unless_private(+load, slurm_free_reservation_info_msg);
  return reservations_->get();
}

const license_info_msg_t* Controller::licenses() {
  if (!licenses_) licenses_ = load_unless_private(slurm_load_licenses, slurm_free_license_info_msg);
  return licenses_->get();
}

const job_info_msg_t& Controller::all_jobs() {
  if (!all_jobs_) all_jobs_ = jobs(std::nullopt);
  return **all_jobs_;
}

Reply<job_info_msg_t> Controller::jobs(std::optional<std::uint32_t> uid) {
  job_info_msg_t* jobs = nullptr;
  constexpr std::uint16_t kFlags = SHOW_ALL | SHOW_LOCAL;
  if ((uid ? slurm_load_job_user(&jobs, *uid, kFlags) : slurm_load_jobs(0, &jobs, kFlags)) !=
      SLURM_SUCCESS)
    unreachable();
  return {jobs, slurm_free_job_info_msg};
}

Cluster Controller::cluster(Nodes with_nodes, const std::vector<std::string>& fallback_partitions) {
  std::vector<std::string> tres_names;
  if (accounting_)
    tres_names.assign(accounting_->tres_names, accounting_->tres_names + accounting_->tres_cnt);
  const node_info_msg_t* const all = with_nodes == Nodes::Load ? nodes() : nullptr;
  const std::size_t slots = all != nullptr ? all->record_count : 0;
  slurm::ClusterBuilder builder(conf(), std::move(tres_names), slots);
  for (std::size_t index = 0; index < slots; ++index) {
    const node_info_t& node = all->node_array[index];
    if (node.name != nullptr) builder.add_node(index, slurm::node_fields(node, node.sockets));
  }

  for (std::uint32_t i = 0; partitions() != nullptr && i < partitions()->record_count; ++i) {
    const partition_info_t& info = partitions()->partition_array[i];
    std::vector<std::size_t> members;
    for (const std::int32_t* range = info.node_inx; range != nullptr && range[0] >= 0; range += 2) {
      for (auto index = static_cast<std::size_t>(range[0]);
           index < slots && index <= static_cast<std::size_t>(range[1]); ++index) {
        if (all->node_array[index].name != nullptr) members.push_back(index);
      }
    }
    // If Slurm hides some of a partition's nodes from this user, its hardware counts as unknown, so
    // that no job is called too large for it.
    if (members.size() < info.total_nodes) members.clear();
    builder.add_partition(info, members);
  }
  for (std::string name :
       partitions() == nullptr ? fallback_partitions : std::vector<std::string>()) {
    partition_info_t open{};
    open.name = name.data();
    open.state_up = PARTITION_UP;
    open.max_share = 1;
    open.max_time = open.max_nodes = open.max_cpus_per_node = INFINITE;
#if SGATE_SLURM_AT_LEAST(23, 2)
    open.max_cpus_per_socket = INFINITE;
#endif
    open.default_time = NO_VAL;
    builder.add_partition(open, std::vector<std::size_t>());
  }
  return builder.finish();
}

bool is_sgate(std::string_view plugin) { return plugin == "sgate" || plugin == "job_submit/sgate"; }

bool lists_sgate(std::string_view list) {
  const auto plugins = split(list);
  return std::ranges::any_of(plugins, is_sgate);
}

User find_user(const std::string& name) {
  const auto uid = name.empty() ? getuid() : os::system_directory().user(name);
  const auto known = uid ? os::name_of_user(*uid) : std::nullopt;
  if (!uid || !known)
    throw Failure(kExitUsage,
                  fmt::format("there is no user '{}'",
                              printable(name.empty() ? std::to_string(getuid()) : name)));
  return {*uid, *known};
}

}  // namespace sgate::cli
