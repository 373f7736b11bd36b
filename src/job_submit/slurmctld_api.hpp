// slurmctld's internal headers, and the differences between their releases.
#pragma once

#include "core/policy/policy.hpp"
#include "slurm/api.hpp"

// Included first, since the C headers below would pull them in under C linkage.
#include <cmath>
#include <cstdlib>

#pragma push_macro("operator")
#define operator is_operator  // the name of a field in newer releases
extern "C" {
#include <config.h>
#include <src/common/assoc_mgr.h>
#include <src/common/cron.h>
#include <src/common/node_conf.h>
#include <src/common/read_config.h>
#include <src/common/xstring.h>
#if __has_include(<src/interfaces/gres.h>)
#include <src/interfaces/gres.h>
#else
#include <src/common/gres.h>
#endif
#include <src/slurmctld/fed_mgr.h>
#include <src/slurmctld/licenses.h>
#include <src/slurmctld/reservation.h>
#include <src/slurmctld/slurmctld.h>
}
#pragma pop_macro("operator")

// slurmctld still exports this, but its header no longer declares it.
#if SGATE_SLURM_AT_LEAST(25, 5)
extern "C" list_t* cluster_license_list;
#endif

#define SGATE_MODIFY_HAS_MESSAGE SGATE_SLURM_AT_LEAST(23, 2)

namespace sgate::controller {

static_assert(slurm::kEnforceAssociations == ACCOUNTING_ENFORCE_ASSOCS &&
              slurm::kEnforceLimits == ACCOUNTING_ENFORCE_LIMITS &&
              slurm::kEnforceQos == ACCOUNTING_ENFORCE_QOS &&
              slurm::kEnforceSafe == ACCOUNTING_ENFORCE_SAFE);

// The list has had a count only since 23.02.3. Before that it ends in a 0.
template <class Record>
bool lists_uid(const Record& partition, std::uint32_t uid) {
  if constexpr (requires { partition.allow_uids_cnt; })
    return std::count(partition.allow_uids, partition.allow_uids + partition.allow_uids_cnt, uid) >
           0;
  for (const uid_t* allowed = partition.allow_uids; allowed != nullptr && *allowed != 0;
       ++allowed) {
    if (*allowed == uid) return true;
  }
  return false;
}

// Of a job's description or record.
ClientNames client_names([[maybe_unused]] const auto& job) {
  ClientNames names;
#if SGATE_SLURM_AT_LEAST(23, 11)
  if (const auto* const identity = static_cast<const identity_t*>(job.id)) {
    names.user = slurm::as_text(identity->pw_name);
    for (int i = 0; identity->gr_names != nullptr && i < identity->ngids; ++i)
      names.groups.push_back(slurm::as_text(identity->gr_names[i]));
  }
#endif
  return names;
}

inline slurm::SlurmList cluster_licenses() {
#if SGATE_SLURM_AT_LEAST(23, 2)
  return cluster_license_list;
#else
  return license_list;
#endif
}

inline char* requested_qos(const job_record_t& job) {
#if SGATE_SLURM_AT_LEAST(24, 11)
  if (job.details->qos_req != nullptr && job.qos_list != nullptr) return job.details->qos_req;
#endif
  return job.qos_ptr != nullptr ? job.qos_ptr->name : nullptr;
}

// Where RPCs run on pooled threads, no thread's exit shows that one is over, but this count can.
inline std::uint32_t rpcs_under_way() {
  return __atomic_load_n(&slurmctld_config.server_thread_count, __ATOMIC_RELAXED);
}

// Whether rpcs_under_way() can be trusted. It leaves out the RPCs that wait in enable_rpc_queue.
inline bool counts_all_rpcs() {
  return SGATE_SLURM_AT_LEAST(24, 11) &&
         xstrcasestr(slurm_conf.slurmctld_params, "enable_rpc_queue") == nullptr;
}

// The id of a job that another cluster of a federation sends, or that root chooses.
inline std::optional<std::uint32_t> chosen_job_id(const job_desc_msg_t& job) {
#if SGATE_SLURM_AT_LEAST(25, 11)
  const std::uint32_t id = job.step_id.job_id;
#else
  const std::uint32_t id = job.job_id;
#endif
  return id != NO_VAL && id != 0 ? std::optional(id) : std::nullopt;
}

// Holds assoc_mgr's read locks. It must be the only taker on its thread: they do not nest.
class AccountingLock {
 public:
  AccountingLock() {
    locks_.assoc = locks_.qos = locks_.tres = locks_.user = READ_LOCK;
    assoc_mgr_lock(&locks_);
  }
  AccountingLock(const AccountingLock&) = delete;
  AccountingLock& operator=(const AccountingLock&) = delete;
  ~AccountingLock() { assoc_mgr_unlock(&locks_); }

 private:
  assoc_mgr_lock_t locks_{};
};

}  // namespace sgate::controller
