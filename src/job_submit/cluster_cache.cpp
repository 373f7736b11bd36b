#include "job_submit/cluster_cache.hpp"

#include <xxhash.h>

#include <array>

#include "job_submit/slurmctld_api.hpp"
#include "slurm/cluster_builder.hpp"

namespace sgate::controller {
namespace {

constexpr std::time_t kSecondsBetweenWalks = 10;

template <class Visit>
void for_each_node(Visit visit) {
  for (int index = 0; index < node_record_count; ++index) {
    const node_record_t* const node = node_record_table_ptr[index];
    if (node != nullptr && node->name != nullptr)
      visit(static_cast<std::size_t>(index), slurm::node_fields(*node, node->tot_sockets));
  }
}

// last_node_update moves with every job that starts, so only the content tells of a real change.
std::uint64_t digest_nodes() {
  std::uint64_t digest = 0;
  for_each_node([&](std::size_t index, const slurm::NodeFields& node) {
    const std::array<Count, 8> figures{index,        node.sockets, node.cores_per_socket,
                                       node.threads, node.cpus,    node.usable_cpus,
                                       node.memory,  node.tmp_disk};
    digest = XXH3_64bits_withSeed(figures.data(), sizeof figures, digest);
    digest = XXH3_64bits_withSeed(node.gres.data(), node.gres.size(), digest);
    digest = XXH3_64bits_withSeed(node.features.data(), node.features.size(), digest);
  });
  return digest;
}

Cluster read_cluster() {
  std::vector<std::string> tres_names;
  for (std::uint32_t id = 0; assoc_mgr_tres_name_array != nullptr && id < g_tres_count; ++id)
    tres_names.emplace_back(slurm::as_text(assoc_mgr_tres_name_array[id]));
  slurm::ClusterBuilder builder(slurm_conf, std::move(tres_names),
                                static_cast<std::size_t>(node_record_count));
  for_each_node(
      [&](std::size_t index, const slurm::NodeFields& node) { builder.add_node(index, node); });

  for (const part_record_t* partition : slurm::items_of<part_record_t>(part_list)) {
    std::vector<std::size_t> nodes;
    const bitoff_t slots =
        partition->node_bitmap != nullptr
            ? std::min<bitoff_t>(bit_size(partition->node_bitmap), node_record_count)
            : 0;
    for (bitoff_t index = 0; index < slots; ++index) {
      if (bit_test(partition->node_bitmap, index) && node_record_table_ptr[index] != nullptr)
        nodes.push_back(static_cast<std::size_t>(index));
    }
    partition_info_t fields = slurm::partition_fields(*partition);
    fields.flags &= ~PART_FLAG_DEFAULT;
    if (partition == default_part_loc) fields.flags |= PART_FLAG_DEFAULT;
    builder.add_partition(fields, nodes);
  }
  return builder.finish();
}

}  // namespace

std::shared_ptr<const Cluster> ClusterCache::current() { return get(kSecondsBetweenWalks); }

std::shared_ptr<const Cluster> ClusterCache::verified() { return get(0); }

std::shared_ptr<const Cluster> ClusterCache::get(std::time_t seconds_between_checks) {
  const std::lock_guard lock(mutex_);
  const std::time_t now = std::time(nullptr);
  // Slurm's update times count whole seconds, so a change in the second of the last read may be
  // newer than that read.
  bool stale = !cluster_ || std::max(slurm_conf.last_update, last_part_update) >= built_at_ ||
               now < built_at_ || tres_count_ != g_tres_count ||
               cluster_->group_of_node.size() != static_cast<std::size_t>(node_record_count);
  if (stale || (last_node_update >= nodes_checked_at_ &&
                now - nodes_checked_at_ >= seconds_between_checks)) {
    const std::uint64_t digest = digest_nodes();
    if (stale || digest != node_digest_) {
      Cluster cluster = read_cluster();
      cluster.generation = ++generations_;
      cluster_ = std::make_shared<const Cluster>(std::move(cluster));
      built_at_ = now;
      tres_count_ = g_tres_count;
    }
    node_digest_ = digest;
    nodes_checked_at_ = now;
  }
  return cluster_;
}

std::optional<std::string> ClusterCache::recent_default_account(std::uint32_t uid) {
  const std::lock_guard lock(mutex_);
  const std::time_t now = std::time(nullptr);
  if (std::abs(now - default_accounts_since_) >= kSecondsBetweenWalks) {
    default_accounts_.clear();
    default_accounts_since_ = now;
  }
  const auto found = default_accounts_.find(uid);
  if (found == default_accounts_.end()) return std::nullopt;
  return found->second;
}

void ClusterCache::note_default_account(std::uint32_t uid, std::string_view account) {
  const std::lock_guard lock(mutex_);
  default_accounts_[uid] = account;
}

std::vector<std::uint32_t> ClusterCache::association_ids(std::uint32_t uid) {
  const std::lock_guard lock(mutex_);
  const std::time_t now = std::time(nullptr);
  const int count = list_count(assoc_mgr_assoc_list);
  if (count != association_count_ ||
      std::abs(now - associations_listed_at_) >= kSecondsBetweenWalks) {
    associations_.clear();
    for (const auto* record : slurm::items_of<slurmdb_assoc_rec_t>(assoc_mgr_assoc_list)) {
      if (record->user != nullptr) associations_.emplace_back(record->uid, record->id);
    }
    std::ranges::sort(associations_);
    association_count_ = count;
    associations_listed_at_ = now;
  }
  std::vector<std::uint32_t> ids;
  auto entry = std::lower_bound(associations_.begin(), associations_.end(), std::pair(uid, 0U));
  for (; entry != associations_.end() && entry->first == uid; ++entry) ids.push_back(entry->second);
  return ids;
}

}  // namespace sgate::controller
