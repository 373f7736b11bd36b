// The part of LiveView that tells which names a job may use.
#include <span>

#include "core/util/strings.hpp"
#include "job_submit/slurmctld_api.hpp"
#include "job_submit/state.hpp"
#include "slurm/hostlist.hpp"

namespace sgate::controller {
namespace {

using slurm::as_text;

constexpr std::size_t kMostNames = 200;

// Slurm turns a reservation's groups into its list of users. The list can also be of those who are
// barred, and beside accounts it may bar a user only from those.
bool keeps_out(const slurmctld_resv_t& reservation, std::uint32_t uid) {
  const bool bars = as_text(reservation.users).starts_with('-');
  if (reservation.user_cnt == 0 || (bars && !as_text(reservation.accounts).empty())) return false;
  return bars ==
         has(std::span(reservation.user_list, static_cast<std::size_t>(reservation.user_cnt)), uid);
}

// The list's own lock is kept, since slurmdbd's updates free licenses under no lock that a hook
// holds.
template <class Item, class Keep>
std::vector<std::string> names_in(slurm::SlurmList list, Keep keep) {
  std::vector<std::array<char, 64>> names;
  names.reserve(kMostNames);
  slurm::find_in<Item>(list, [&](const Item& item) {
    if (keep(item)) as_text(item.name).copy(names.emplace_back().data(), 63);
    return names.size() == kMostNames;
  });
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const auto& name : names) texts.emplace_back(name.data());
  return texts;
}

}  // namespace

// Slurm also admits a user by the primary group, which its list of uids can lack.
bool LiveView::is_outside_allowed_groups(const Partition& partition, std::uint32_t gid) {
  return !in_allowed_group(partition) &&
         std::ranges::none_of(partition.allow_groups, [&](const std::string& group) {
           return state().groups.id_of(group).value_or(gid) == gid;
         });
}

bool LiveView::is_kept_out_of(std::string_view name, std::string_view account) {
  const slurmctld_resv_t* const reservation = find_resv_name(std::string(name).data());
  if (reservation == nullptr || uid() == 0 || uid() == slurm_uid()) return false;
  const auto accounts = split(as_text(reservation->accounts));
  const Association* owner =
      accounts.empty() || accounts[0].starts_with('-') ? nullptr : association(account, "");
  if (owner == nullptr) return keeps_out(*reservation, uid());
  while (owner != nullptr && !has(accounts, owner->account)) owner = owner->parent;
  return owner == nullptr && reservation->user_cnt == 0;
}

std::string_view LiveView::unknown_node(std::string_view hostlist) {
  // A list may also name a NodeSet or a feature, or stand for ALL, or be too long to read.
  if (cluster().dynamic_nodes || hostlist.size() >= 256 ||
      hostlist.find_first_of("0123456789") == std::string_view::npos)
    return {};
  return read_hostlist(hostlist).unknown_node;
}

bool LiveView::has_unlinked_users() { return !cache_.association_ids(NO_VAL).empty(); }

std::vector<std::string> LiveView::license_names() {
  return names_in<licenses_t>(cluster_licenses(), [](const licenses_t&) { return true; });
}

std::vector<std::string> LiveView::usable_reservations() {
  if ((slurm_conf.private_data & PRIVATE_DATA_RESERVATIONS) != 0) return {};
  return names_in<slurmctld_resv_t>(resv_list, [&](const slurmctld_resv_t& reservation) {
    return !keeps_out(reservation, uid());
  });
}

bool LiveView::lacks_job(std::uint32_t id) {
  return find_job_record(id) == nullptr && find_job_array_rec(id, INFINITE) == nullptr;
}

std::string LiveView::hostlist(const std::vector<std::size_t>& nodes) {
  steps.spend(nodes.size());
  std::vector<const char*> names;
  names.reserve(nodes.size());
  for (const std::size_t node : nodes) names.push_back(node_record_table_ptr[node]->name);
  return slurm::ranged_hostlist(names);
}

std::vector<std::string> LiveView::node_ranges() {
  std::vector<std::string> ranges;
  for (const part_record_t* partition : slurm::items_of<part_record_t>(part_list)) {
    if ((partition->flags & PART_FLAG_HIDDEN) != 0 || !visibility().partitions) continue;
    // The list is cut at the commas outside brackets.
    constexpr std::size_t kBytesToRead = 256;
    std::string range;
    for (const std::string_view piece : split(as_text(partition->nodes).substr(0, kBytesToRead))) {
      range += (range.empty() ? "" : ",") + std::string(piece);
      if (std::ranges::count(range, '[') == std::ranges::count(range, ']'))
        ranges.push_back(std::exchange(range, "").substr(0, 64));
    }
  }
  return ranges;
}

}  // namespace sgate::controller
