#include <fmt/chrono.h>

#include "cli/audit/report.hpp"
#include "cli/output.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

constexpr std::size_t kCausesShown = 5, kUsersShown = 5, kKeysShown = 12, kReportsShown = 2;

std::string jobs(Count count) { return fmt::format("{} {}", count, count == 1 ? "job" : "jobs"); }

std::string span_of(Count seconds) {
  if (seconds < 120) return fmt::format("{} s", seconds);
  if (seconds < 7200) return fmt::format("{} min", seconds / 60);
  return seconds < 172800 ? fmt::format("{} hours", seconds / 3600)
                          : fmt::format("{} days", seconds / 86400);
}

std::string date_of(Time time) { return fmt::format("{:%FT%T}", fmt::localtime(time)); }

void say(const std::string& line, std::size_t indent = 2) {
  fmt::print("{}\n", wrapped(line, indent));
}

void heading(const std::string& line, Colour colour = Colour::Bold) {
  fmt::print("\n{}\n", paint(wrapped(line, 0), colour));
}

// The entries of a map, by falling weight.
template <class Map, class Weight>
auto largest_first(const Map& map, Weight weight) {
  std::vector<const typename Map::value_type*> entries;
  for (const auto& entry : map) entries.push_back(&entry);
  std::ranges::stable_sort(entries, std::greater(),
                           [&](const auto* entry) { return weight(entry->second); });
  return entries;
}

template <class Ids>
std::string ids_of(const Ids& ids) {
  Words words;
  for (const std::uint32_t id : ids) words.push_back(std::to_string(id));
  return listed(words, 8);
}

void print_waits(const Waits& waits, const AuditReport& report) {
  const auto by_jobs = [](const Waits::Sum& sum) { return std::pair(sum.jobs, sum.seconds); };
  const auto causes = largest_first(waits.by_cause, by_jobs);
  for (std::size_t i = 0; i < std::min(causes.size(), kCausesShown); ++i) {
    const auto& [reason, cause] = *causes[i];
    fmt::print("  {:<33} {} {:>9}, up to {}\n", reason, bar(cause.jobs, causes[0]->second.jobs),
               jobs(cause.jobs), span_of(cause.longest));
    say(fmt::format("job {}: {}", cause.example,
                    cause.explanation.empty() ? "Slurm gave this reason" : cause.explanation),
        4);
  }
  if (causes.size() > kCausesShown)
    say(fmt::format("and {} more causes, which --json lists", causes.size() - kCausesShown));
  Words users;
  for (const auto* entry : largest_first(waits.by_user, by_jobs))
    users.push_back(fmt::format("{} ({})", report.name_of_user(entry->first), entry->second.jobs));
  if (!users.empty()) say("users: " + listed(users, kUsersShown));
}

std::string line_of(const KeyEffect& key) {
  const std::string& source = key.rule->source;
  return "line " + source.substr(source.rfind(':') + 1);
}

std::string setting_of(const KeyEffect& key) {
  return fmt::format("{}={}", row_of(key.key).name,
                     format_setting(key.key, key.rule->setting(key.key)));
}

void print_idle_keys(const std::vector<const KeyEffect*>& keys) {
  Words harmless, unmatched, shadowed, unpriced;
  for (const KeyEffect* key : keys) {
    const std::string name = fmt::format("{} ({})", line_of(*key), row_of(key->key).name);
    if (key->shadowed_by != nullptr) {
      shadowed.push_back(fmt::format("{} by {}", name, line_of({.rule = key->shadowed_by})));
    } else if (key->in_force == 0) {
      unmatched.push_back(name);
    } else if (!key->is_judged()) {
      unpriced.push_back(name);
    } else if (key->affected() + key->not_judged == 0) {
      harmless.push_back(name);
    }
  }
  for (const auto& [label, names] : {std::pair("broken by no job", &harmless),
                                     {"matching no job", &unmatched},
                                     {"shadowed", &shadowed},
                                     {"not judged, as they refuse no submission", &unpriced}}) {
    if (!names->empty()) say(fmt::format("{}: {}", label, listed(*names, 8)));
  }
}

void print_draft(const DraftEffect& draft, const AuditReport& report) {
  heading(fmt::format("Draft {}: of {}, it would have refused {} and changed {}", report.draft_path,
                      jobs(draft.jobs), draft.refused, draft.changed));
  std::vector<const KeyEffect*> keys;
  for (const KeyEffect& key : draft.keys) keys.push_back(&key);
  std::ranges::stable_sort(keys, std::greater(), [](const KeyEffect* key) {
    return std::tuple(key->refused, key->affected(), key->not_judged);
  });
  Count most = 0;
  for (const KeyEffect* key : keys) most = std::max(most, key->affected());
  std::size_t shown = 0;
  for (const KeyEffect* key : keys) {
    if (key->affected() + key->not_judged == 0 || ++shown > kKeysShown) continue;
    fmt::print("  {:<33} {} {} refused, {} changed\n", line_of(*key) + ' ' + setting_of(*key),
               bar(key->affected(), most), key->refused, key->changed);
    Words users;
    for (const std::uint32_t uid : key->users) users.push_back(report.name_of_user(uid));
    if (!users.empty())
      say(fmt::format("users {}; for example {} {}", listed(users, kUsersShown),
                      key->examples.size() == 1 ? "job" : "jobs", ids_of(key->examples)),
          4);
    if (key->refused_or_changed > 0)
      say(fmt::format("{} more ran in breach of it, and would have been refused or changed",
                      key->refused_or_changed),
          4);
    if (key->not_judged > 0)
      say(fmt::format("not judged in full for {}", jobs(key->not_judged)), 4);
  }
  if (shown > kKeysShown)
    say(fmt::format("and {} more keys, which --json lists", shown - kKeysShown));
  print_idle_keys(keys);
  if (draft.incomplete > 0)
    say(
        fmt::format("For {} the records lack options, such as #SBATCH lines. Only what is certain "
                    "is counted, so these figures are the least.",
                    jobs(draft.incomplete)));
}

void print_bug_report(const WrongPrediction& job, const AuditReport& report) {
  heading(fmt::format("Bug report: job {} started, though sgate said that it never could", job.id),
          Colour::Red);
  const auto field = [](const char* name, const std::string& text) {
    fmt::print("  {:<10} {}\n", name, text);
  };
  field("versions", version_line());
  field("command", job.submit_line.empty() ? "not on record" : printable(job.submit_line, 400));
  field("user", fmt::format("{}, account {}, partition {}, QOS {}", report.name_of_user(job.uid),
                            printable(job.account), printable(job.partition), printable(job.qos)));
  field("predicted", fmt::format("{}: it needs {}, and the limit is {}", job.mark.reason,
                                 job.mark.requested, job.mark.value));
  field("outcome",
        fmt::format("submitted {}, started {} later on {} with {}", date_of(job.submitted),
                    span_of(static_cast<Count>(std::max<Time>(job.started - job.submitted, 0))),
                    format_quantity("node", job.nodes), format_quantity("cpu", job.cpus)));
  field("today", job.passes_today
                     ? "it would pass; if a limit was raised while it waited, this is no bug"
                     : "sgate would say the same");
  field("attach",
        fmt::format("sgate --json limits -u {}; scontrol show config; scontrol show partition",
                    report.name_of_user(job.uid)));
}

void print_trial(const AuditReport& report) {
  const TrialScore& trial = report.trial;
  if (!trial.since) return heading("Trial: none has run");
  heading("Trial since " + date_of(*trial.since));
  const Count most =
      std::max<Count>({trial.would_refuse(), trial.changed.size(), trial.missed.size()});
  const auto row = [&](const char* label, Count count, const std::string& ids = "") {
    fmt::print("  {:<33} {} {:>9}\n", label, bar(count, most), jobs(count));
    if (!ids.empty()) say(ids, 4);
  };
  row("would have refused: never starts", trial.never.size());
  row("would have refused: rule or room", trial.refused.size());
  row("would have changed", trial.changed.size());
  std::vector<std::uint32_t> wrong;
  for (const auto& [id, job] : trial.wrong) wrong.push_back(id);
  row("wrong: said never, and it started", wrong.size(), ids_of(wrong));
  row("missed: let in, and stuck", trial.missed.size(), ids_of(trial.missed));
  wrong.resize(std::min(wrong.size(), kReportsShown));
  for (const std::uint32_t id : wrong) print_bug_report(trial.wrong.at(id), report);
}

}  // namespace

std::string AuditReport::verdict() const {
  const Count hopeless = stuck.all.jobs + abandoned.all.jobs;
  if (!trial.wrong.empty())
    return fmt::format("Do not enforce yet. {} that sgate would have refused started unchanged.",
                       jobs(trial.wrong.size()));
  if (trial.would_refuse() + trial.changed.size() > 0 && is_partial)
    return "No prediction was wrong among the jobs that were read, but those may not be all of the "
           "trial's.";
  if (trial.would_refuse() + trial.changed.size() > 0)
    return fmt::format(
        "{} None of the trial's predictions was wrong. Enforcing refuses {} that could never "
        "start, and {} for a site rule or for lack of room.",
        gate_mode == "enforce" ? "Go on enforcing." : "It is safe to enforce.",
        jobs(trial.never.size()), trial.refused.size());
  if (gate_mode == "enforce")
    return "The gate is enforcing already, so there is no trial to score.";
  if (!gate_mode.empty())
    return "Too early to tell. The trial has met no job that it would refuse or change.";
  if (hopeless == 0)
    return "No job was found that could never start, so only site rules would be a reason to load "
           "the gate.";
  return fmt::format(
      "A trial is worth it, since {} could never start. Load the gate with mode=log, and audit "
      "again.",
      jobs(hopeless));
}

void print_text(const AuditReport& report) {
  say(fmt::format("Audit of cluster {} since {}, from {} job records", printable(report.cluster),
                  date_of(report.since), report.records),
      0);
  const Waits::Sum& stuck = report.stuck.all;
  heading(stuck.jobs == 0 ? "Stuck now: no pending job is known never to start"
                          : fmt::format("Stuck now: {} can never start, after {} of waiting in all",
                                        jobs(stuck.jobs), span_of(stuck.seconds)));
  print_waits(report.stuck, report);
  const Waits::Sum& abandoned = report.abandoned.all;
  heading(abandoned.jobs == 0
              ? "Abandoned: no job is known to have waited in vain until it was cancelled"
              : fmt::format("Abandoned: {} waited in vain until cancelled, for {:.1f} hours in all",
                            jobs(abandoned.jobs), static_cast<double>(abandoned.seconds) / 3600));
  print_waits(report.abandoned, report);
  if (report.draft) print_draft(*report.draft, report);
  print_trial(report);
  if (!report.notes.empty()) fmt::print("\n");
  for (const std::string& note : report.notes) say(note, 0);
  heading("Verdict: " + report.verdict(), report.trial.wrong.empty() ? Colour::Bold : Colour::Red);
}

}  // namespace sgate::cli
