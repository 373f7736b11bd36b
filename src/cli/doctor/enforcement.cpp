// Limits that are in the database, but that Slurm does not apply.
#include <fmt/format.h>

#include <set>

#include "cli/doctor/checks.hpp"
#include "core/util/strings.hpp"
#include "slurm/limit_records.hpp"

namespace sgate::cli::doctor {
namespace {

using slurm::as_text;
using slurm::items_of;

constexpr std::size_t kOwnersToName = 5;

std::string names_of(const std::vector<LimitValue>& limits) {
  Words names;
  for (const LimitValue& set_limit : limits) {
    const std::string name(row_of(set_limit.limit).name);
    if (!has(names, name)) names.push_back(name);
  }
  return listed(names);
}

Words owners_of_limits(const assoc_mgr_info_msg_t& accounting) {
  Words owners;
  const auto take = [&](const char* kind, const char* name, const std::vector<LimitValue>& limits) {
    if (!limits.empty())
      owners.push_back(fmt::format("{} {} ({})", kind, printable(as_text(name)), names_of(limits)));
  };
  for (const auto* qos : items_of<slurmdb_qos_rec_t>(accounting.qos_list))
    take("QOS", qos->name, slurm::limits_set_in(*qos, accounting.tres_cnt, NO_VAL, ""));
  for (const auto* record : items_of<slurmdb_assoc_rec_t>(accounting.assoc_list)) {
    const bool is_user = record->user != nullptr;
    take(is_user ? "user" : "account", is_user ? record->user : record->acct,
         slurm::limits_set_in(*record, accounting.tres_cnt));
  }
  return owners;
}

// One user who can leave a QOS with limits for a QOS that they were not given.
std::optional<std::string> find_escape(Controller& controller, Snapshot& snapshot) {
  const auto all_qos = items_of<slurmdb_qos_rec_t>(controller.accounting()->qos_list);
  for (const std::uint32_t uid : known_users(controller)) {
    UserView& view = snapshot.view(uid);
    for (const Association* association : view.associations()) {
      const Qos* const own = view.qos(view.default_qos(association), association->account);
      if (own == nullptr || own->limits.empty()) continue;
      for (const auto* record : all_qos) {
        const Qos* const other = view.qos(as_text(record->name), association->account);
        if (other == nullptr || other == own || view.permits(*association, *other)) continue;
        return fmt::format("user {} has QOS {} ({}), but can submit with --qos={}",
                           printable(association->user), printable(own->name),
                           names_of(own->limits), printable(other->name));
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::uint32_t> known_users(const Controller& controller) {
  if (controller.accounting() == nullptr) return {};
  std::set<std::uint32_t> uids;
  for (const auto* record : items_of<slurmdb_assoc_rec_t>(controller.accounting()->assoc_list)) {
    if (record->user != nullptr && record->uid < NO_VAL) uids.insert(record->uid);
  }
  if (uids.size() > 1) uids.erase(0);
  return {uids.begin(), uids.end()};
}

void check_enforcement(const Host& host, Controller& controller, Snapshot& snapshot,
                       Diagnosis& diagnosis) {
  if (controller.accounting() == nullptr) return;
  const Cluster& cluster = snapshot.cluster();
  const Words owners =
      cluster.enforces_limits ? Words() : owners_of_limits(*controller.accounting());
  const auto escape = cluster.enforces_qos ? std::nullopt : find_escape(controller, snapshot);

  constexpr const char* kKey = "AccountingStorageEnforce";
  std::string flags = host.slurm_conf.value(kKey);
  if (flags == "0" || iequals(flags, "none")) flags.clear();
  const auto need = [&](const char* flag) {
    if (!has(split(lower(flags)), flag)) flags = appended(flags, flag);
  };
  if (!owners.empty()) need("limits");
  if (escape) need("qos");
  Fix fix = host.slurm_conf.set({kKey, flags}, "restart slurmctld");
  if (!cluster.enforces_associations)
    fix.advice = "give every user an association, as Slurm will refuse the others; " + fix.advice;

  if (!owners.empty()) {
    diagnosis.findings.push_back({"limits-not-enforced",
                                  Severity::Warning,
                                  "limits are set, but Slurm applies none of them",
                                  {"the running slurmctld's AccountingStorageEnforce lacks limits",
                                   "limits are set on " + listed(owners, kOwnersToName)},
                                  {fix}});
  }
  if (escape) {
    diagnosis.findings.push_back(
        {"qos-not-enforced",
         Severity::Warning,
         "users can escape the limits of their QOS by naming any other",
         {"the running slurmctld's AccountingStorageEnforce lacks qos", *escape},
         {fix}});
  }
}

}  // namespace sgate::cli::doctor
