// An update as Slurm will apply it, which is not always as it is written.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

class EffectiveUpdate {
 public:
  // The result borrows the update's strings. The job must have details.
  EffectiveUpdate(const job_desc_msg_t& update, const job_record_t& job);
  EffectiveUpdate(const EffectiveUpdate&) = delete;
  EffectiveUpdate& operator=(const EffectiveUpdate&) = delete;
  EffectiveUpdate(EffectiveUpdate&&) = delete;
  EffectiveUpdate& operator=(EffectiveUpdate&&) = delete;
  ~EffectiveUpdate() = default;

  [[nodiscard]] const job_desc_msg_t& fields() const { return fields_; }

  // Slurm writes the update's GRES into the job's TresPerNode and the like, even where the job
  // keeps others. The gate reads those fields later, so this makes the update name what is kept.
  void name_kept_gres(job_desc_msg_t& update) const;

 private:
  job_desc_msg_t fields_;
  std::array<std::optional<std::string>, 4> gres_;  // where they differ from the update's
};

}  // namespace sgate::controller
