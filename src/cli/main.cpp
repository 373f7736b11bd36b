#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

constexpr const char* kFooter = R"(Examples:
  sgate audit                    what would sgate do for this cluster?
  sgate limits -p gpu            my limits in one partition
  sgate check -n 600 job.sh      would this job start?
  sgate why                      what are my jobs waiting for?
  sgate submit job.sh            sbatch that waits for room
  sgate doctor                   is the cluster set up well?
  sgate --json check job.sh      for check and submit, --json goes first

Exit codes: 0 fine, 1 never, 75 no room now, 64 wrong usage, 69 no controller.)";

std::optional<std::chrono::seconds> parse_max_wait(std::string_view text) {
  if (text.empty() || iequals(text, "unlimited")) return std::nullopt;
  if (const auto seconds = parse_duration(text)) return seconds;
  throw Failure(kExitUsage,
                fmt::format("'{}' is no time to wait: expected 90, 90s, 15m, 2h, 1d or unlimited",
                            printable(text)));
}

std::string max_wait_from_environment() {
  const char* const value = std::getenv("SGATE_MAX_WAIT");
  return value != nullptr ? value : "";
}

// Removes and returns the words after `check` or `submit`, which belong to sbatch and must not
// reach CLI11. sgate's own options lead, and stay, as does a lone --help.
Words take_sbatch_arguments(Words& words) {
  auto rest =
      std::ranges::find_if(words, [](const std::string& word) { return !word.starts_with("-"); });
  if (rest == words.end() || (*rest != "check" && *rest != "submit")) return {};
  const bool submits = *rest++ == "submit";
  if (words.end() - rest == 1 && (*rest == "--help" || *rest == "-h")) return {};
  const Words with_value = submits ? Words{"--max-wait"} : Words{"-u", "--user"};
  while (rest != words.end() &&
         (has(with_value, rest->substr(0, rest->find('='))) || (submits && *rest == "--split")))
    rest += has(with_value, *rest) && words.end() - rest > 1 ? 2 : 1;
  Words arguments(rest, words.end());
  words.erase(rest, words.end());
  return arguments;
}

int run(Words words, Format& format) {
  CLI::App app("Tells whether a Slurm job will run, wait or never start, and why.", "sgate");
  app.footer(kFooter);
  app.require_subcommand(0, 1);
  app.set_version_flag("-V,--version", version_line());
  app.add_flag_function(
      "--json", [&](std::int64_t count) { format = count > 0 ? Format::Json : Format::Text; },
      "Print JSON, as described in sgate(1)");
  const auto command = [&](const char* name, const char* description, const char* footer = "") {
    return app.add_subcommand(name, description)->footer(footer)->fallthrough();
  };

  LimitsOptions limits;
  auto* const limits_command =
      command("limits", "Show the limits in force for me, with usage and room");
  limits_command->add_option("-A,--account", limits.accounts, "Only these accounts")
      ->delimiter(',');
  limits_command->add_option("-p,--partition", limits.partitions, "Only these partitions")
      ->delimiter(',');
  limits_command->add_option("-q,--qos", limits.qos, "Only these QOS")->delimiter(',');
  limits_command->add_option("-u,--user", limits.user, "Another user's (for operators)");

  auto* const check_command =
      command("check", "Judge an sbatch command line without submitting it",
              "Takes all of sbatch's arguments: sgate check -n 600 -t 2-0 job.sh");

  std::string check_user;
  check_command->add_option("-u,--user", check_user,
                            "As another user (for operators); it must come first");

  WhyOptions why;
  auto* const why_command =
      command("why", "Explain why my pending jobs wait, and whether they can ever start");
  why_command->add_option("JOB", why.jobs, "Only these jobs")->delimiter(',');
  why_command->add_flag("--never", why.never, "Only jobs that can never start");
  auto* const user =
      why_command->add_option("-u,--user", why.user, "Another user's (for operators)");
  why_command->add_flag("-a,--all", why.all_users, "Everyone's (for operators)")->excludes(user);

  std::string max_wait = max_wait_from_environment();
  auto* const submit_command =
      command("submit", "Run sbatch, wait for room if need be, and make exactly one job",
              "Takes all of sbatch's arguments after its own: sgate submit --max-wait=2h job.sh\n"
              "A link to sgate named sbatch, earlier on PATH, does the same.");
  submit_command->add_option(
      "--max-wait", max_wait,
      "Give up after this long: 90s, 15m, 2h (default $SGATE_MAX_WAIT, or unlimited)");

  bool splits = false;
  submit_command->add_flag("--split", splits,
                           "Run an array that is larger than a submit limit, slice by slice");

  DoctorOptions doctor;
  auto* const doctor_command =
      command("doctor", "Check the install, the policy and Slurm's configuration",
              "Exit codes: 0 no findings, 1 findings, 64 wrong usage, 69 no controller.");
  const auto file_option = [](CLI::App* owner, const char* name, std::string& path,
                              const char* description) {
    owner->add_option(name, path, description)
        ->type_name("FILE")
        ->check([](const std::string& given) { return given.empty() ? "needs a file" : ""; });
  };
  file_option(doctor_command, "--plugstack", doctor.plugstack,
              "Check this plugstack.conf before it goes live");
  file_option(doctor_command, "--rules", doctor.rules, "Check this rules file before it goes live");

  AuditOptions audit_options;
  auto* const audit_command =
      command("audit", "Show from the queue and the accounting records what the gate would do here",
              "Needs no plugin, and changes nothing. Exits 1 if a trial's prediction was wrong.");
  audit_command
      ->add_option("-S,--since", audit_options.since,
                   "The start of the period: 12h, 30d (default), 2026-01-31")
      ->type_name("TIME");
  file_option(audit_command, "--rules", audit_options.rules,
              "Show what this draft of site rules would have done");
  audit_command->add_option("-u,--user", audit_options.user, "Only this user's jobs");
  audit_command->add_option("-A,--account", audit_options.accounts, "Only these accounts")
      ->delimiter(',');
  audit_command->add_option("-p,--partition", audit_options.partitions, "Only these partitions")
      ->delimiter(',');

  bool for_prometheus = false;
  auto* const stats_command = command("stats", "Show the running gate's counters");
  stats_command->add_flag("--prometheus", for_prometheus,
                          "Print them for node_exporter's textfile collector");

  const Words sbatch_arguments = take_sbatch_arguments(words);
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Failure(kExitUsage, fmt::format("{}; see sgate --help", printable(error.what(), 200)));
  }

  if (*audit_command) return audit(audit_options, format);
  if (*stats_command) return show_stats(for_prometheus, format);
  if (*limits_command) return show_limits(limits, format);
  if (*why_command) return explain_waits(why, format);
  if (*doctor_command) return diagnose(doctor, format);
  if (*check_command) return check_job({sbatch_arguments, check_user}, format);
  if (*submit_command)
    return (splits ? submit_in_slices : submit_job)(
        {sbatch_arguments, parse_max_wait(max_wait), !max_wait.empty()}, format);
  fmt::print(stderr, "{}", app.help());
  return kExitUsage;
}

}  // namespace

std::optional<std::chrono::seconds> parse_duration(std::string_view text) {
  constexpr std::array<Count, 4> kSeconds{1, 60, 3600, 86400};
  const std::size_t unit =
      text.empty() ? std::string_view::npos : std::string_view("smhd").find(lower(text).back());
  const bool has_unit = unit != std::string_view::npos;
  const auto count = parse_count(text.substr(0, text.size() - (has_unit ? 1 : 0)));
  if (!count) return std::nullopt;
  return std::chrono::seconds(
      std::min<Count>(multiply(*count, has_unit ? kSeconds.at(unit) : 1), INT32_MAX));
}

}  // namespace sgate::cli

int main(int argc, char** argv) {
  using namespace sgate::cli;
  Format format = Format::Text;
  try {
    const Words words(argv + 1, argv + argc);
    if (std::filesystem::path(argv[0]).filename() != "sbatch") return run(words, format);
    const std::string max_wait = max_wait_from_environment();
    return submit_job({words, parse_max_wait(max_wait), !max_wait.empty()}, Format::Text);
  } catch (const Failure& failure) {
    print_error(failure.what(), format);
    return failure.code;
  } catch (const std::exception& fault) {
    print_error(fault.what(), format);
    return kExitUnavailable;
  }
}
