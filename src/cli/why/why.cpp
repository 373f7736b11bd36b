// sgate why
#include <fmt/chrono.h>

#include <set>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/why/explain_group.hpp"
#include "core/limits/listing.hpp"
#include "core/output/finding_json.hpp"
#include "core/output/finding_text.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

Words labels(const QueuedJobs& jobs) {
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

enum class Heading { WithoutUser, WithUser };

void print(const WaitGroup& group, const Explanation& explanation, Snapshot& snapshot,
           Heading style) {
  const bool never = group.verdict == Verdict::Never;
  const std::string heading = fmt::format(
      "{}{}{}: {}", style == Heading::WithUser ? snapshot.login_of(group.uid) + ": " : "",
      never ? "can never start, " : "", group.reason, name_jobs(group.jobs));
  fmt::print("{}\n", paint(wrapped(heading, 0), never ? Colour::Red : Colour::Bold));
  for (const std::string& line : explanation.lines) fmt::print("{}\n", wrapped(line, 2));
  // A command is not wrapped, so that the user can copy it.
  for (const NextStep& step : explanation.steps)
    fmt::print("  next: {}\n{}", step.command,
               step.effect.empty() ? "" : wrapped(step.effect, 4) + '\n');
}

Json to_json(const WaitGroup& group, const GroupExplanation& explanation, Snapshot& snapshot) {
  const auto or_null = [](std::optional<std::time_t> time) { return time ? Json(*time) : Json(); };
  Json steps = Json::array();
  for (const NextStep& step : explanation.steps)
    steps.push_back({{"command", step.command}, {"effect", step.effect}});
  return {{"user", snapshot.login_of(group.uid)},
          {"verdict", name_of(group.verdict)},
          {"reason", group.reason},
          {"jobs", labels(group.jobs)},
          {"finding", group.finding ? to_json(*group.finding, snapshot.view(group.uid)) : Json()},
          {"holders", labels(explanation.holders)},
          {"first_end", or_null(first_end(explanation.holders))},
          {"other_holders", labels(explanation.other_holders)},
          {"message", explanation.lines},
          {"until", or_null(explanation.until)},
          {"next", steps}};
}

}  // namespace

int explain_waits(const WhyOptions& options, Format format) {
  const std::set<Count> ids = job_ids(options.jobs);
  const User user = find_user(options.user);
  // A job id on the command line may belong to any user, so all jobs are loaded then.
  const bool everyone = options.all_users || (!ids.empty() && options.user.empty());
  setenv("SLURM_BITSTR_LEN", "0", 1);  // Otherwise libslurm cuts an array's indices short.
  Controller controller;
  controller.load_accounting(everyone ? "" : user.name);
  std::shared_ptr<const job_info_msg_t> own_jobs;
  if (!everyone) own_jobs = Controller::jobs(user.uid);
  const job_info_msg_t* const queue = own_jobs ? own_jobs.get() : &controller.all_jobs();
  Dependencies dependencies(*queue);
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
      snapshot, dependencies);
  if (options.never)
    std::erase_if(groups, [](const WaitGroup& group) { return group.verdict != Verdict::Never; });
  const auto explain = [&](const WaitGroup& group) {
    return explain_group(group, *queue, snapshot, dependencies);
  };

  Words notes;
  for (const Count id : missing)
    notes.push_back(fmt::format("Job {} is not pending, or not visible to you.", id));
  if (snapshot.lacks_parents(user.uid))
    notes.emplace_back("PrivateData hides the parent accounts, whose limits also apply.");
  if (controller.partitions() == nullptr)
    notes.emplace_back("PrivateData hides the partitions, whose limits and QOS also apply.");
  if (format == Format::Json) {
    Json all{{"schema", kJsonSchema}, {"groups", Json::array()}, {"notes", notes}};
    for (const WaitGroup& group : groups)
      all["groups"].push_back(to_json(group, explain(group), snapshot));
    fmt::print("{}\n", dump(all));
  } else {
    for (const WaitGroup& group : groups)
      print(group, explain(group), snapshot,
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
