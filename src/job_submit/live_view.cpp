#include "job_submit/live_view.hpp"

#include <utility>

#include "core/util/strings.hpp"
#include "job_submit/slurmctld_api.hpp"
#include "slurm/hostlist.hpp"

namespace sgate::controller {
namespace {

using slurm::as_text;
using slurm::find_in;

// Advice is bounded, so a user with thousands of associations is shown the first of them.
constexpr std::size_t kMostAssociations = 256;

const slurmdb_assoc_rec_t* look_up(slurmdb_assoc_rec_t& wanted) {
  slurmdb_assoc_rec_t* found = nullptr;
  assoc_mgr_fill_in_assoc(acct_db_conn, &wanted, 0, &found, true);
  return found;
}

}  // namespace

std::string_view LiveView::default_account() {
  if (uses_cache_ && !cached_account_) cached_account_ = cache_.recent_default_account(uid());
  if (cached_account_) return *cached_account_;
  const std::string_view account = RecordView::default_account();
  if (std::exchange(uses_cache_, false)) cache_.note_default_account(uid(), account);
  return account;
}

bool LiveView::used_stale_account() {
  if (!cached_account_ || *cached_account_ == RecordView::default_account()) return false;
  cache_.note_default_account(uid(), RecordView::default_account());
  return true;
}

bool LiveView::is_federated() { return fed_mgr_fed_rec != nullptr; }

bool LiveView::has_accounting() {
  return assoc_mgr_assoc_list != nullptr && assoc_mgr_qos_list != nullptr &&
         assoc_mgr_user_list != nullptr && assoc_mgr_root_assoc != nullptr;
}

bool LiveView::in_allowed_group(const Partition& partition) {
  const auto* const record = find_in<part_record_t>(
      part_list, [&](const auto& item) { return as_text(item.name) == partition.name; });
  return uid() == 0 || uid() == slurm_uid() || (record != nullptr && lists_uid(*record, uid()));
}

std::optional<std::string_view> LiveView::reservation_partition(std::string_view name) {
  const slurmctld_resv_t* const reservation = find_resv_name(std::string(name).data());
  if (reservation == nullptr) return std::nullopt;
  return reservation->part_ptr != nullptr ? as_text(reservation->part_ptr->name) : "";
}

bool LiveView::is_active(std::string_view name) {
  const slurmctld_resv_t* const reservation = find_resv_name(std::string(name).data());
  const std::time_t now = std::time(nullptr);
  return reservation != nullptr && now >= reservation->start_time && now < reservation->end_time;
}

std::optional<std::vector<std::size_t>> LiveView::reserved_nodes(std::string_view name) {
  const slurmctld_resv_t* const reservation = find_resv_name(std::string(name).data());
  if (!is_active(name) || reservation->node_bitmap == nullptr ||
      (reservation->flags & (RESERVE_FLAG_FLEX | RESERVE_FLAG_ANY_NODES)) != 0)
    return std::nullopt;
  return nodes_in(reservation->node_bitmap);
}

bool LiveView::are_idle(const std::vector<std::size_t>& nodes) {
  return std::ranges::all_of(nodes, [](std::size_t node) {
    const auto index = static_cast<bitoff_t>(node);
    return bit_test(idle_node_bitmap, index) && bit_test(avail_node_bitmap, index) &&
           !bit_test(cg_node_bitmap, index);
  });
}

bool LiveView::reserves_cores(std::string_view name) {
  const slurmctld_resv_t* const reservation =
      name.empty() ? nullptr : find_resv_name(std::string(name).data());
  return reservation != nullptr && reservation->core_bitmap != nullptr;
}

// The bitmap has a bit for each core of the cluster, in the order of the nodes.
ReservedCores LiveView::reserved_cores_of_a_node(std::string_view name) {
  if (!reserves_cores(name)) return {};
  bitstr_t* const cores = find_resv_name(std::string(name).data())->core_bitmap;
  steps.spend(static_cast<Count>(node_record_count) / 8);
  ReservedCores held{kLargestCount, 0};
  bitoff_t first = 0;
  for (int index = 0; index < node_record_count; ++index) {
    const node_record_t* const node = node_record_table_ptr[index];
    const bitoff_t end = first + (node != nullptr ? node->tot_cores : 0);
    if (end > bit_size(cores)) return {};
    const auto count = static_cast<Count>(
        end > first ? bit_set_count_range(cores, static_cast<int>(first), static_cast<int>(end))
                    : 0);
    if (count > 0) held = {std::min(held.least, count), std::max(held.most, count)};
    first = end;
  }
  return held.most > 0 ? held : ReservedCores();
}

bool LiveView::has_core_reservations() {
  // Each trial of a fix resolves the request anew, and a site can have thousands of reservations.
  if (!has_core_reservations_) {
    has_core_reservations_ = find_in<slurmctld_resv_t>(resv_list, [](const auto& reservation) {
                               return reservation.core_bitmap != nullptr;
                             }) != nullptr;
  }
  return *has_core_reservations_;
}

const LiveView::Hostlist& LiveView::read_hostlist(std::string_view hostlist) {
  // Each trial of a fix resolves the request anew, and a list can have thousands of nodes.
  const auto [known, is_new] = hostlists_.try_emplace(std::string(hostlist));
  Hostlist& list = known->second;
  if (!is_new) return list;
#if SGATE_SLURM_AT_LEAST(24, 11)
  if (contains(hostlist, "{")) return list = {nodes_of_functions(hostlist)};
#endif
  const auto find = [&](char* name) -> std::optional<std::size_t> {
    if (const node_record_t* const node = find_node_record2(name)) return node->index;
    list.unknown_node = name;
    return std::nullopt;
  };
  list.nodes = slurm::node_indices(hostlist, cluster().group_of_node.size(), find);
  return list;
}

std::optional<std::vector<std::size_t>> LiveView::nodes(std::string_view hostlist) {
  return read_hostlist(hostlist).nodes;
}

#if SGATE_SLURM_AT_LEAST(24, 11)
// For a list such as "switch{s1},n[1-4]". Only Slurm knows what each function stands for.
std::optional<std::vector<std::size_t>> LiveView::nodes_of_functions(std::string_view hostlist) {
  // Each function takes a walk over the nodes, and Slurm logs each name that it does not know.
  constexpr std::ptrdiff_t kMostFunctions = 64;
  if (hostlist.size() > slurm::kLongestHostlist ||
      std::ranges::count(hostlist, '{') > kMostFunctions)
    return std::nullopt;
  std::string functions;
  std::string names;
  for (const std::string_view item : split(hostlist)) {
    const bool is_function = contains(item, "{");
    if (is_function && !std::ranges::all_of(split(item, "{}"), is_safe_word)) return std::nullopt;
    (is_function ? functions : names) += std::string(item) + ',';
  }
  steps.spend(multiply(split(functions).size(), static_cast<Count>(node_record_count) / 8));
  auto found =
      names.empty() ? std::vector<std::size_t>() : nodes(names.substr(0, names.size() - 1));
  bitstr_t* given = nullptr;
  if (node_name2bitmap(functions.data(), false, &given, nullptr) != SLURM_SUCCESS) found.reset();
  if (found) {
    for (const std::size_t node : *found) bit_set(given, static_cast<bitoff_t>(node));
    found->clear();
    for (int node = 0; next_node_bitmap(given, &node) != nullptr; ++node)
      found->push_back(static_cast<std::size_t>(node));
  }
  FREE_NULL_BITMAP(given);
  return found;
}
#endif

std::optional<Count> LiveView::licenses(std::string_view name) {
#if SGATE_SLURM_AT_LEAST(26, 5)
  // With it, matlab stands for the remote licence matlab@server.
  const bool is_fuzzy = xstrcasestr(slurm_conf.license_params, "RemoteFuzzyMatch") != nullptr;
#else
  const bool is_fuzzy = false;
#endif
  // A hierarchical resource has several entries of one name.
  Count total = 0;
  // slurmdbd's updates free entries under no lock that a hook holds, so the list's own lock is
  // kept.
  find_in<licenses_t>(cluster_licenses(), [&](const licenses_t& license) {
    const std::string_view own = as_text(license.name);
    const bool matches = own == name || (is_fuzzy && own.substr(0, own.find('@')) == name);
    total = add(total, matches ? license.total : 0);
    return false;
  });
  if (total == 0) return std::nullopt;
  // With allow_zero_lic Slurm takes any count, and the job waits for the total to grow.
  return xstrcasestr(slurm_conf.sched_params, "allow_zero_lic") != nullptr ? kLargestCount : total;
}

const slurmdb_user_rec_t* LiveView::find_user() {
  return find_in<slurmdb_user_rec_t>(assoc_mgr_user_list,
                                     [uid = uid()](const auto& user) { return user.uid == uid; });
}

const LiveView::Record* LiveView::find_record(std::string_view account,
                                              std::string_view partition) {
  std::string account_name(account);
  std::string partition_name(partition);
  Record wanted{};
  wanted.uid = uid();
  wanted.acct = account_name.data();
  wanted.partition = partition_name.data();
  return look_up(wanted);
}

std::vector<const LiveView::Record*> LiveView::user_records() {
  std::vector<const Record*> records;
  for (const std::uint32_t id : cache_.association_ids(uid())) {
    Record wanted{};
    wanted.id = id;
    const Record* const record = look_up(wanted);
    if (record != nullptr && record->uid == uid()) records.push_back(record);
    if (records.size() == kMostAssociations) break;
  }
  return records;
}

const LiveView::Record* LiveView::parent_of(const Record& record) {
  return record.usage->parent_assoc_ptr;
}

const LiveView::Record* LiveView::root_record() { return assoc_mgr_root_assoc; }

slurm::SlurmList LiveView::qos_records() { return assoc_mgr_qos_list; }

std::uint32_t LiveView::slurm_uid() const { return slurm_conf.slurm_user_id; }

}  // namespace sgate::controller
