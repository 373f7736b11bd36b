// The part of LiveView that serves only to explain why Slurm refuses or delays a job.
#include <span>

#include "core/util/strings.hpp"
#include "job_submit/slurmctld_api.hpp"
#include "job_submit/state.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/outages.hpp"

namespace sgate::controller {
namespace {

using slurm::as_text;

constexpr std::size_t kMostNames = 200;

// nodes_in() looks at every node between a reservation's first and last.
Count steps_to_read(const std::vector<std::size_t>& nodes) {
  return 2 + nodes.size() / 16 + (nodes.empty() ? 0 : (nodes.back() - nodes.front()) / 64);
}

// Slurm's lists of users and accounts can also be lists of those who are barred, or be by group,
// and a sub-account inherits access. Nothing is said in those cases.
bool keeps_out(const slurmctld_resv_t& reservation, std::uint32_t uid) {
  const std::string_view users = as_text(reservation.users);
  return !users.empty() && !users.starts_with('-') && reservation.user_cnt > 0 &&
         !has(std::span(reservation.user_list, static_cast<std::size_t>(reservation.user_cnt)),
              uid);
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
  std::string_view unknown;
  slurm::node_indices(hostlist, cluster().group_of_node.size(), [&](char* name) {
    steps.spend(1);
    const node_record_t* const node = find_node_record2(name);
    if (node == nullptr) unknown = *unknown_nodes_.emplace(name).first;
    return node != nullptr ? std::optional<std::size_t>(node->index) : std::nullopt;
  });
  return unknown;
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

std::vector<UnavailableNode> LiveView::unavailable_nodes() {
  steps.spend(static_cast<Count>(node_record_count) / 16);
  std::vector<UnavailableNode> nodes;
  for (int index = 0; index < node_record_count; ++index) {
    const node_record_t* const node = node_record_table_ptr[index];
    if (node == nullptr || node->name == nullptr) continue;
    const auto place = static_cast<std::size_t>(index);
    if (const auto found = slurm::as_unavailable(place, *node)) {
      nodes.push_back(*found);
    } else if (!bit_test(avail_node_bitmap, index)) {
      // Slurm also leaves out a node that is about to power down, and after a reconfigure one that
      // boots. Only the controller's bitmap tells.
      const bool boots = (node->node_state & NODE_STATE_POWERING_UP) != 0;
      const bool stops = (node->node_state & NODE_STATE_POWER_DOWN) != 0;
      const char* const state = boots ? "powering up" : stops ? "powering down" : "not available";
      nodes.push_back({place, state, {}, 0, boots || stops});
    }
  }
  return nodes;
}

bool LiveView::lacks_job(std::uint32_t id) {
  return find_job_record(id) == nullptr && find_job_array_rec(id, INFINITE) == nullptr;
}

std::vector<ReservedNodes> LiveView::reservations_until(std::time_t time) {
  std::vector<ReservedNodes> found;
  for (const slurmctld_resv_t* one : slurm::items_of<slurmctld_resv_t>(resv_list)) {
    if (one->start_time >= time || one->core_bitmap != nullptr ||
        (one->flags & slurm::kUnforeseeableReservation) != 0)
      continue;
    found.push_back(
        {as_text(one->name), one->start_time, one->end_time, nodes_in(one->node_bitmap)});
    found.back().period = slurm::longest_period(one->flags);
    steps.spend(steps_to_read(found.back().nodes));
  }
  return found;
}

std::vector<ReservedNodes> LiveView::standing_reservations() {
  const std::time_t now = std::time(nullptr);
  std::vector<ReservedNodes> found;
  for (const slurmctld_resv_t* one : slurm::items_of<slurmctld_resv_t>(resv_list)) {
    steps.spend(1);
    if (one->start_time > now || one->end_time < now + kStandingSeconds ||
        (one->flags & RESERVE_FLAG_TIME_FLOAT) != 0)
      continue;
    // A job that is drawn into one of these may use other nodes or cores beside it.
    const bool is_magnetic = (one->flags & RESERVE_FLAG_MAGNETIC) != 0;
    if (is_magnetic && ((one->flags & RESERVE_FLAG_FLEX) != 0 || one->core_bitmap != nullptr))
      continue;
    found.push_back({as_text(one->name), one->start_time, one->end_time, nodes_in(one->node_bitmap),
                     one->core_bitmap != nullptr});
    found.back().is_magnetic = is_magnetic;
    steps.spend(steps_to_read(found.back().nodes));
  }
  return found;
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
