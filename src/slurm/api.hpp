// Slurm's public headers, with the names and signatures that differ between releases evened out.
#pragma once

#include <fmt/core.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#include <string_view>
#include <vector>

#include "core/model/cluster.hpp"

// libslurm exports this, but no public header declares it.
extern "C" int slurm_list_for_each(decltype(slurmdb_assoc_rec_t::qos_list) list,
                                   int (*visit)(void*, void*), void* state);

// The same holds for these, though its public records hold bitmaps.
extern "C" int slurm_bit_set_count(bitstr_t* bits);
extern "C" std::int64_t slurm_bit_size(bitstr_t* bits);
extern "C" int slurm_bit_test(bitstr_t* bits, std::int64_t bit);

#define SGATE_SLURM_AT_LEAST(major, minor) \
  (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))

// libslurm exports the text of a pending reason too, under a name that depends on the release.
#if SGATE_SLURM_AT_LEAST(24, 5)
#define SGATE_REASON_STRING slurm_job_state_reason_string
#else
#define SGATE_REASON_STRING slurm_job_reason_string
#endif
extern "C" const char* SGATE_REASON_STRING(job_state_reason reason);

// Slurm 25.11 renamed the CR_ flags. The rest of the source uses the older names.
#ifndef CR_SOCKET
#define CR_SOCKET SELECT_SOCKET
#define CR_CORE SELECT_CORE
#define CR_MEMORY SELECT_MEMORY
#define CR_LLN SELECT_LLN
#define CR_CORE_DEFAULT_DIST_BLOCK SELECT_CORE_DEFAULT_DIST_BLOCK
#define CR_ONE_TASK_PER_CORE SELECT_ONE_TASK_PER_CORE
#endif

#if SGATE_SLURM_AT_LEAST(26, 5)
#define slurm_free_ctl_conf slurm_free_conf

inline int slurm_load_job(job_info_msg_t** reply, std::uint32_t job, std::uint16_t flags) {
  slurm_step_id_t id{};
  id.job_id = job;
  id.step_id = id.step_het_comp = NO_VAL;
  return slurm_load_job(reply, id, flags);
}
#endif

namespace sgate::slurm {

using SlurmList = decltype(slurmdb_assoc_rec_t::qos_list);

// The bits of slurm_conf_t::accounting_storage_enforce, which no public header names.
constexpr unsigned kEnforceAssociations = 0x01, kEnforceLimits = 0x02, kEnforceQos = 0x08,
                   kEnforceSafe = 0x10;

// A controller that is at MaxJobCount answers EAGAIN, and from 26.05.2 this.
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 2)
constexpr int kMaxJobCountError = ESLURM_MAX_JOB_COUNT;
#else
constexpr int kMaxJobCountError = ESLURM_ERROR_ON_DESC_TO_RECORD_COPY;
#endif

constexpr bool kHasRunMinutesPerUser = SGATE_SLURM_AT_LEAST(24, 5);

inline Count run_minutes(const slurmdb_used_limits_t& used, TresIndex resource) {
#if SGATE_SLURM_AT_LEAST(24, 5)
  return used.tres_run_secs != nullptr ? used.tres_run_secs[resource] / 60 : 0;
#else
  return used.tres_run_mins != nullptr ? used.tres_run_mins[resource] : 0;
#endif
}

inline int load_all_steps(job_step_info_response_msg_t** reply, std::uint16_t flags) {
#if SGATE_SLURM_AT_LEAST(25, 11)
  return slurm_get_job_steps(nullptr, reply, flags);
#else
  return slurm_get_job_steps(0, NO_VAL, NO_VAL, reply, flags);
#endif
}

// 0x160508 is "22.05.8".
inline std::string release(std::uint32_t number) {
  return fmt::format("{}.{:02}.{}", SLURM_VERSION_MAJOR(number), SLURM_VERSION_MINOR(number),
                     SLURM_VERSION_MICRO(number));
}

inline std::string_view as_text(const char* text) {
  return text != nullptr ? text : std::string_view();
}

inline Memory read_memory(std::uint64_t value) {
  return {(value & MEM_PER_CPU) != 0 ? Memory::Per::Cpu : Memory::Per::Node, value & ~MEM_PER_CPU};
}

// The first item that passes `test`, or null. `test` runs under the list's lock, so it must not
// throw or use the list.
template <class Item, class Test>
Item* find_in(SlurmList list, Test test) {
  struct Search {
    Test& test;
    Item* found;
  } search{test, nullptr};
  if (list == nullptr) return nullptr;
  slurm_list_for_each(
      list,
      [](void* item, void* state) noexcept {
        auto& own = *static_cast<Search*>(state);
        if (!own.test(*static_cast<Item*>(item))) return 0;
        own.found = static_cast<Item*>(item);
        return -1;
      },
      &search);
  return search.found;
}

template <class Item>
std::vector<Item*> items_of(SlurmList list) {
  std::vector<Item*> items;
  items.reserve(list != nullptr ? static_cast<std::size_t>(slurm_list_count(list)) : 0);
  find_in<Item>(list, [&](Item& item) {
    if (items.size() < items.capacity()) items.push_back(&item);
    return false;
  });
  return items;
}

}  // namespace sgate::slurm
