#include "job_submit/cluster_cache.hpp"

#include <xxhash.h>

#include <array>
#include <utility>

#include "core/util/strings.hpp"
#include "job_submit/slurmctld_api.hpp"
#include "slurm/cluster_builder.hpp"
#include "slurm/coverage.hpp"

namespace sgate::controller {
namespace {

constexpr std::time_t kSecondsBetweenWalks = 10;

template <class Visit>
void for_each_node(Visit visit) {
  for (int index = 0; index < node_record_count; ++index) {
    const node_record_t* const node = node_record_table_ptr[index];
    if (node != nullptr && node->name != nullptr) visit(static_cast<std::size_t>(index), *node);
  }
}

void read_devices(slurm::NodeFields& fields, const gres_state_t& gres, const node_record_t& node) {
  const std::string_view name = slurm::as_text(gres.gres_name);
  const auto* const state = static_cast<const gres_node_state_t*>(gres.gres_data);
  std::map<Count, Count> gpus_by_socket;
  std::map<bitoff_t, Count> cores_by_first;  // GPUs on the same cores add none
  for (std::size_t i = 0; state != nullptr && i < state->topo_cnt; ++i) {
    bitstr_t* const cores =
        state->topo_core_bitmap != nullptr ? state->topo_core_bitmap[i] : nullptr;
    if (name == "gpu") {
      const Count own =
          cores != nullptr ? static_cast<Count>(bit_set_count(cores)) : node.tot_cores;
      Count& known = cores_by_first[cores != nullptr ? bit_ffs(cores) : 0];
      fields.cores_of_all_gpus += subtract(own, known);
      known = std::max(known, own);
      fields.most_cores_of_a_gpu = std::max(fields.most_cores_of_a_gpu, own);
    }
    if (name == "gpu" && cores != nullptr && node.cores > 0 &&
        state->topo_gres_cnt_avail != nullptr) {
      Count& gpus = gpus_by_socket[divide(bit_ffs(cores), node.cores)];
      gpus += state->topo_gres_cnt_avail[i];
      fields.most_gpus_of_a_socket = std::max(fields.most_gpus_of_a_socket, gpus);
    }
    // An entry can stand for several GPUs, and then says nothing of one.
    if (is_shared_gres(name) && state->topo_cnt > 1 && state->topo_gres_cnt_avail != nullptr)
      fields.most_shares_of_a_gpu =
          std::max<Count>(fields.most_shares_of_a_gpu, state->topo_gres_cnt_avail[i]);
  }
}

slurm::NodeFields fields_of(const node_record_t& node) {
  slurm::NodeFields fields = slurm::node_fields(node, node.tot_sockets);
#if SGATE_SLURM_AT_LEAST(24, 5)
  fields.cores_kept_for_a_gpu = node.res_cores_per_gpu;
#endif
  for (const gres_state_t* gres :
       slurm::items_of<gres_state_t>(node.gres != nullptr ? node.gres_list : nullptr)) {
    fields.gres_flags |= gres->config_flags;
    read_devices(fields, *gres, node);
    if ((gres->config_flags & slurm::kExplicitGres) != 0)
      fields.explicit_gres.append(slurm::as_text(gres->gres_name)) += ',';
  }
  return fields;
}

// last_node_update moves with every job that starts, so only the content tells of a real change.
std::uint64_t digest_nodes() {
  std::uint64_t digest = 0;
  for_each_node([&](std::size_t index, const node_record_t& record) {
    const slurm::NodeFields node = slurm::node_fields(record, record.tot_sockets);
    // The controller learns the flags of a node's GRES when its slurmd registers.
    const std::array<Count, 11> figures{
        index,
        node.sockets,
        node.cores_per_socket,
        node.threads,
        node.cpus,
        node.usable_cpus,
        node.memory,
        node.specialised_memory,
        node.tmp_disk,
        node.weight,
        record.gres != nullptr ? static_cast<Count>(record.slurmd_start_time) : 0};
    digest = XXH3_64bits_withSeed(figures.data(), sizeof figures, digest);
    digest = XXH3_64bits_withSeed(node.gres.data(), node.gres.size(), digest);
    digest = XXH3_64bits_withSeed(node.features.data(), node.features.size(), digest);
  });
  return digest;
}

// A node under no switch keeps the number 0. Trees that share a node count as one.
std::vector<std::uint32_t> number_trees(const std::vector<os::Topology::Names>& trees) {
  if (trees.size() < 2 ||
      contains(lower(slurm::as_text(slurm_conf.topology_param)), "topooptional"))
    return {};
  std::vector<std::uint32_t> numbers(static_cast<std::size_t>(node_record_count));
  for (std::uint32_t number = 1; number <= trees.size(); ++number) {
    for (std::string name : trees[number - 1]) {
      const node_record_t* const node = find_node_record2(name.data());
      if (node == nullptr) continue;
      const std::uint32_t before = std::exchange(numbers.at(node->index), number);
      if (before != 0 && before != number) std::ranges::replace(numbers, before, number);
    }
  }
  return numbers;
}

BlockTopology find_blocks(const os::Topology& topology) {
  const std::string_view plugin = slurm::as_text(slurm_conf.topology_plugin);
  constexpr std::array<std::string_view, 5> kFlatOrTree{"", "topology/none", "topology/default",
                                                        "topology/flat", "topology/tree"};
  if (!contains(plugin, "block"))
    return {.is_absent = !topology.has_yaml && has(kFlatOrTree, plugin)};
  BlockTopology blocks{.sizes = topology.block_sizes};
  for (const os::Topology::Names& names : topology.base_blocks) {
    std::vector<std::size_t>& nodes = blocks.base.emplace_back();
    for (std::string name : names) {
      if (const node_record_t* const node = find_node_record2(name.data()))
        nodes.push_back(node->index);
    }
  }
  return blocks;
}

// Slurm opens a partition to all if none of its AllowAccounts exists.
bool lacks_allowed_accounts([[maybe_unused]] const part_record_t& partition) {
#if SGATE_SLURM_AT_LEAST(23, 2)
  return partition.allow_accounts != nullptr && partition.allow_accts_list == nullptr;
#else
  return false;
#endif
}

// A new account can change this, and Slurm does not count that as an update of the partition.
std::vector<bool> partitions_without_allowed_accounts() {
  std::vector<bool> lacks;
  for (const part_record_t* partition : slurm::items_of<part_record_t>(part_list))
    lacks.push_back(lacks_allowed_accounts(*partition));
  return lacks;
}

// Two partitions with the same key have the same nodes. Slurm keeps `nodes` as a ranged list.
std::string key_of_nodes(const part_record_t& partition) {
  return fmt::format("{} {}", partition.total_nodes, slurm::as_text(partition.nodes));
}

}  // namespace

std::vector<std::size_t> nodes_in(bitstr_t* bitmap) {
  std::vector<std::size_t> nodes;
  const bitoff_t first = bitmap != nullptr ? bit_ffs(bitmap) : -1;
  const bitoff_t last =
      first >= 0 ? std::min<bitoff_t>(bit_fls(bitmap), node_record_count - 1) : -2;
  for (bitoff_t index = first; index <= last; ++index) {
    if (bit_test(bitmap, index) && node_record_table_ptr[index] != nullptr)
      nodes.push_back(static_cast<std::size_t>(index));
  }
  return nodes;
}

// Sorting a large partition's nodes into kinds is the dear part, so that is done once for each set.
void ClusterCache::rebuild(Nodes nodes) {
  std::vector<std::string> tres_names;
  for (std::uint32_t id = 0; assoc_mgr_tres_name_array != nullptr && id < g_tres_count; ++id)
    tres_names.emplace_back(slurm::as_text(assoc_mgr_tres_name_array[id]));
  slurm::ClusterBuilder builder(slurm_conf, std::move(tres_names),
                                static_cast<std::size_t>(node_record_count));
  if (nodes == Nodes::Same) {
    builder.keep_nodes(*cluster_);
  } else {
    partition_with_nodes_.clear();
    for_each_node([&](std::size_t index, const node_record_t& node) {
      builder.add_node(index, fields_of(node));
    });
    builder.set_topology(number_trees(topology_.trees), find_blocks(topology_));
  }

  std::unordered_map<std::string, std::size_t> built;
  for (const part_record_t* partition : slurm::items_of<part_record_t>(part_list)) {
    partition_info_t fields = slurm::partition_fields(*partition);
    fields.flags &= ~PART_FLAG_DEFAULT;
    if (partition == default_part_loc) fields.flags |= PART_FLAG_DEFAULT;
    if (lacks_allowed_accounts(*partition)) fields.allow_accounts = nullptr;
    const auto [own, is_first] =
        built.try_emplace(key_of_nodes(*partition), builder.partitions().size());
    const auto earlier = partition_with_nodes_.find(own->first);
    if (earlier != partition_with_nodes_.end()) {
      builder.add_partition(fields, cluster_->partitions[earlier->second]);
    } else if (!is_first) {
      builder.add_partition(fields, builder.partitions()[own->second]);
    } else {
      builder.add_partition(fields, nodes_in(partition->node_bitmap));
    }
  }
  Cluster cluster = builder.finish();
  cluster.generation = generation_;
  cluster_ = std::make_shared<const Cluster>(std::move(cluster));
  partition_with_nodes_ = std::move(built);
  without_allowed_accounts_ = partitions_without_allowed_accounts();
}

std::shared_ptr<const Cluster> ClusterCache::current() {
  const std::lock_guard lock(mutex_);
  const std::time_t now = std::time(nullptr);
  // Slurm's update times count whole seconds, so a change in the second of the last read may be
  // newer than that read.
  const bool reconfigured =
      !cluster_ || slurm_conf.last_update >= built_at_ || now < built_at_ ||
      cluster_->group_of_node.size() != static_cast<std::size_t>(node_record_count);
  bool stale = reconfigured || last_part_update >= built_at_ || tres_count_ != g_tres_count;
  if (std::exchange(accounts_checked_at_, now) != now)
    stale |= partitions_without_allowed_accounts() != without_allowed_accounts_;
  std::uint64_t digest = node_digest_;
  if (reconfigured || (last_node_update >= nodes_checked_at_ &&
                       (stale || now - nodes_checked_at_ >= kSecondsBetweenWalks))) {
    digest = digest_nodes();
    nodes_checked_at_ = now;
  }

  const bool same_nodes =
      !std::exchange(topology_changed_, false) && cluster_ && digest == node_digest_ &&
      cluster_->group_of_node.size() == static_cast<std::size_t>(node_record_count);
  if (!stale && same_nodes) return cluster_;

  ++generation_;
  rebuild(same_nodes ? Nodes::Same : Nodes::Changed);
  built_at_ = now;

  tres_count_ = g_tres_count;
  node_digest_ = digest;
  return cluster_;
}

void ClusterCache::set_topology(os::Topology topology) {
  const std::lock_guard lock(mutex_);
  topology_changed_ |= topology != topology_;
  std::swap(topology_, topology);
}

bool ClusterCache::has_newer_nodes(const Cluster& cluster) {
  const std::lock_guard lock(mutex_);
  if (cluster.generation != generation_) return true;
  if (partitions_without_allowed_accounts() != without_allowed_accounts_) {
    accounts_checked_at_ = 0;
    return true;
  }
  if (last_node_update < nodes_checked_at_) return false;
  const std::time_t now = std::time(nullptr);
  if (digest_nodes() == node_digest_) {
    nodes_checked_at_ = now;
    return false;
  }
  nodes_checked_at_ = 0;
  return true;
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
