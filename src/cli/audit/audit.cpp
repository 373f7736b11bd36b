// sgate audit
#include <fmt/ranges.h>

#include <fmt/chrono.h>
#include <unistd.h>

#include "cli/audit/history.hpp"
#include "cli/audit/report.hpp"
#include "cli/output.hpp"
#include "cli/sbatch/probe.hpp"
#include "cli/why/pending_jobs.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "system/name_service.hpp"
#include "system/policy_files.hpp"

// libslurm exports the reader of sacct's --starttime, but no public header declares it.
extern "C" time_t slurm_parse_time(const char* text, int past);

namespace sgate::cli {
namespace {

Time start_of_period(const std::string& text, Time now) {
  const auto seconds = !text.empty() && std::isalpha(static_cast<unsigned char>(text.back())) != 0
                           ? parse_duration(text)
                           : std::nullopt;
  const Time start =
      seconds ? std::max<Time>(now - seconds->count(), 1) : slurm_parse_time(text.c_str(), 1);
  if (start <= 0 || start > now)
    throw Failure(
        kExitUsage,
        fmt::format("'{}' is no time in the past: expected 12h, 30d, or a date as in 2026-01-31",
                    printable(text)));
  return start;
}

os::LoadedPolicy load_draft(const std::string& path, Words& notes) {
  os::LoadedPolicy draft = os::load_rules(path);
  if (!draft.problems.empty())
    throw Failure(kExitUsage, fmt::format("{}", fmt::join(draft.problems, "\n")));
  for (const std::string& warning : first_lines(draft.warnings)) notes.push_back(warning + '.');
  return draft;
}

std::optional<Json> stats_of_gate(Controller& controller) {
  const std::vector<Json> answers =
      controller.runs_sgate() ? answers_in(probe_for(kStatsQuery)) : std::vector<Json>();
  if (answers.empty() || !answers[0].contains("policy")) return std::nullopt;
  return answers[0];
}

// The PrivateData flags that apply to the caller.
unsigned hidden_from(Controller& controller) {
  return controller.is_operator() ? 0U : controller.conf().private_data;
}

void note_what_is_hidden(Controller& controller, Words& notes) {
  const unsigned hidden = hidden_from(controller);
  if ((hidden & PRIVATE_DATA_JOBS) != 0)
    notes.emplace_back("PrivateData hides other users' jobs from you.");
  if ((hidden & (PRIVATE_DATA_USAGE | PRIVATE_DATA_USERS | PRIVATE_DATA_PARTITIONS |
                 PRIVATE_DATA_NODES)) != 0)
    notes.emplace_back(
        "PrivateData hides some limits from you, so more jobs may be stuck than are counted.");
}

}  // namespace

int audit(const AuditOptions& options, Format format) {
  const Time now = std::time(nullptr);
  Controller controller;
  const Time since = start_of_period(options.since, now);
  Words notes;
  const auto draft =
      options.rules.empty() ? std::nullopt : std::optional(load_draft(options.rules, notes));
  const auto user = options.user.empty() ? std::nullopt : std::optional(find_user(options.user));
  const auto uid = user ? std::optional(user->uid) : std::nullopt;
  controller.load_accounting("");
  const auto queue = Controller::jobs(uid);
  Snapshot snapshot(
      controller,
      controller.cluster(Controller::Nodes::Load,
                         controller.partitions() == nullptr ? partitions_in(*queue) : Words()));
  const Views views = [&](std::uint32_t owner) -> UserView& { return snapshot.view(owner); };

  Evidence evidence(views, now);
  DraftReplay replay;
  History history(controller, *queue, options, uid);
  Progress progress;
  Count records = 0;
  const std::string problem = history.read(
      since, now,
      [&](const JobRecord& job) {
        records += job.selected ? 1 : 0;
        evidence.add(job);
        if (draft) replay.add(job);
      },
      [&](Time reached, Count count) {
        progress.show(static_cast<Count>(now - reached), static_cast<Count>(now - since),
                      [&] { return fmt::format("read {} job records", count); });
      });
  Dependencies dependencies(*queue);
  for (const WaitGroup& group : group_waiting_jobs(
           *queue, [](const QueuedJob&) { return true; }, snapshot, dependencies)) {
    for (const QueuedJob* job : group.jobs) {
      if (group.verdict == Verdict::Never)
        evidence.add_stuck(history.record_of(*job), group.reason, group.finding);
    }
  }

  AuditReport report{
      .cluster = controller.conf().cluster_name,
      .since = since,
      .records = records,
      .stuck = evidence.stuck(),
      .abandoned = evidence.abandoned(),
      .draft_path = printable(options.rules, 256),
      .name_of_user = [&](std::uint32_t owner) { return printable(snapshot.login_of(owner)); }};
  if (draft) {
    report.draft = replay.run(draft->policy, views, os::groups_of_user, [&](Count done, Count all) {
      progress.show(done, all, [] { return std::string("replaying the draft"); });
    });
  }
  progress.clear();
  const std::optional<Json> gate = stats_of_gate(controller);
  if (gate) report.gate_mode = gate->at("policy").at("mode");
  report.trial = evidence.score(gate ? std::optional<Time>(gate->at("since")) : std::nullopt);

  report.is_partial = !problem.empty() || uid || !options.accounts.empty() ||
                      !options.partitions.empty() ||
                      (hidden_from(controller) & PRIVATE_DATA_JOBS) != 0;
  if (!problem.empty())
    notes.push_back(fmt::format("Only the queue was read in full, as {}.", problem));
  note_what_is_hidden(controller, notes);
  if (evidence.abandoned().all.jobs > 0 || draft)
    notes.emplace_back(
        "Past jobs are judged by today's limits and nodes, since Slurm keeps no earlier ones.");
  report.notes = std::move(notes);
  format == Format::Json ? print_json(report) : print_text(report);
  return report.trial.wrong.empty() ? 0 : kExitNever;
}

}  // namespace sgate::cli
