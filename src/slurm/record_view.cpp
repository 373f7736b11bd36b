#include "slurm/record_view.hpp"

#include "core/util/strings.hpp"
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

const slurmdb_user_rec_t* RecordSite::user() {
  if (!user_) user_ = find_user();
  return *user_;
}

std::string_view RecordSite::user_name() {
  for (const KnownAssociation& known : associations_) {
    if (!known.user.empty()) return known.user;
  }
  return user() != nullptr ? view(user()->name) : "";
}

std::string_view RecordSite::default_account() {
  return user() != nullptr ? view(user()->default_acct) : "";
}

const Association* RecordSite::convert(const Record* record) {
  if (record == nullptr) return nullptr;
  for (const KnownAssociation& known : associations_) {
    if (known.record == record) return &known;
  }
  KnownAssociation& known = associations_.emplace_front();
  known.record = record;
  known.id = record->id;
  known.account = view(record->acct);
  known.user = view(record->user);
  known.partition = view(record->partition);
  known.bounds = bounds_of(*record, cluster_.resources.size());
  known.parent = convert(parent_of(*record));
  return &known;
}

const Association* RecordSite::association(std::string_view account, std::string_view partition) {
  if (account.empty()) return nullptr;
  return convert(find_record(account, partition));
}

std::vector<const Association*> RecordSite::associations() {
  if (!all_associations_) {
    std::vector<const Association*> all;
    for (const Record* record : user_records()) all.push_back(convert(record));
    std::sort(all.begin(), all.end(), [](const Association* a, const Association* b) {
      return a->account < b->account || (a->account == b->account && a->partition < b->partition);
    });
    all_associations_ = std::move(all);
  }
  return *all_associations_;
}

const Qos* RecordSite::qos(std::string_view name, std::string_view account) {
  for (const KnownQos& known : qos_) {
    if (same_word(known.name, name) && (!known.by_account || known.account == account))
      return &known;
  }
  const auto* const record = find_in<slurmdb_qos_rec_t>(
      qos_records(), [&](const auto& item) { return same_word(view(item.name), name); });
  if (record == nullptr) return nullptr;

  const auto flagged = [&](std::uint64_t flag) { return (record->flags & flag) != 0; };
  KnownQos& known = qos_.emplace_front();
  known.id = record->id;
  known.name = record->name;
  known.bounds = bounds_of(*record, cluster_.resources.size(), uid_, account);
  known.account = account;
  known.by_account = std::any_of(known.bounds.begin(), known.bounds.end(), [](const Bound& bound) {
    return row_of(bound.limit).scope == Scope::Account;
  });
  known.priority = record->priority;
  known.limit_factor = factor_of(record->limit_factor);
  known.usage_factor = record->usage_factor;
  known.usage_factor_safe = flagged(QOS_FLAG_USAGE_FACTOR_SAFE);
  known.deny_on_limit = flagged(QOS_FLAG_DENY_LIMIT);
  known.over_partition_qos = flagged(QOS_FLAG_OVER_PART_QOS);
  known.lifts_max_time = flagged(QOS_FLAG_PART_TIME_LIMIT);
  known.lifts_max_nodes = flagged(QOS_FLAG_PART_MAX_NODE);
  known.lifts_min_nodes = flagged(QOS_FLAG_PART_MIN_NODE);
  known.needs_reservation = flagged(QOS_FLAG_REQ_RESV);
  known.no_reserve = flagged(QOS_FLAG_NO_RESERVE);
  return &known;
}

std::string_view RecordSite::qos_name(std::uint32_t id) {
  for (const KnownQos& known : qos_) {
    if (known.id == id) return known.name;
  }
  const auto* const record =
      find_in<slurmdb_qos_rec_t>(qos_records(), [&](const auto& item) { return item.id == id; });
  return record != nullptr ? view(record->name) : "";
}

std::string_view RecordSite::default_qos(const Association* association) {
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

bool RecordSite::permits(const Association& association, const Qos& qos) {
  return has_bit(static_cast<const KnownAssociation&>(association).record->usage->valid_qos,
                 qos.id);
}

std::vector<std::string_view> RecordSite::permitted_qos(const Association& association) {
  bitstr_t* const valid =
      static_cast<const KnownAssociation&>(association).record->usage->valid_qos;
  std::vector<std::string_view> names;
  for (std::uint32_t id = 1; valid != nullptr && id < slurm_bit_size(valid); ++id) {
    if (has_bit(valid, id) && !qos_name(id).empty()) names.push_back(qos_name(id));
  }
  return names;
}

bool RecordSite::is_operator() {
  return uid_ == 0 || uid_ == slurm_uid() ||
         (user() != nullptr && user()->admin_level >= SLURMDB_ADMIN_OPERATOR);
}

bool RecordSite::hides(const Association& association) {
  return cluster_.private_data.usage && association.user.empty() && !is_operator() &&
         !coordinates(association.account);
}

bool RecordSite::coordinates(std::string_view account) {
  const auto is_it = [&](const auto& own) { return same_word(view(own.name), account); };
  return user() != nullptr && find_in<slurmdb_coord_rec_t>(user()->coord_accts, is_it) != nullptr;
}

}  // namespace sgate::slurm
