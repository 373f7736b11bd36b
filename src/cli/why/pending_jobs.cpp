#include "cli/why/pending_jobs.hpp"

#include <set>

#include "core/gate/evaluate.hpp"
#include "core/limits/listing.hpp"
#include "core/output/explanations.hpp"
#include "core/util/strings.hpp"
#include "slurm/job.hpp"

namespace sgate::cli {
namespace {

using slurm::as_text;

// The scheduler skips a job that is held, or waits for a dependency, its begin time or its array's
// throttle, so a full limit is not why such a job waits.
bool is_ineligible(const QueuedJob& job) {
  return job.priority == 0 || job.state_reason == WAIT_DEPENDENCY ||
         job.state_reason == WAIT_DEP_INVALID || job.state_reason == WAIT_TIME ||
         job.state_reason == WAIT_ARRAY_TASK_LIMIT;
}

std::optional<Finding> main_cause(const QueuedJob& job, const Judgement& judgement,
                                  const Cluster& cluster) {
  const std::string reason = slurm_reason(job);
  const auto named = [&](const Findings& findings) -> std::optional<Finding> {
    const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
      return finding.reason() == reason &&
             (judgement.verdict == Verdict::Ok || finding.verdict == judgement.verdict);
    });
    if (found == findings.end()) return std::nullopt;
    return *found;
  };
  if (judgement.verdict != Verdict::Never && is_ineligible(job)) return std::nullopt;
  if (!judgement.findings.empty()) return named(judgement.findings).value_or(judgement.findings[0]);
  if (!judgement.route_result || judgement.route_result->most.empty() ||
      job.state_reason == WAIT_PRIORITY || job.state_reason == WAIT_RESOURCES)
    return std::nullopt;

  // The job's smallest allocation would pass, but Slurm has tried a larger one.
  auto limit = named(limits_of(judgement.route_result->route, cluster));
  if (!limit || limit->cause != Cause::AccountingLimit ||
      row_of(limit->limit).measure != Measure::Tres)
    return std::nullopt;
  const auto id = std::find(cluster.tres_names.begin(), cluster.tres_names.end(), limit->resource) -
                  cluster.tres_names.begin();
  limit->verdict = Verdict::Waits;
  limit->requested = judgement.route_result->most.at(static_cast<std::size_t>(id));
  return limit;
}

// What tells jobs with the same reason apart, so that one explanation holds for a whole group.
std::string subject_of(const QueuedJob& job) {
  const bool by_size = job.state_reason == WAIT_NODE_NOT_AVAIL || job.state_desc != nullptr ||
                       (job.state_reason == WAIT_RESOURCES && !as_text(job.req_nodes).empty());
  return fmt::format("{} {} {} {} {} {} {} {} {}", job.bitflags & CRON_JOB,
                     job.priority == 0 ? "" : as_text(job.partition), as_text(job.state_desc),
                     job.state_reason == WAIT_DEPENDENCY || job.state_reason == WAIT_DEP_INVALID
                         ? as_text(job.dependency)
                         : "",
                     contains(as_text(job.dependency), "singleton") ? as_text(job.name) : "",
                     as_text(job.resv_name),
                     job.state_reason == WAIT_LICENSES ? as_text(job.licenses) : "",
                     job.state_reason == WAIT_ARRAY_TASK_LIMIT ? job.array_job_id : 0,
                     by_size ? fmt::format("{} {} {}", job.time_limit, as_text(job.req_nodes),
                                           as_text(job.tres_req_str))
                             : "");
}

// A job that was not asked about still counts if it is a parent, or an earlier component.
enum class Listing { CountOnly, Show };

class Grouper {
 public:
  Grouper(Snapshot& snapshot, Dependencies& dependencies)
      : snapshot_(snapshot), dependencies_(dependencies) {}

  void add_pending(const QueuedJob& job, Listing listing) {
    UserView& view = snapshot_.view(job.user_id);
    const Request request = without_reported_max_time(slurm::read_request(job), view.cluster());
    HetUsage* const earlier = job.het_job_id != 0 ? &components_[job.het_job_id] : nullptr;
    Judgement judgement = evaluate_without_rules(
        request, resolve_queued(request, view), view,
        {.question = Question::CanStartNow,
         .queued = true,
         .earlier = earlier,
         .earlier_nodes = earlier != nullptr ? &component_nodes_[job.het_job_id] : nullptr});
    if (earlier != nullptr) add_component(judgement, *earlier, component_nodes_[job.het_job_id]);
    std::optional<Finding> cause = main_cause(job, judgement, snapshot_.cluster());
    // The QOS of a partition that PrivateData hides may override the limit that sgate has found.
    if (cause && cause->reason() != slurm_reason(job) &&
        snapshot_.controller().partitions() == nullptr)
      cause.reset();
    const bool is_behind_a_failure =
        job.state_reason == WAIT_DEP_INVALID || dependencies_.is_never_met(Dependent::of(job));
    const Verdict verdict = cause                 ? cause->verdict
                            : is_behind_a_failure ? Verdict::Never
                                                  : Verdict::Ok;
    if (verdict == Verdict::Never) dependencies_.note_stuck(job);
    if (listing == Listing::CountOnly) return;

    const std::string reason = cause ? cause->reason() : slurm_reason(job);
    const Finding about = cause.value_or(Finding());
    const bool by_account = about.qos != nullptr && row_of(about.limit).scope == Scope::Account;
    const Key key{job.user_id,
                  verdict,
                  reason,
                  about.resource,
                  about.association,
                  about.qos != nullptr ? about.qos->id : 0,
                  !cause ? subject_of(job)
                         : std::string(about.cause != Cause::AccountingLimit ? about.partition
                                       : by_account ? judgement.resolution.account
                                                    : ""),
                  verdict == Verdict::Never ? about.requested : 0};
    const auto [entry, added] = positions_.try_emplace(key, groups_.size());
    if (added) groups_.push_back({job.user_id, verdict, reason, cause, {}, std::move(judgement)});
    groups_[entry->second].jobs.push_back(&job);
  }

  std::vector<WaitGroup> finish() {
    std::ranges::stable_sort(groups_, [](const WaitGroup& a, const WaitGroup& b) {
      return std::tie(a.uid, b.verdict) < std::tie(b.uid, a.verdict);
    });
    return std::move(groups_);
  }

 private:
  using Key = std::tuple<std::uint32_t, Verdict, std::string, std::string_view, const Association*,
                         std::uint32_t, std::string, Count>;

  Snapshot& snapshot_;
  Dependencies& dependencies_;
  std::unordered_map<std::uint32_t, HetUsage> components_;
  std::unordered_map<std::uint32_t, ComponentNodes> component_nodes_;
  std::map<Key, std::size_t> positions_;
  std::vector<WaitGroup> groups_;
};

}  // namespace

std::vector<WaitGroup> group_waiting_jobs(const job_info_msg_t& queue,
                                          const std::function<bool(const QueuedJob&)>& wanted,
                                          Snapshot& snapshot, Dependencies& dependencies) {
  std::map<std::uint32_t, const QueuedJob*> pending;
  QueuedJobs todo;
  for (const QueuedJob& job : jobs_in(queue)) {
    if (is_in_state(job, JOB_PENDING) && (job.het_job_id != 0 || wanted(job))) todo.push_back(&job);
  }
  while (!todo.empty()) {
    const QueuedJob& job = *todo.back();
    todo.pop_back();
    if (is_in_state(job, JOB_PENDING) && pending.emplace(job.job_id, &job).second)
      std::ranges::copy(dependencies.parents_of(Dependent::of(job)), std::back_inserter(todo));
  }
  Grouper grouper(snapshot, dependencies);
  for (const auto& [id, job] : pending)
    grouper.add_pending(*job, wanted(*job) ? Listing::Show : Listing::CountOnly);
  return grouper.finish();
}

Words partitions_in(const job_info_msg_t& queue) {
  std::set<std::string_view> names;
  for (const QueuedJob* job = queue.job_array; job != queue.job_array + queue.record_count; ++job) {
    for (const std::string_view name : split(slurm::as_text(job->partition))) names.insert(name);
  }
  return {names.begin(), names.end()};
}

}  // namespace sgate::cli
