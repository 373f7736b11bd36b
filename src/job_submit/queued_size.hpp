// What a job in the queue counts towards the caps that sum over jobs.
#pragma once

#include <unordered_map>
#include <variant>

#include "core/gate/queued_sums.hpp"
#include "core/model/user_view.hpp"
#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

// What the job has, or the most that it can get.
SizeCounts size_of_job(const job_record_t& job, UserView& view);

// The jobs of one user, or of one account, as one hook sees them.
class LiveJobRecords : public JobRecords {
 public:
  using Owner = std::variant<std::uint32_t, std::string>;  // a uid, or an account
  // Exact readings stop when they have taken a quarter of the view's steps.
  LiveJobRecords(Owner owner, UserView& view)
      : owner_(std::move(owner)),
        view_(view),
        last_step_(view.steps.spent() + view.steps.total() / 4) {}

  std::optional<std::uint64_t> state_of(std::uint32_t id) override;
  bool can_be_exact() override { return view_.steps.spent() < last_step_; }
  Reading read(std::uint32_t id) override;

 private:
  SizeCounts exact_size(const job_record_t& job);

  Owner owner_;
  UserView& view_;
  Count last_step_;
  std::unordered_map<std::uint64_t, SizeCounts> sizes_;  // by digest, as most jobs are alike
};

}  // namespace sgate::controller
