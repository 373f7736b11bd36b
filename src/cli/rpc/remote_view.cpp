#include "cli/rpc/remote_view.hpp"

#include "core/util/strings.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/outages.hpp"
#include "system/name_service.hpp"

namespace sgate::cli {
namespace {

using slurm::as_text;

template <class Map, class Name>
typename Map::mapped_type value_or_none(const Map& map, const Name& name) {
  const auto found = map.find(name);
  return found != map.end() ? found->second : typename Map::mapped_type();
}

}  // namespace

class Snapshot::RemoteView : public slurm::RecordView {
 public:
  RemoteView(Snapshot& snapshot, std::uint32_t uid)
      : RecordView(snapshot.cluster_, uid), snapshot_(snapshot) {}

  bool is_federated() override { return false; }  // queued jobs have chosen their cluster
  bool has_accounting() override { return snapshot_.controller_.accounting() != nullptr; }
  // The controller has already left out of its replies whatever this user may not see.
  const Visibility& visibility() override { return everything_; }

  bool in_allowed_group(const Partition& partition) override {
    const auto [known, added] = allowed_.try_emplace(&partition, uid() == 0);
    if (!added) return known->second;
    const auto own = os::groups_of_user(uid());
    for (const std::string& name : partition.allow_groups) {
      if (const auto gid = os::id_of_group(name)) known->second |= has(own, *gid);
    }
    return known->second;
  }

  // Slurm checked the reservation and the licenses of a queued job when it accepted the job.
  std::optional<std::string_view> reservation_partition(std::string_view /*name*/) override {
    return "";
  }
  std::optional<Count> licenses(std::string_view /*name*/) override { return kLargestCount; }

  std::optional<std::vector<std::size_t>> nodes(std::string_view hostlist) override {
    const auto& indices = snapshot_.node_indices_;
    return slurm::node_indices(hostlist, cluster().group_of_node.size(),
                               [&](char* name) -> std::optional<std::size_t> {
                                 const auto found = indices.find(name);
                                 if (found == indices.end()) return std::nullopt;
                                 return found->second;
                               });
  }

  std::vector<UnavailableNode> unavailable_nodes() override {
    std::vector<UnavailableNode> nodes;
    for (std::size_t index = 0; index < cluster().group_of_node.size(); ++index) {
      if (const auto node =
              slurm::as_unavailable(index, snapshot_.controller_.nodes()->node_array[index]))
        nodes.push_back(*node);
    }
    return nodes;
  }

  std::vector<ReservedNodes> reservations_until(std::time_t time) override {
    std::vector<ReservedNodes> found;
    const reserve_info_msg_t* const all = snapshot_.controller_.reservations();
    for (std::uint32_t i = 0; all != nullptr && i < all->record_count; ++i) {
      const reserve_info_t& one = all->reservation_array[i];
      if (one.start_time >= time || one.core_spec_cnt > 0 ||
          (one.flags & slurm::kUnforeseeableReservation) != 0)
        continue;
      if (auto indices = nodes(as_text(one.node_list)))
        found.push_back({.name = as_text(one.name),
                         .start = one.start_time,
                         .end = one.end_time,
                         .nodes = std::move(*indices),
                         .period = slurm::longest_period(one.flags)});
    }
    return found;
  }

  std::string hostlist(const std::vector<std::size_t>& nodes) override {
    std::vector<const char*> names;
    names.reserve(nodes.size());
    for (const std::size_t node : nodes)
      names.push_back(snapshot_.controller_.nodes()->node_array[node].name);
    return slurm::ranged_hostlist(names);
  }

 protected:
  const slurmdb_user_rec_t* find_user() override { return value_or_none(snapshot_.users_, uid()); }

  const Record* find_record(std::string_view account, std::string_view partition) override {
    const Record* const own =
        value_or_none(snapshot_.by_name_, std::tuple(uid(), lower(account), lower(partition)));
    return own != nullptr ? own
                          : value_or_none(snapshot_.by_name_,
                                          std::tuple(uid(), lower(account), std::string()));
  }

  std::vector<const Record*> user_records() override {
    return value_or_none(snapshot_.by_uid_, uid());
  }
  const Record* parent_of(const Record& record) override {
    return value_or_none(snapshot_.by_id_, record.parent_id);
  }
  const Record* root_record() override { return snapshot_.root_; }
  slurm::SlurmList qos_records() override { return snapshot_.controller_.accounting()->qos_list; }
  [[nodiscard]] std::uint32_t slurm_uid() const override { return 0; }

 private:
  Snapshot& snapshot_;
  Visibility everything_;
  std::unordered_map<const Partition*, bool> allowed_;
};

Snapshot::Snapshot(Controller& controller, Cluster cluster)
    : controller_(controller), cluster_(std::move(cluster)) {
  for (std::size_t index = 0; index < cluster_.group_of_node.size(); ++index) {
    if (const char* const name = controller.nodes()->node_array[index].name)
      node_indices_[name] = index;
  }
  if (controller.accounting() == nullptr) return;
  for (const Record* record : slurm::items_of<Record>(controller.accounting()->assoc_list)) {
    by_id_[record->id] = record;
    if (record->user == nullptr) {
      accounts_[as_text(record->acct)] = record;
      if (as_text(record->acct) == "root") root_ = record;
      continue;
    }
    by_uid_[record->uid].push_back(record);
    by_name_[{record->uid, lower(as_text(record->acct)), lower(as_text(record->partition))}] =
        record;
  }
  for (const auto* user : slurm::items_of<slurmdb_user_rec_t>(controller.accounting()->user_list))
    users_[user->uid] = user;
}

UserView& Snapshot::view(std::uint32_t uid) {
  auto& view = views_[uid];
  if (!view) view = std::make_unique<RemoteView>(*this, uid);
  return *view;
}

std::string Snapshot::login_of(std::uint32_t uid) {
  const std::string_view known = view(uid).user_name();
  return known.empty() ? os::name_of_user(uid).value_or(std::to_string(uid)) : std::string(known);
}

bool Snapshot::is_within(std::string_view account, std::string_view parent) const {
  for (const Record* record = value_or_none(accounts_, account); record != nullptr;
       record = value_or_none(by_id_, record->parent_id)) {
    if (as_text(record->acct) == parent) return true;
  }
  return account == parent;
}

bool Snapshot::lacks_parents(std::uint32_t uid) const {
  return root_ == nullptr && by_uid_.count(uid) > 0;
}

}  // namespace sgate::cli
