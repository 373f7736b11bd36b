#include "cli/commands/pending_jobs.hpp"

#include <set>

#include "core/gate/evaluate.hpp"
#include "core/limits/listing.hpp"
#include "core/output/explanations.hpp"
#include "core/util/strings.hpp"
#include "slurm/job.hpp"

namespace sgate::cli {
namespace {

using slurm::as_text;

bool is_in_state(const QueuedJob& job, std::uint32_t state) {
  return (job.job_state & JOB_STATE_BASE) == state;
}

std::string slurm_reason(const QueuedJob& job) {
  return SGATE_REASON_STRING(static_cast<job_state_reason>(job.state_reason));
}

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

// A heterogeneous component that was not asked about still counts towards its job's later ones.
enum class Listing { CountOnly, Show };

class Grouper {
 public:
  explicit Grouper(Snapshot& snapshot) : snapshot_(snapshot) {}

  void add_running(const QueuedJob& job) { running_[job.user_id].push_back(&job); }

  void add_pending(const QueuedJob& job, Listing listing) {
    UserView& view = snapshot_.view(job.user_id);
    const Request request = slurm::read_request(job);
    HetUsage* const earlier = job.het_job_id != 0 ? &components_[job.het_job_id] : nullptr;
    Judgement judgement = evaluate_without_rules(
        request, resolve_queued(request, view), view,
        {.question = Question::CanStartNow, .queued = true, .earlier = earlier});
    if (earlier != nullptr)
      earlier->insert(earlier->end(), judgement.het_usage.begin(), judgement.het_usage.end());
    if (listing == Listing::CountOnly) return;

    const std::optional<Finding> cause = main_cause(job, judgement, snapshot_.cluster());
    const std::string reason = cause ? cause->reason() : slurm_reason(job);
    const Verdict verdict = cause                                  ? cause->verdict
                            : job.state_reason == WAIT_DEP_INVALID ? Verdict::Never
                                                                   : Verdict::Ok;
    const Finding about = cause.value_or(Finding());
    const bool by_account = about.qos != nullptr && row_of(about.limit).scope == Scope::Account;
    const Key key{job.user_id,
                  verdict,
                  reason,
                  about.resource,
                  about.association,
                  about.qos != nullptr ? about.qos->id : 0,
                  about.cause != Cause::AccountingLimit ? about.partition
                  : by_account                          ? judgement.resolution.account
                                                        : "",
                  verdict == Verdict::Never ? about.requested : 0};
    const auto [entry, added] = positions_.try_emplace(key, groups_.size());
    if (added) {
      groups_.push_back({job.user_id, verdict, reason, cause, {}, {}, {}});
      if (cause && verdict == Verdict::Never)
        groups_.back().notes = explain_figures(request, judgement, view);
      if (cause && verdict == Verdict::Waits)
        groups_.back().blocking_jobs =
            blocking_jobs(*cause, judgement.resolution.account, job.user_id);
    }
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
                         std::uint32_t, std::string_view, Count>;

  std::vector<const QueuedJob*> blocking_jobs(const Finding& limit, std::string_view account,
                                              std::uint32_t uid) {
    UserView& view = snapshot_.view(uid);
    std::vector<const QueuedJob*> found;
    for (const QueuedJob* job : running_[uid]) {
      const Partition* const partition = snapshot_.cluster().partition(as_text(job->partition));
      if (partition == nullptr || !has_usage(limit)) continue;
      const std::string_view own = as_text(job->account);
      const Route route = route_through(view, *partition, view.association(own, partition->name),
                                        view.qos(as_text(job->qos), own), own);
      const bool uses_it =
          limit.resource == kJobs || limit.resource == kTime ||
          contains(as_text(job->tres_alloc_str), std::string(limit.resource) + '=');
      if (uses_it && counts_against(limit, account, route)) found.push_back(job);
    }
    std::ranges::stable_sort(
        found, [](const QueuedJob* a, const QueuedJob* b) { return a->end_time < b->end_time; });
    return found;
  }

  Snapshot& snapshot_;
  std::unordered_map<std::uint32_t, std::vector<const QueuedJob*>> running_;
  std::unordered_map<std::uint32_t, HetUsage> components_;
  std::map<Key, std::size_t> positions_;
  std::vector<WaitGroup> groups_;
};

}  // namespace

std::vector<WaitGroup> group_waiting_jobs(const job_info_msg_t& queue,
                                          const std::function<bool(const QueuedJob&)>& wanted,
                                          Snapshot& snapshot) {
  Grouper grouper(snapshot);
  std::vector<const QueuedJob*> pending;
  for (const QueuedJob* job = queue.job_array; job != queue.job_array + queue.record_count; ++job) {
    if (is_in_state(*job, JOB_RUNNING) || is_in_state(*job, JOB_SUSPENDED))
      grouper.add_running(*job);
    if (is_in_state(*job, JOB_PENDING) && (job->het_job_id != 0 || wanted(*job)))
      pending.push_back(job);
  }
  std::ranges::sort(pending,
                    [](const QueuedJob* a, const QueuedJob* b) { return a->job_id < b->job_id; });
  for (const QueuedJob* job : pending)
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

std::string job_label(const QueuedJob& job) {
  if (job.array_task_str != nullptr)
    return fmt::format("{}_[{}]", job.array_job_id, job.array_task_str);
  if (job.array_task_id != NO_VAL) return fmt::format("{}_{}", job.array_job_id, job.array_task_id);
  return job.het_job_id != 0 ? fmt::format("{}+{}", job.het_job_id, job.het_job_offset)
                             : std::to_string(job.job_id);
}

}  // namespace sgate::cli
