#include "slurm/record_view.hpp"

#include "core/util/strings.hpp"
#include "slurm/coverage.hpp"
#include "slurm/limit_records.hpp"

// libslurm exports these, and its public records hold bitmaps, but no public header declares them.
extern "C" {
int slurm_bit_test(bitstr_t* bits, std::int64_t index);
std::int64_t slurm_bit_size(bitstr_t* bits);
int slurm_bit_set_count(bitstr_t* bits);
std::int64_t slurm_bit_ffs(bitstr_t* bits);
}

namespace sgate::slurm {
namespace {

bool has_bit(bitstr_t* bits, std::uint32_t index) {
  return bits != nullptr && index < slurm_bit_size(bits) && slurm_bit_test(bits, index) != 0;
}

// Slurm marks a factor that is not set with a huge one.
std::optional<double> factor_of(double value) {
  if (value > NO_VAL - 1.0) return std::nullopt;
  return value;
}

}  // namespace

const slurmdb_user_rec_t* RecordView::user() {
  if (!user_) user_ = find_user();
  return *user_;
}

std::string_view RecordView::user_name() {
  for (const KnownAssociation& known : associations_) {
    if (!known.user.empty()) return known.user;
  }
  return user() != nullptr ? as_text(user()->name) : "";
}

std::string_view RecordView::default_account() {
  return user() != nullptr ? as_text(user()->default_acct) : "";
}

const Association* RecordView::convert(const Record* record) {
  if (record == nullptr) return nullptr;
  for (const KnownAssociation& known : associations_) {
    if (known.record == record) return &known;
  }
  KnownAssociation& known = associations_.emplace_front();
  known.record = record;
  known.id = record->id;
  known.account = as_text(record->acct);
  known.user = as_text(record->user);
  known.partition = as_text(record->partition);
  known.limits = limits_set_in(*record, cluster_.tres_names.size());
  known.parent = convert(parent_of(*record));
  return &known;
}

const Association* RecordView::association(std::string_view account, std::string_view partition) {
  if (account.empty()) return nullptr;
  return convert(find_record(account, partition));
}

std::vector<const Association*> RecordView::associations() {
  if (!all_associations_) {
    std::vector<const Association*> all;
    for (const Record* record : user_records()) all.push_back(convert(record));
    std::ranges::sort(all, [](const Association* a, const Association* b) {
      return a->account < b->account || (a->account == b->account && a->partition < b->partition);
    });
    all_associations_ = std::move(all);
  }
  return *all_associations_;
}

const Qos* RecordView::qos(std::string_view name, std::string_view account) {
  for (const KnownQos& known : qos_) {
    if (iequals(known.name, name) && (!known.by_account || known.account == account)) return &known;
  }
  const auto* const record = find_in<slurmdb_qos_rec_t>(
      qos_records(), [&](const auto& item) { return iequals(as_text(item.name), name); });
  if (record == nullptr) return nullptr;

  const auto flagged = [&](std::uint64_t flag) { return (record->flags & flag) != 0; };
  KnownQos& known = qos_.emplace_front();
  known.id = record->id;
  known.name = record->name;
  known.limits = limits_set_in(*record, cluster_.tres_names.size(), uid_, account);
  known.account = account;
  known.by_account = std::ranges::any_of(known.limits, [](const LimitValue& set_limit) {
    return row_of(set_limit.limit).scope == Scope::Account;
  });
  known.priority = record->priority;
  known.limit_factor = factor_of(record->limit_factor);
  known.usage_factor = record->usage_factor;
  known.usage_factor_safe = flagged(QOS_FLAG_USAGE_FACTOR_SAFE);
  known.deny_on_limit = flagged(QOS_FLAG_DENY_LIMIT);
  known.over_partition_qos = flagged(QOS_FLAG_OVER_PART_QOS);
  known.partition_time_limit = flagged(QOS_FLAG_PART_TIME_LIMIT);
  known.partition_max_nodes = flagged(QOS_FLAG_PART_MAX_NODE);
  known.partition_min_nodes = flagged(QOS_FLAG_PART_MIN_NODE);
  known.requires_reservation = flagged(QOS_FLAG_REQ_RESV);
  known.beyond_model = beyond_model(FlagsOf::Qos, record->flags);
  const auto preempts_it = [&](const slurmdb_qos_rec_t& other) {
    return has_bit(other.preempt_bitstr, record->id);
  };
  known.preemptible =
      cluster_.preempts_by_qos && find_in<slurmdb_qos_rec_t>(qos_records(), preempts_it) != nullptr;
  known.no_reserve = flagged(QOS_FLAG_NO_RESERVE);
  return &known;
}

std::string_view RecordView::qos_name(std::uint32_t id) {
  for (const KnownQos& known : qos_) {
    if (known.id == id) return known.name;
  }
  const auto* const record =
      find_in<slurmdb_qos_rec_t>(qos_records(), [&](const auto& item) { return item.id == id; });
  return record != nullptr ? as_text(record->name) : "";
}

std::string_view RecordView::default_qos(const Association* association) {
  const Record* const record =
      association != nullptr ? static_cast<const KnownAssociation*>(association)->record : nullptr;
  if (bitstr_t* const valid = record != nullptr ? record->usage->valid_qos : nullptr) {
    if (record->def_qos_id != 0) return qos_name(record->def_qos_id);
    if (slurm_bit_set_count(valid) == 1)
      return qos_name(static_cast<std::uint32_t>(slurm_bit_ffs(valid)));
  }
  const Record* const root = root_record();
  return root != nullptr && root->def_qos_id != 0 ? qos_name(root->def_qos_id) : "normal";
}

bool RecordView::permits(const Association& association, const Qos& qos) {
  return has_bit(static_cast<const KnownAssociation&>(association).record->usage->valid_qos,
                 qos.id);
}

std::vector<std::string_view> RecordView::permitted_qos(const Association& association) {
  bitstr_t* const valid =
      static_cast<const KnownAssociation&>(association).record->usage->valid_qos;
  std::vector<std::string_view> names;
  for (std::uint32_t id = 1; valid != nullptr && id < slurm_bit_size(valid); ++id) {
    if (has_bit(valid, id) && !qos_name(id).empty()) names.push_back(qos_name(id));
  }
  return names;
}

bool RecordView::is_operator() {
  return uid_ == 0 || uid_ == slurm_uid() ||
         (user() != nullptr && user()->admin_level >= SLURMDB_ADMIN_OPERATOR);
}

const Visibility& RecordView::visibility() {
  if (visibility_) return *visibility_;
  const PrivateData& hidden = cluster_.private_data;
  Visibility visibility{.nodes = !hidden.nodes,
                        .partitions = !hidden.partitions,
                        .reservations = !hidden.reservations,
                        .usage = !hidden.usage};
  // Finding the user's record takes a walk over all users, which most sites can do without.
  if ((hidden.nodes || hidden.partitions || hidden.reservations || hidden.usage) && is_operator())
    visibility = {};
  if (!visibility.usage && user() != nullptr) {
    for (const auto* coordinated : items_of<slurmdb_coord_rec_t>(user()->coord_accts))
      visibility.coordinated_accounts.push_back(as_text(coordinated->name));
  }
  return visibility_.emplace(std::move(visibility));
}

bool RecordView::coordinates(std::string_view account) {
  const auto is_it = [&](const auto& own) { return iequals(as_text(own.name), account); };
  return user() != nullptr && find_in<slurmdb_coord_rec_t>(user()->coord_accts, is_it) != nullptr;
}

}  // namespace sgate::slurm
