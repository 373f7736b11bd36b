#include "cli/why/dependencies.hpp"

#include <fmt/ranges.h>

#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

constexpr std::size_t kTermsToName = 4;

bool has_ended(const QueuedJob& job) { return (job.job_state & JOB_STATE_BASE) > JOB_SUSPENDED; }

std::string state_in_words(const QueuedJob& job) {
  if (holds_nodes(job))
    return job.time_limit == INFINITE ? "is running" : "runs until " + coming(job.end_time);
  if (is_in_state(job, JOB_PENDING))
    return job.priority == 0 ? "is held" : fmt::format("is pending ({})", slurm_reason(job));
  if (is_in_state(job, JOB_CANCELLED)) return "was cancelled";
  if (is_in_state(job, JOB_TIMEOUT)) return "ran out of time";
  return is_in_state(job, JOB_COMPLETE) ? "succeeded" : "failed";
}

std::string_view event_of(std::string_view type) {
  if (type == "after") return "start";
  if (type == "afterok" || type == "aftercorr") return "succeed";
  return type == "afternotok" ? "fail" : "end";
}

}  // namespace

Dependencies::Dependencies(const job_info_msg_t& queue) {
  for (const QueuedJob& job : jobs_in(queue)) {
    by_id_[job.job_id].push_back(&job);
    if (job.array_job_id != 0 && job.array_job_id != job.job_id)
      by_id_[job.array_job_id].push_back(&job);
    if (!has_ended(job)) by_name_[slurm::as_text(job.name)].push_back(&job);
  }
}

// The target is 12, 12_* or 12_3, and perhaps +MINUTES after that.
QueuedJobs Dependencies::find(std::string_view target) const {
  const auto parts = split(target.substr(0, target.find('+')), "_");
  const auto found = parts.empty() ? by_id_.end() : by_id_.find(parse_count(parts[0]).value_or(0));
  if (found == by_id_.end()) return {};
  QueuedJobs jobs = found->second;
  const auto task = parts.size() > 1 ? parse_count(parts[1]) : std::nullopt;
  const auto is_the_task = [&](const QueuedJob* job) { return job->array_task_id == task; };
  const bool has_own_record = std::ranges::any_of(jobs, is_the_task);
  if (task)
    std::erase_if(jobs, [&](const QueuedJob* job) {
      return has_own_record ? !is_the_task(job) : job->array_task_str == nullptr;
    });
  return jobs;
}

// Slurm writes "afterok:12(failed),afterany:13(unfulfilled)", and a user "afterok:12:13".
std::vector<Dependencies::Term> Dependencies::terms_of(const Dependent& job) const {
  std::vector<Term> terms;
  for (const std::string_view text : split(job.dependency, ",?")) {
    const auto words = split(text.substr(0, text.find('(')), ":");
    if (words.empty()) continue;
    for (std::size_t i = 1; i < words.size(); ++i)
      terms.push_back({words[0], words[i], contains(text, "(failed)"), find(words[i])});
    if (words.size() > 1) continue;
    if (words[0] != "singleton") {
      terms.push_back({"afterany", words[0], false, find(words[0])});
      continue;
    }
    QueuedJobs& parents = terms.emplace_back(Term{words[0], {}}).parents;
    const auto namesakes = by_name_.find(job.name);
    if (namesakes == by_name_.end()) continue;
    // A long chain of namesakes needs only its first few.
    for (auto other = namesakes->second.begin();
         other != namesakes->second.end() && parents.size() < kTermsToName; ++other) {
      if ((*other)->user_id == job.uid && (holds_nodes(**other) || (*other)->job_id < job.job_id))
        parents.push_back(*other);
    }
  }
  return terms;
}

QueuedJobs Dependencies::parents_of(const Dependent& job) const {
  QueuedJobs parents;
  for (const Term& term : terms_of(job))
    parents.insert(parents.end(), term.parents.begin(), term.parents.end());
  return parents;
}

const QueuedJob* Dependencies::spoiler(const Term& term) const {
  const auto succeeded = [](const QueuedJob* job) { return is_in_state(*job, JOB_COMPLETE); };
  if (term.type == "afternotok" && !term.parents.empty() &&
      std::ranges::all_of(term.parents, succeeded))
    return term.parents[0];
  // With aftercorr each task has a parent of its own, and the others may still start.
  const auto found = std::ranges::find_if(term.parents, [&](const QueuedJob* parent) {
    return term.type != "aftercorr" &&
           (stuck_.contains(parent) ||
            (term.type == "afterok" && has_ended(*parent) && !succeeded(parent)));
  });
  return found != term.parents.end() ? *found : nullptr;
}

bool Dependencies::is_never_met(const Dependent& job) const {
  const auto terms = terms_of(job);
  const auto failing = std::ranges::count_if(terms, [&](const Term& term) { return fails(term); });
  return failing > 0 && (!contains(job.dependency, "?") || failing == std::ssize(terms));
}

std::string Dependencies::without_failed(const Dependent& job) const {
  Words kept;
  for (const Term& term : terms_of(job)) {
    if (!fails(term))
      kept.push_back(fmt::format("{}{}{}", term.type, term.target.empty() ? "" : ":",
                                 term.target.substr(0, term.target.find("_*"))));
  }
  return printable(fmt::format("{}", fmt::join(kept, ",")), 4096);
}

std::string Dependencies::describe(const Term& term) const {
  const auto unfinished =
      std::ranges::find_if_not(term.parents, [](const QueuedJob* job) { return has_ended(*job); });
  const QueuedJob* parent = spoiler(term);
  if (parent == nullptr && !term.parents.empty())
    parent = unfinished != term.parents.end() ? *unfinished : term.parents[0];
  const std::string state = parent == nullptr
                                ? (term.marked_failed ? "did not, and has left the queue"
                                                      : "is not in the queue that you can see")
                            : stuck_.contains(parent) ? "can never start"
                                                      : state_in_words(*parent);
  if (term.target.empty())
    return parent == nullptr
               ? "it waits for your other jobs of the same name (singleton)"
               : fmt::format("it waits for job {} of the same name (singleton), which {}",
                             job_label(*parent), state);
  const std::string target = printable(term.target.substr(0, term.target.find("_*")));
  return fmt::format("it waits for job {} to {}, and {} {}", target, event_of(term.type),
                     parent != nullptr ? job_label(*parent) : target, state);
}

Explanation Dependencies::explain(const Dependent& job) const {
  std::vector<Term> terms = terms_of(job);
  const bool never = is_never_met(job);
  std::erase_if(terms, [&](const Term& term) {
    return never
               ? !fails(term)
               : !term.parents.empty() &&
                     std::ranges::all_of(term.parents, [&](const QueuedJob* parent) {
                       return has_ended(*parent) || (term.type == "after" && holds_nodes(*parent) &&
                                                     !contains(term.target, "+"));
                     });
  });
  Explanation explanation;
  for (const Term& term : terms) {
    explanation.lines.push_back(describe(term));
    for (const QueuedJob* parent : term.parents) {
      if (!never && explanation.steps.empty() && is_in_state(*parent, JOB_PENDING))
        explanation.steps.push_back(
            {"sgate why " + job_argument(*parent), "shows what that job waits for"});
    }
  }
  if (terms.size() > kTermsToName) {
    explanation.lines.resize(kTermsToName);
    explanation.lines.push_back(fmt::format("and for {} more", terms.size() - kTermsToName));
  }
  if (!never && terms.size() > 1 && contains(job.dependency, "?"))
    explanation.lines.emplace_back("one of these is enough");
  if (!never && terms.size() == 1 && terms[0].parents.size() == 1 &&
      holds_nodes(*terms[0].parents[0]))
    explanation.until = first_end(terms[0].parents);
  return explanation;
}

}  // namespace sgate::cli
