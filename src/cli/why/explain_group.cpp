#include "cli/why/explain_group.hpp"

#include <fmt/ranges.h>

#include "cli/why/reasons.hpp"
#include "cli/why/update_command.hpp"
#include "core/gate/evaluate.hpp"
#include "core/limits/listing.hpp"
#include "core/output/explanations.hpp"
#include "core/output/finding_text.hpp"
#include "core/util/strings.hpp"
#include "slurm/job.hpp"

namespace sgate::cli {
namespace {

using slurm::as_text;

class GroupExplainer {
 public:
  GroupExplainer(const WaitGroup& group, const job_info_msg_t& queue, Snapshot& snapshot,
                 const Dependencies& dependencies)
      : group_(group),
        job_(*group.jobs[0]),
        queue_(queue),
        snapshot_(snapshot),
        view_(snapshot.view(group.uid)),
        dependencies_(dependencies),
        request_(without_reported_max_time(slurm::read_request(job_), view_.cluster())) {}

  GroupExplanation run() {
    const bool never = group_.verdict == Verdict::Never;
    if (group_.finding && never) {
      stuck(*group_.finding);
    } else if (never || job_.state_reason == WAIT_DEPENDENCY) {
      dependency(never);
    } else if (group_.finding) {
      const bool too_large = group_.finding->requested > group_.finding->value;
      if (!too_large || !delays()) full_limit(*group_.finding);
    } else if (!is_about_nodes() || !delays()) {
      static_cast<Explanation&>(result_) =
          explain_reason(group_.jobs, !group_.judgement.left_to_slurm, snapshot_);
    }
    const std::string_view own_words = job_.state_desc != nullptr ? as_text(job_.state_desc) : "";
    if (!own_words.empty() || group_.reason != slurm_reason(job_))
      say("squeue says: " + (own_words.empty() ? slurm_reason(job_) : printable(own_words, 200)));
    return std::move(result_);
  }

 private:
  void say(std::string line) { result_.lines.push_back(std::move(line)); }

  [[nodiscard]] bool is_about_nodes() const {
    if (group_.reason == "Reservation") return request_.reservation.empty();
    return has(std::array{"Resources", "Priority", "ReqNodeNotAvail", "NodeDown", "PartitionDown",
                          "PartitionInactive", "None"},
               group_.reason);
  }

  bool fits_without_exclusions(std::time_t now) {
    if (request_.excluded_nodes.empty()) return false;
    Request request = request_;
    request.excluded_nodes = {};
    Judgement judgement = group_.judgement;
    judgement.resolution.excluded_nodes.clear();
    return find_delays(request, judgement, view_, now).empty();
  }

  // Returns false if there is none.
  bool delays() {
    const std::time_t now = std::time(nullptr);
    const std::vector<Delay> found = find_delays(request_, group_.judgement, view_, now);
    for (const Delay& delay : found) {
      const DelayText text = describe_delay(delay, request_, view_, now);
      result_.lines.insert(result_.lines.end(), text.lines.begin(), text.lines.end());
      result_.until = std::max(result_.until, text.until);
      if (const auto step = text.fix ? as_update(*text.fix, job_, request_, queue_) : std::nullopt)
        result_.steps.push_back(*step);
      if (delay.kind == Delay::Kind::PartitionDown)
        result_.steps.push_back(
            {"sinfo --summarize",
             "shows which partitions are up; scontrol update can move the job"});
      if (delay.kind != Delay::Kind::UnavailableNodes) continue;
      if (auto step = without_nodelist(job_, queue_)) result_.steps.push_back(std::move(*step));
      if (fits_without_exclusions(now))
        result_.steps.push_back(
            {fmt::format("scontrol update JobId={} ExcNodeList=", pending_argument(job_, queue_)),
             fmt::format("lets it use {}, unless a site rule excludes them",
                         printable(request_.excluded_nodes))});
      result_.steps.push_back({"sinfo -R", "shows whether the nodes are back"});
    }
    return !found.empty();
  }

  void stuck(const Finding& finding) {
    say(sentence(finding, view_));
    for (const Finding& other : group_.judgement.findings) {
      if (other.partition != finding.partition && other.verdict == Verdict::Never &&
          result_.lines.size() < 4)
        say(fmt::format("in partition {} {}", printable(other.partition), sentence(other, view_)));
    }
    for (std::string& line : explain_figures(request_, group_.judgement, view_))
      say(std::move(line));
    const std::vector<Fix> fixes = job_.het_job_id != 0
                                       ? std::vector<Fix>()
                                       : fixes_without_rules(request_, group_.judgement, view_);
    for (const Fix& fix : fixes) {
      if (const auto step = as_update(fix, job_, request_, queue_)) result_.steps.push_back(*step);
    }
    if (!result_.steps.empty()) return;
    result_.steps.push_back({job_.het_job_id != 0 ? fmt::format("scancel {}", job_.het_job_id)
                                                  : cancel_command({&job_}),
                             fixes.empty()
                                 ? "then submit a job that fits"
                                 : fmt::format("then submit it with {}, which {}",
                                               fmt::join(fixes[0].options, " "), fixes[0].effect)});
  }

  void dependency(bool never) {
    const Dependent dependent = Dependent::of(job_);
    static_cast<Explanation&>(result_) = dependencies_.explain(dependent);
    if (result_.lines.empty()) say("its dependency is met, which the scheduler has yet to see");
    QueuedJobs named = group_.jobs;
    named.resize(std::min<std::size_t>(named.size(), 100));
    Words ids;
    for (const QueuedJob* job : named) ids.push_back(pending_argument(*job, queue_));
    const std::string kept = never ? dependencies_.without_failed(dependent) : "";
    result_.steps.push_back(
        {fmt::format("scontrol update JobId={} Dependency={}", fmt::join(ids, ","), kept),
         "lets it start without waiting for that"});
    if (never) result_.steps.push_back({cancel_command(named)});
  }

  [[nodiscard]] bool counts(const Finding& limit, const QueuedJob& job) const {
    const bool uses_it = limit.resource == kJobs || limit.resource == kTime ||
                         contains(as_text(job.tres_alloc_str), std::string(limit.resource) + '=');
    const Partition* const partition = snapshot_.cluster().partition(as_text(job.partition));
    if (!holds_nodes(job) || !uses_it || partition == nullptr) return false;
    const std::string_view account = as_text(job.account);
    if (job.user_id != group_.uid && limit.association != nullptr)
      return limit.association->user.empty() &&
             snapshot_.is_within(account, limit.association->account);
    const Route route =
        route_through(view_, *partition, view_.association(account, partition->name),
                      view_.qos(as_text(job.qos), account), account);
    return counts_against(limit, group_.judgement.resolution.account, route);
  }

  void full_limit(const Finding& limit) {
    say((group_.jobs.size() > 1 ? fmt::format("for {}, ", job_label(job_)) : "") +
        sentence(limit, view_));
    result_.steps.push_back({"sgate limits", "shows where there is room"});
    if (!has_usage(limit)) return;
    // What running jobs do not spend of their time limits is free again when they end.
    if (limit.has_scope(Scope::Cumulative) &&
        (limit.held == 0 || add(subtract(limit.used, limit.held), limit.requested) > limit.value))
      return say("it waits until the budget is refilled or its usage decays");
    for (const QueuedJob& job : jobs_in(queue_)) {
      if (job.user_id == group_.uid && counts(limit, job)) result_.holders.push_back(&job);
    }
    const bool is_users_own = limit.has_scope(Scope::User) ||
                              (limit.association != nullptr && !limit.association->user.empty());
    for (const QueuedJob& job :
         is_users_own ? std::span<const QueuedJob>() : jobs_in(snapshot_.controller().all_jobs())) {
      if (job.user_id != group_.uid && counts(limit, job)) result_.other_holders.push_back(&job);
    }
    sort_by_end(result_.holders);
    sort_by_end(result_.other_holders);
    if (!result_.holders.empty()) say("held by running " + name_jobs(result_.holders));
    if (!result_.other_holders.empty())
      say("held by other users' " + name_jobs(result_.other_holders));
    QueuedJobs all = result_.holders;
    all.insert(all.end(), result_.other_holders.begin(), result_.other_holders.end());
    sort_by_end(all);
    add_first_end(result_, all);
    if (all.empty() && limit.used > 0 && snapshot_.cluster().private_data.jobs)
      say("PrivateData hides the jobs that hold the limit");
  }

  const WaitGroup& group_;
  const QueuedJob& job_;
  const job_info_msg_t& queue_;
  Snapshot& snapshot_;
  UserView& view_;
  const Dependencies& dependencies_;
  const Request request_;
  GroupExplanation result_;
};

}  // namespace

GroupExplanation explain_group(const WaitGroup& group, const job_info_msg_t& queue,
                               Snapshot& snapshot, const Dependencies& dependencies) {
  return GroupExplainer(group, queue, snapshot, dependencies).run();
}

}  // namespace sgate::cli
