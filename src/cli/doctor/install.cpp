// Whether Slurm loads sgate's two plugins, now and after its next start.
#include <fmt/format.h>

#include "cli/doctor/checks.hpp"
#include "cli/doctor/plugin_file.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli::doctor {
namespace {

using slurm::as_text;
using slurm::release;
using State = PluginFile::State;

constexpr const char* kGateFile = "job_submit_sgate.so";
// The bits of plugin_version that Slurm compares. A job_submit plugin must match exactly, while a
// SPANK plugin may differ in the micro release.
constexpr std::uint32_t kWholeVersion = 0xffffff, kMajorAndMinor = 0xffff00;

struct Releases {
  std::optional<PluginFile> installed;
  std::optional<std::uint32_t> running;

  // The Slurm release that will load the plugins next: the one on disk, if that is known.
  [[nodiscard]] std::optional<std::uint32_t> next() const {
    return installed ? installed->version : running;
  }

  [[nodiscard]] Words evidence() const {
    Words lines;
    if (installed)
      lines.push_back(fmt::format("the installed Slurm is {}, going by {}",
                                  release(installed->version), shown(installed->path)));
    if (running) lines.push_back("the running slurmctld is " + release(*running));
    return lines;
  }
};

Releases releases_of(const Host& host, const slurm_conf_t* running) {
  Releases releases;
  // slurmctld takes only plugins of its own release, so those that come with Slurm tell which
  // release is on disk. libslurm knows only its API version.
  for (const char* name : {"sched_backfill.so", "select_cons_tres.so", "auth_munge.so"}) {
    for (const PluginFile& file : find_plugins(host.plugin_dirs, name)) {
      if (!releases.installed && file.state == State::Read) releases.installed = file;
    }
  }
  const auto parts = split(running != nullptr ? as_text(running->version) : "", ".-");
  const auto part = [&](std::size_t i) { return parse_count(parts[i]).value_or(0); };
  if (parts.size() >= 3)
    releases.running = static_cast<std::uint32_t>(SLURM_VERSION_NUM(part(0), part(1), part(2)));
  return releases;
}

bool ends_in_sgate(std::string_view list) {
  return lists_sgate(list) && is_sgate(split(list).back());
}

std::string with_sgate_last(std::string_view list) {
  std::string others;
  for (const std::string_view plugin : split(list)) {
    if (!is_sgate(plugin)) others = appended(others, plugin);
  }
  return appended(others, "sgate");
}

// What is known of job_submit_sgate.so. slurmctld may exit if it is told to load a faulty one.
enum class GateFile { Sound, Faulty, NotChecked };

void check_list(const std::string& in_force, const std::string& written, const Host& host,
                const slurm_conf_t* running, GateFile file, Diagnosis& diagnosis) {
  const bool controller_answers = running != nullptr;
  const bool wrong_now = !ends_in_sgate(in_force);
  if (!wrong_now && ends_in_sgate(written)) return;
  const auto describe = [](const char* where, const std::string& list) {
    return list.empty() ? fmt::format("{} has no JobSubmitPlugins", where)
                        : fmt::format("{} has JobSubmitPlugins={}", where, shown(list));
  };
  Words evidence;
  if (controller_answers) evidence.push_back(describe("the running slurmctld", in_force));
  if (!controller_answers || written != in_force)
    evidence.push_back(describe("slurm.conf", written));
  Fix fix = ends_in_sgate(written)
                ? Fix{"slurm.conf is right already, so run:", {"scontrol reconfigure"}}
                : host.slurm_conf.set({"JobSubmitPlugins", with_sgate_last(written)},
                                      "run scontrol reconfigure");
  if (file == GateFile::Faulty) fix = {"first mend the plugin's file, then run sgate doctor again"};
  if (file == GateFile::NotChecked)
    fix.advice = "once each controller has the plugin, built for its Slurm, " + fix.advice;
  if (lists_sgate(wrong_now ? in_force : written)) {
    diagnosis.findings.push_back(
        {"plugin-not-last",
         Severity::Warning,
         "a later job_submit plugin can change a job that sgate has judged",
         evidence,
         {fix}});
  } else {
    diagnosis.findings.push_back({"plugin-not-loaded",
                                  Severity::Error,
                                  wrong_now
                                      ? "slurmctld does not load sgate, so no job is checked"
                                      : "slurmctld will drop sgate when it rereads slurm.conf",
                                  evidence,
                                  {fix}});
  }
}

struct Expectation {
  std::string id_prefix, name;
  std::uint32_t compared_bits = kWholeVersion;
  std::string consequence;
  std::vector<Fix> other_fixes;
};

// Slurm passes over a file that it cannot load, so one good file on the path is enough.
void check_files(const Expectation& expected, const Host& host, const Releases& releases,
                 Diagnosis& diagnosis) {
  Words evidence;
  bool found_plugin = false;
  for (const PluginFile& file : find_plugins(host.plugin_dirs, expected.name)) {
    const std::string path = shown(file.path);
    if (file.state == State::Forbidden)
      return diagnosis.notes.push_back(
          fmt::format("Not checked: {}, which you may not read.", path));
    if (file.state == State::NoPlugin) {
      evidence.push_back(path + " is damaged or no Slurm plugin: it has no plugin_version");
      continue;
    }
    if (!releases.next())
      return diagnosis.notes.push_back(
          fmt::format("Not checked: the version of {}, as Slurm's own is unknown.", path));
    if (((file.version ^ *releases.next()) & expected.compared_bits) == 0) return;
    found_plugin = true;
    evidence.push_back(fmt::format("{} was built for Slurm {}", path, release(file.version)));
  }
  if (found_plugin) {
    for (std::string& line : releases.evidence()) evidence.push_back(std::move(line));
  } else if (evidence.empty()) {
    evidence.push_back(expected.name.starts_with("/")
                           ? fmt::format("there is no {}", shown(expected.name))
                           : fmt::format("there is no {} in PluginDir: {}", shown(expected.name),
                                         shown(listed(host.plugin_dirs))));
  }
  std::vector<Fix> fixes{
      {fmt::format("build sgate against the source of {}, and install it:",
                   releases.next() ? "Slurm " + release(*releases.next()) : "the installed Slurm"),
       {"./configure --with-slurm-source=DIR && make clean install"}}};
  fixes.insert(fixes.end(), expected.other_fixes.begin(), expected.other_fixes.end());
  diagnosis.findings.push_back(
      {expected.id_prefix + (found_plugin ? "-version" : "-missing"), Severity::Error,
       fmt::format(
           "{}, so {}",
           found_plugin ? "the plugin is for another release of Slurm" : "the plugin is not there",
           expected.consequence),
       evidence, fixes});
}

Fix start_without_sgate(const Host& host, const std::string& written) {
  std::string others = with_sgate_last(written);
  others.erase(contains(others, ",") ? others.rfind(',') : 0);
  if (others.empty())
    return {"or, to start without sgate, take JobSubmitPlugins out of slurm.conf"};
  Fix fix = host.slurm_conf.set({"JobSubmitPlugins", others}, "start slurmctld");
  fix.advice = "or, to start without sgate, " + fix.advice;
  return fix;
}

}  // namespace

void check_gate_plugin(const Host& host, const slurm_conf_t* running, Diagnosis& diagnosis) {
  if (running == nullptr && !host.slurm_conf.readable()) return;
  std::string written = host.slurm_conf.value("JobSubmitPlugins");
  const std::string in_force(running != nullptr ? as_text(running->job_submit_plugins) : written);
  if (!host.slurm_conf.readable()) written = in_force;

  const Releases releases = releases_of(host, running);
  if (host.plugin_dirs.empty() ||
      (!host.is_controller && find_plugins(host.plugin_dirs, kGateFile).empty())) {
    diagnosis.notes.push_back(
        fmt::format("Not checked: {}. Run sgate doctor on the controller's host too.", kGateFile));
    return check_list(in_force, written, host, running, GateFile::NotChecked, diagnosis);
  }
  Expectation expected{"plugin",
                       kGateFile,
                       kWholeVersion,
                       "slurmctld cannot start with sgate in JobSubmitPlugins",
                       {}};
  if (lists_sgate(written)) expected.other_fixes.push_back(start_without_sgate(host, written));
  const std::size_t known = diagnosis.findings.size();
  const std::size_t notes = diagnosis.notes.size();
  check_files(expected, host, releases, diagnosis);
  const GateFile file = diagnosis.findings.size() > known ? GateFile::Faulty
                        : diagnosis.notes.size() > notes  ? GateFile::NotChecked
                                                          : GateFile::Sound;
  check_list(in_force, written, host, running, file, diagnosis);

  // A restart is advised only if the plugin passed its check, as slurmctld would otherwise not
  // start.
  if (file != GateFile::Faulty && host.is_controller && releases.running &&
      releases.next() != releases.running) {
    diagnosis.findings.push_back(
        {"restart-pending",
         Severity::Warning,
         "the running slurmctld cannot load the plugins that are on disk now",
         releases.evidence(),
         {{"restart slurmctld, after slurmdbd if that was upgraded too:",
           {"systemctl restart slurmctld"}}}});
  }
}

void check_spank_plugin(const Host& host, const slurm_conf_t* running, const os::PolicyText& line,
                        Diagnosis& diagnosis) {
  if (line.source.empty()) return;
  if (line.required) {
    os::PolicyText optional = line;
    optional.required = false;
    diagnosis.findings.push_back(
        {"spank-required",
         Severity::Warning,
         "after a Slurm upgrade, sbatch, salloc and srun will fail until sgate is rebuilt",
         {fmt::format("{} loads spank_sgate.so as required", line.source)},
         {{fmt::format("replace {} with this:", line.source), {plugstack_line(optional)}}}});
  }
  if (host.plugin_dirs.empty() && !line.plugin_path.starts_with("/"))
    return diagnosis.notes.push_back("Not checked: spank_sgate.so, as PluginDir is unknown.");

  Expectation expected{"spank",
                       line.plugin_path,
                       kMajorAndMinor,
                       line.required ? "sbatch, salloc and srun fail"
                                     : "--once, steprate and the rules for nodes do nothing",
                       {}};
  const Releases releases = releases_of(host, running);
  for (const PluginFile& file : find_plugins(host.plugin_dirs, "spank_sgate.so")) {
    if (!releases.next() || ((file.version ^ *releases.next()) & kMajorAndMinor) != 0) continue;
    os::PolicyText moved = line;
    moved.plugin_path = file.path;
    expected.other_fixes = {
        {fmt::format("or use the copy in PluginDir: replace {} with this:", line.source),
         {plugstack_line(moved)}}};
    break;
  }
  check_files(expected, host, releases, diagnosis);
}

}  // namespace sgate::cli::doctor
