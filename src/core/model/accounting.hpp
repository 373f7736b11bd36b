// Associations and QOS, reduced to the limits that they set. Names point into the UserView's
// records.
//
// Mirrors slurmdb_assoc_rec_t and slurmdb_qos_rec_t of slurm/slurmdb.h.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/model/beyond_model.hpp"
#include "core/model/limit_table.hpp"
#include "core/model/tres.hpp"

namespace sgate {

// One limit that is set, with the usage that counts against it now.
struct LimitValue {
  LimitId limit;
  TresIndex resource = 0;  // for limits that measure a TRES
  Count value = 0;
  Count used = 0;
  Count running_minutes_left = 0;  // for GrpTRESMins: the TRES-minutes that running jobs may add
  Count used_cpus = 0;             // for a limit on nodes: the CPUs in use on those nodes
};

struct Association {
  std::uint32_t id = 0;
  std::string_view account{}, user{}, partition{};  // an account's own association has no user
  std::vector<LimitValue> limits{};
  const Association* parent = nullptr;
};

// Per-user and per-account usage is that of the user and account for which the QOS was looked up.
struct Qos {
  std::uint32_t id = 0;
  std::string_view name{};
  std::vector<LimitValue> limits{};
  Count priority = 0;
  std::optional<double> limit_factor{};
  double usage_factor = 1;

  // The QOS flags of the same names.
  bool usage_factor_safe = false;
  bool deny_on_limit = false;
  bool over_partition_qos = false;
  bool partition_time_limit = false;
  bool partition_max_nodes = false;
  bool partition_min_nodes = false;
  bool requires_reservation = false;
  bool no_reserve = false, preemptible = false;
  Beyond beyond_model = Beyond::Nothing;  // of the other flags
};

}  // namespace sgate
