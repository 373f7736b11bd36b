#include "job_submit/queued_size.hpp"

#include "core/output/protocol.hpp"
#include "core/rules/size_caps.hpp"
#include "core/util/strings.hpp"
#include "job_submit/job_record.hpp"
#include "slurm/job.hpp"

namespace sgate::controller {
namespace {

using slurm::as_text;

constexpr Count kStepsPerReading = 10;

// A bound from a pending job's record alone, for when there are too many to read exactly.
NodesAndCores quick_size(const job_record_t& job) {
  const auto& details = *job.details;
  const Count cpus = std::max(details.min_cpus, details.min_nodes);
  const Count nodes = details.max_nodes != 0 ? details.max_nodes : cpus;
  const part_record_t* const partition = job.part_ptr;
  const bool whole =
      partition != nullptr &&
      ((details.whole_node & WHOLE_NODE_REQUIRED) != 0 || partition->max_share == 0 ||
       ((slurm_conf.select_type_param | partition->cr_type) & CR_SOCKET) != 0 ||
       job.gres_list_req != nullptr);
  return {nodes,
          std::max(cpus, multiply(nodes, whole ? partition->max_core_cnt : details.pn_min_cpus))};
}

std::optional<NodesAndCores> trial_size(const job_record_t& job) {
  const auto figures = split(spank_variable(job, kTrialSizeVariable).value_or(""));
  if (figures.size() != 2) return std::nullopt;
  return NodesAndCores{parse_count(figures[0]).value_or(0), parse_count(figures[1]).value_or(0)};
}

}  // namespace

NodesAndCores nodes_and_cores_of(const job_record_t& job, UserView& view) {
  if (!IS_JOB_PENDING((&job))) {
    const job_resources_t* const given = job.job_resrcs;
    const bool has_cores = given != nullptr && given->core_bitmap != nullptr;
    return {job.node_cnt,
            has_cores ? static_cast<Count>(bit_set_count(given->core_bitmap)) : job.total_cpus};
  }
  Request request = slurm::read_request(describe(job));
  request.max_nodes_is_a_cap = spank_variable(job, kOwnMaxNodesVariable).has_value();
  const Resolution resolution = resolve(request, view);
  if (resolution.partitions.empty()) return {job.details->min_nodes, job.details->min_cpus};
  return largest_allocation(request, resolution, view.cluster());
}

std::optional<std::uint64_t> LiveJobRecords::state_of(std::uint32_t id) {
  const job_record_t* const job = find_job_record(id);
  if (job == nullptr || job->user_id != uid_) return std::nullopt;
  const Count amount = IS_JOB_PENDING(job) ? pending_tasks(*job) : job->node_cnt;
  return amount << 32U | static_cast<Count>(job->restart_cnt) << 8U |
         (job->job_state & JOB_STATE_BASE);
}

NodesAndCores LiveJobRecords::exact_size(const job_record_t& job) {
  view_.steps.spend(kStepsPerReading);
  const auto [known, is_new] = sizes_.try_emplace(digest_of(describe(job)));
  if (is_new) known->second = nodes_and_cores_of(job, view_);
  return known->second;
}

JobRecords::Reading LiveJobRecords::read(std::uint32_t id) {
  const job_record_t* const job = find_job_record(id);
  if (job == nullptr || job->details == nullptr || IS_JOB_FINISHED(job)) return {};
  const bool pending = IS_JOB_PENDING(job);
  const bool exact = !pending || can_be_exact();
  const NodesAndCores each = !pending ? nodes_and_cores_of(*job, view_)
                             : exact  ? exact_size(*job)
                                      : quick_size(*job);
  const bool placed = !pending && job->part_ptr != nullptr;
  return {{.account = std::string(as_text(job->account)),
           .partitions = std::string(as_text(placed ? job->part_ptr->name : job->partition)),
           .qos = std::string(as_text(placed && job->qos_ptr != nullptr ? job->qos_ptr->name
                                                                        : requested_qos(*job))),
           .size = each.times(pending_tasks(*job)),
           .if_enforced = each.at_most(trial_size(*job).value_or(each)).times(pending_tasks(*job)),
           .from_crontab = (job->bit_flags & CRON_JOB) != 0},
          exact};
}

}  // namespace sgate::controller
