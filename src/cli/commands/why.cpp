// sgate why
#include <fmt/chrono.h>

#include <set>

#include "cli/commands.hpp"
#include "cli/commands/pending_jobs.hpp"
#include "cli/output.hpp"
#include "core/limits/listing.hpp"
#include "core/output/finding_json.hpp"
#include "core/output/finding_text.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

constexpr std::size_t kJobsToName = 8;

Words labels(const std::vector<const QueuedJob*>& jobs) {
  Words result;
  result.reserve(jobs.size());
  for (const QueuedJob* job : jobs) result.push_back(job_label(*job));
  return result;
}

// "12_3" and "12+1" select their whole job.
std::set<Count> job_ids(const Words& words) {
  std::set<Count> ids;
  for (const std::string& word : words) {
    const auto id = parse_count(std::string_view(word).substr(0, word.find_first_of("_+")));
    if (!id) throw Failure(kExitUsage, fmt::format("'{}' is not a job id", printable(word)));
    ids.insert(*id);
  }
  return ids;
}

std::optional<std::time_t> first_end(const WaitGroup& group) {
  if (group.blocking_jobs.empty() || group.blocking_jobs[0]->time_limit == INFINITE)
    return std::nullopt;
  return group.blocking_jobs[0]->end_time;
}

enum class Heading { WithoutUser, WithUser };

void print(const WaitGroup& group, Snapshot& snapshot, Heading style) {
  const bool never = group.verdict == Verdict::Never;
  const std::string heading = fmt::format(
      "{}{}{}: {} {}", style == Heading::WithUser ? snapshot.login_of(group.uid) + ": " : "",
      never ? "can never start, " : "", group.reason, group.jobs.size() == 1 ? "job" : "jobs",
      listed(labels(group.jobs), kJobsToName));
  fmt::print("{}\n", paint(wrapped(heading, 0), never ? Colour::Red : Colour::Bold));
  if (!group.finding) return;

  const auto say = [](const std::string& line) { fmt::print("{}\n", wrapped(line, 2)); };
  const bool differ = group.jobs.size() > 1 && !never;
  say((differ ? fmt::format("for {}, ", job_label(*group.jobs[0])) : "") +
      sentence(*group.finding, snapshot.view(group.uid)));
  for (const std::string& note : group.notes) say(note);
  if (never || !has_usage(*group.finding)) return;
  if (row_of(group.finding->limit).scope == Scope::Cumulative)
    return say("it waits until the budget is refilled or its usage decays");
  if (group.blocking_jobs.empty()) return say("other users' jobs hold the limit");
  say(fmt::format("held by running {} {}", group.blocking_jobs.size() == 1 ? "job" : "jobs",
                  listed(labels(group.blocking_jobs), kJobsToName)));
  if (const auto end = first_end(group)) {
    say(fmt::format(
        "{} is due to end first, at {:%FT%T} (in {})", job_label(*group.blocking_jobs[0]),
        fmt::localtime(*end),
        format_minutes(divide_up(
            static_cast<Count>(std::max<std::time_t>(*end - std::time(nullptr), 0)), 60))));
  }
}

Json to_json(const WaitGroup& group, Snapshot& snapshot) {
  const auto end = first_end(group);
  return {{"user", snapshot.login_of(group.uid)},
          {"verdict", name_of(group.verdict)},
          {"reason", group.reason},
          {"jobs", labels(group.jobs)},
          {"finding", group.finding ? to_json(*group.finding, snapshot.view(group.uid)) : Json()},
          {"holders", labels(group.blocking_jobs)},
          {"first_end", end ? Json(*end) : Json()}};
}

}  // namespace

int explain_waits(const WhyOptions& options, Format format) {
  const std::set<Count> ids = job_ids(options.jobs);
  const User user = find_user(options.user);
  // A job id on the command line may belong to any user, so all jobs are loaded then.
  const bool everyone = options.all_users || (!ids.empty() && options.user.empty());
  Controller controller;
  controller.load_accounting(everyone ? "" : user.name);
  const auto queue = Controller::jobs(everyone ? std::nullopt : std::optional(user.uid));
  Snapshot snapshot(
      controller,
      controller.cluster(Controller::Nodes::Load,
                         controller.partitions() == nullptr ? partitions_in(*queue) : Words()));

  std::set<Count> missing = ids;
  std::vector<WaitGroup> groups = group_waiting_jobs(
      *queue,
      [&](const QueuedJob& job) {
        bool named = false;
        for (const Count id : {job.job_id, job.array_job_id, job.het_job_id}) {
          named |= id != 0 && ids.count(id) > 0;
          missing.erase(id);
        }
        return ids.empty() || named;
      },
      snapshot);
  if (options.never) {
    groups.erase(
        std::remove_if(groups.begin(), groups.end(),
                       [](const WaitGroup& group) { return group.verdict != Verdict::Never; }),
        groups.end());
  }

  Words notes;
  for (const Count id : missing)
    notes.push_back(fmt::format("Job {} is not pending, or not visible to you.", id));
  if (snapshot.lacks_parents(user.uid))
    notes.emplace_back("PrivateData hides the parent accounts, whose limits also apply.");
  if (format == Format::Json) {
    Json all{{"schema", kJsonSchema}, {"groups", Json::array()}, {"notes", notes}};
    for (const WaitGroup& group : groups) all["groups"].push_back(to_json(group, snapshot));
    fmt::print("{}\n", dump(all));
  } else {
    for (const WaitGroup& group : groups)
      print(group, snapshot,
            options.all_users || group.uid != user.uid ? Heading::WithUser : Heading::WithoutUser);
    if (groups.empty() && missing.empty())
      fmt::print("{}\n",
                 options.never ? "Found no pending job that can never start." : "No pending jobs.");
    for (const std::string& note : notes) fmt::print("{}\n", note);
  }
  return std::ranges::any_of(groups,
                             [](const WaitGroup& group) { return group.verdict == Verdict::Never; })
             ? kExitNever
             : 0;
}

}  // namespace sgate::cli
