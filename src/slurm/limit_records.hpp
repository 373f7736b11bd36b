// The limits that an association or QOS record sets, with their usage.
#pragma once

#include "core/model/accounting.hpp"
#include "slurm/api.hpp"

namespace sgate::slurm {

std::vector<LimitValue> limits_set_in(const slurmdb_assoc_rec_t& record, std::size_t tres_count);
std::vector<LimitValue> limits_set_in(const slurmdb_qos_rec_t& record, std::size_t tres_count,
                                      std::uint32_t uid, std::string_view account);

}  // namespace sgate::slurm
