// What a job in the queue counts towards the caps that sum over jobs.
#pragma once

#include <unordered_map>

#include "core/gate/queued_sums.hpp"
#include "core/model/user_view.hpp"
#include "job_submit/slurmctld_api.hpp"

namespace sgate::controller {

// What the job has, or the most that it can get.
NodesAndCores nodes_and_cores_of(const job_record_t& job, UserView& view);

// One user's jobs, as one hook sees them.
class LiveJobRecords : public JobRecords {
 public:
  // Exact readings stop when they have taken a quarter of the view's steps.
  LiveJobRecords(std::uint32_t uid, UserView& view)
      : uid_(uid), view_(view), last_step_(view.steps.spent() + view.steps.total() / 4) {}

  std::optional<std::uint64_t> state_of(std::uint32_t id) override;
  bool can_be_exact() override { return view_.steps.spent() < last_step_; }
  Reading read(std::uint32_t id) override;

 private:
  NodesAndCores exact_size(const job_record_t& job);

  std::uint32_t uid_;
  UserView& view_;
  Count last_step_;
  std::unordered_map<std::uint64_t, NodesAndCores> sizes_;  // by digest, as most jobs are alike
};

}  // namespace sgate::controller
