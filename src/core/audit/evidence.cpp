#include "core/audit/evidence.hpp"

#include "core/gate/evaluate.hpp"
#include "core/output/finding_text.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostObstacles = 50'000;

// Whether Slurm's reason names a limit that no other job's end could have helped this one to pass.
// With several partitions, the reason may be that of only one.
bool names_a_limit_per_job(const JobRecord& job) {
  constexpr std::string_view kOthers =
      "PartitionTimeLimit PartitionNodeLimit PartitionConfig MaxMemPerLimit BadConstraints "
      "AccountNotAllowed QOSNotAllowed";
  return !contains(job.partitions, ",") &&
         (contains(job.reason, "PerJob") || contains(job.reason, "PerNode") ||
          job.reason.starts_with("QOSMin") || has(split(kOthers, " "), job.reason));
}

}  // namespace

void Waits::Sum::add(Count waited) {
  ++jobs;
  seconds += waited;
  longest = std::max(longest, waited);
}

void Waits::add(const JobRecord& job, Time until, const std::string& reason,
                const std::string& explanation) {
  if (!submitted.emplace(job.id, job.submitted).second) return;
  const auto waited = static_cast<Count>(std::max<Time>(until - job.submitted, 0));
  OfCause& cause = by_cause[reason];
  if (cause.jobs == 0 || waited > cause.longest) {
    cause.example = job.id;
    cause.explanation = explanation;
  }
  ++cause.users[job.uid];
  for (Sum* sum : {&all, static_cast<Sum*>(&cause), &by_user[job.uid]}) sum->add(waited);
}

const std::optional<Evidence::Obstacle>& Evidence::obstacle_to(const JobRecord& job) {
  if (obstacles_.size() > kMostObstacles) obstacles_.clear();
  const auto [known, is_new] = obstacles_.try_emplace(RecordedRequest(job));
  if (!is_new) return known->second;
  UserView& view = views_(job.uid);
  const Request request = known->first.request();
  const Judgement judgement =
      evaluate_without_rules(request, resolve_queued(request, view), view, {.queued = true});
  for (const Finding& finding : judgement.findings) {
    // The smallest request that fits a record may miss a minimum, or a node, that the real one met.
    const bool is_certain = known->first.is_complete() || (finding.requested > finding.value &&
                                                           finding.kind() != CauseKind::Hardware);
    if (judgement.verdict == Verdict::Never && finding.verdict == Verdict::Never && is_certain &&
        !known->second)
      known->second = {finding.reason(), sentence(finding, view)};
  }
  return known->second;
}

void Evidence::add_mark(const JobRecord& job, const TrialMark& mark) {
  const std::pair place(job.submitted, job.id);
  first_mark_ = std::min(first_mark_.value_or(place), place);
  if (mark.kind == TrialMark::Kind::Changed) marks_.changed.insert(job.id);
  if (mark.kind == TrialMark::Kind::Refused) marks_.refused.insert(job.id);
  if (mark.kind != TrialMark::Kind::Never) return;
  marks_.never.insert(job.id);
  if (job.started == 0 || contains(job.admin_comment, kUpdatedMark)) return;
  marks_.wrong.try_emplace(
      job.id,
      WrongPrediction{job.id, job.uid, mark, std::string(job.submit_line), std::string(job.account),
                      std::string(job.partitions), std::string(job.qos), job.submitted, job.started,
                      job.allocated_nodes, job.allocated_cpus, !obstacle_to(job)});
}

void Evidence::add(const JobRecord& job) {
  if (!job.selected) return;
  if (const auto mark = TrialMark::in(job.admin_comment)) add_mark(job, *mark);
  // A job that was never eligible waited for a release or a dependency, not for a limit.
  if (!job.cancelled || job.started != 0 || job.eligible == 0 || job.eligible > job.ended) return;
  if (const auto& obstacle = obstacle_to(job)) {
    abandoned_.add(job, job.ended, obstacle->reason, obstacle->explanation);
  } else if (names_a_limit_per_job(job)) {
    abandoned_.add(job, job.ended, std::string(job.reason), "");
  }
}

void Evidence::add_stuck(const JobRecord& job, const std::string& reason,
                         const std::optional<Finding>& finding) {
  if (!job.selected) return;
  stuck_.add(job, now_, reason, finding ? sentence(*finding, views_(job.uid)) : "");
  if (!finding) beyond_the_gate_.insert(job.id);
}

TrialScore Evidence::score(std::optional<Time> gate_since) const {
  TrialScore score = marks_;
  // The components of a heterogeneous job have a mark each, of which the worst counts.
  std::erase_if(score.refused, [&](std::uint32_t id) { return score.never.contains(id); });
  std::erase_if(score.changed, [&](std::uint32_t id) {
    return score.never.contains(id) || score.refused.contains(id);
  });
  auto start = first_mark_;
  // A job of the gate's first second may have come before it.
  if (const std::pair loaded(gate_since.value_or(0), UINT32_MAX); gate_since)
    start = std::min(start.value_or(loaded), loaded);
  if (!start) return score;
  score.since = start->first;
  std::set<std::uint32_t> missed;
  for (const Waits* waits : {&stuck_, &abandoned_}) {
    for (const auto& [id, submitted] : waits->submitted) {
      if (std::pair(submitted, id) > *start && !score.never.contains(id) &&
          !score.refused.contains(id) && !beyond_the_gate_.contains(id))
        missed.insert(id);
    }
  }
  score.missed.assign(missed.begin(), missed.end());
  return score;
}

}  // namespace sgate
