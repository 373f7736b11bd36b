// How far sgate's model covers each field of a job request, and each flag that bears on scheduling.
#pragma once

#include "core/model/beyond_model.hpp"
#include "slurm/api.hpp"

namespace sgate::slurm {

enum class FlagsOf { Job, Select, Priority, Qos, Partition, Gres };

// A flag that is not in the table, such as one of a newer Slurm, gives Beyond::Verdict.
Beyond beyond_model(FlagsOf owner, std::uint64_t flags);
Beyond beyond_model(const job_desc_msg_t& job);

// GRES_CONF_EXPLICIT, which no public header names.
constexpr std::uint32_t kExplicitGres = 1U << 12U;

}  // namespace sgate::slurm
