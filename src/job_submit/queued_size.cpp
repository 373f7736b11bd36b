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

// The sum of `count` over the GPUs in one of a job's lists of GRES.
template <class CountOf>
Count gpus_in(slurm::SlurmList list, CountOf count) {
  Count gpus = 0;
  for (const gres_state_t* gres : slurm::items_of<gres_state_t>(list)) {
    const auto* const state = static_cast<const gres_job_state_t*>(gres->gres_data);
    if (state != nullptr && as_text(gres->gres_name) == "gpu") gpus = add(gpus, count(*state));
  }
  return gpus;
}

// A bound from a pending job's record alone, for when there are too many to read exactly.
SizeCounts quick_size(const job_record_t& job) {
  const auto& details = *job.details;
  const Count cpus = std::max(details.min_cpus, details.min_nodes);
  // The gate's own maximum can be above what the job takes, which is a node for each CPU at most.
  const bool goes_by_cpus = job.gres_list_req == nullptr && details.features == nullptr &&
                            details.prefer == nullptr && details.req_nodes == nullptr &&
                            details.max_nodes > cpus && spank_variable(job, kOwnMaxNodesVariable);
  const Count nodes = details.max_nodes == 0 || goes_by_cpus ? cpus : details.max_nodes;
  const part_record_t* const partition = job.part_ptr;
  const bool whole =
      partition != nullptr &&
      ((details.whole_node & WHOLE_NODE_REQUIRED) != 0 || partition->max_share == 0 ||
       ((slurm_conf.select_type_param | partition->cr_type) & CR_SOCKET) != 0 ||
       job.gres_list_req != nullptr);
  const Count gpus = gpus_in(job.gres_list_req, [&](const gres_job_state_t& gres) {
    return std::max<Count>({gres.total_gres, multiply(gres.gres_per_node, nodes), nodes});
  });
  return {nodes,
          std::max(cpus, multiply(nodes, whole ? partition->max_core_cnt : details.pn_min_cpus)),
          gpus};
}

std::optional<SizeCounts> trial_size(const job_record_t& job) {
  const auto figures = split(spank_variable(job, kTrialSizeVariable).value_or(""));
  if (figures.size() < 2) return std::nullopt;
  const Count nodes = parse_count(figures[0]).value_or(0);
  // The mark of an earlier release has no GPUs, so all count unless it would have refused the job.
  const Count gpus =
      figures.size() > 2 ? parse_count(figures[2]).value_or(0) : multiply(nodes, kLargestCount);
  return SizeCounts{nodes, parse_count(figures[1]).value_or(0), gpus};
}

}  // namespace

SizeCounts size_of_job(const job_record_t& job, UserView& view) {
  if (!IS_JOB_PENDING((&job))) {
    const job_resources_t* const given = job.job_resrcs;
    const bool has_cores = given != nullptr && given->core_bitmap != nullptr;
    return {
        job.node_cnt,
        has_cores ? static_cast<Count>(bit_set_count(given->core_bitmap)) : job.total_cpus,
        gpus_in(job.gres_list_alloc, [](const gres_job_state_t& gres) { return gres.total_gres; })};
  }
  Request request = slurm::read_request(describe(job));
  request.queued_in = request.partitions;
  request.max_nodes_is_a_cap = spank_variable(job, kOwnMaxNodesVariable).has_value();
  const Resolution resolution = resolve(request, view);
  if (resolution.partitions.empty()) return {job.details->min_nodes, job.details->min_cpus};
  return largest_allocation(request, resolution, view.cluster());
}

std::optional<std::uint64_t> LiveJobRecords::state_of(std::uint32_t id) {
  const job_record_t* const job = find_job_record(id);
  const auto* const uid = std::get_if<std::uint32_t>(&owner_);
  if (job == nullptr ||
      (uid != nullptr ? job->user_id != *uid
                      : !iequals(as_text(job->account), std::get<std::string>(owner_))))
    return std::nullopt;
  const Count amount = IS_JOB_PENDING(job) ? pending_tasks(*job) : job->node_cnt;
  return amount << 32U | static_cast<Count>(job->restart_cnt) << 8U |
         (job->job_state & JOB_STATE_BASE);
}

SizeCounts LiveJobRecords::exact_size(const job_record_t& job) {
  view_.steps.spend(kStepsPerReading);
  const auto [known, is_new] = sizes_.try_emplace(digest_of(describe(job)));
  if (is_new) known->second = size_of_job(job, view_);
  return known->second;
}

JobRecords::Reading LiveJobRecords::read(std::uint32_t id) {
  const job_record_t* const job = find_job_record(id);
  if (job == nullptr || job->details == nullptr || IS_JOB_FINISHED(job)) return {};
  const bool pending = IS_JOB_PENDING(job);
  const bool exact = !pending || can_be_exact();
  const SizeCounts each = !pending ? size_of_job(*job, view_)
                          : exact  ? exact_size(*job)
                                   : quick_size(*job);
  const bool placed = !pending && job->part_ptr != nullptr;
  return {{.account = std::string(as_text(job->account)),
           .partitions = std::string(as_text(placed ? job->part_ptr->name : job->partition)),
           .qos = std::string(as_text(placed && job->qos_ptr != nullptr ? job->qos_ptr->name
                                                                        : requested_qos(*job))),
           .size = each.times(pending_tasks(*job)),
           .if_enforced = each.at_most(trial_size(*job).value_or(each)).times(pending_tasks(*job)),
           // A new crontab ends the pending jobs of the old one, but not those that run.
           .from_crontab = pending && (job->bit_flags & CRON_JOB) != 0,
           .reservations = std::string(as_text(job->resv_name)),
           .interactive = job->batch_flag == 0},
          exact};
}

}  // namespace sgate::controller
