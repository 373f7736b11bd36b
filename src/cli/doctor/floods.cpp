// Users whose jobs or steps cost the controller much and compute little.
#include <fmt/format.h>

#include "cli/doctor/activity.hpp"
#include "cli/doctor/checks.hpp"
#include "core/util/strings.hpp"
#include "system/name_service.hpp"

namespace sgate::cli::doctor {
namespace {

using slurm::as_text;

constexpr Count kShortJobFlood = 100, kFailedJobFlood = 50, kStepFlood = 100;
// The rates that the fixes propose: low enough to stay under the thresholds above.
constexpr const char* kAdvisedJobRate = "4/60";
constexpr const char* kAdvisedStepRate = "9/60";

std::pair<std::uint32_t, Count> busiest(const Tally& tally) {
  return *std::ranges::max_element(
      tally.by_job, [](const auto& a, const auto& b) { return a.second < b.second; });
}

enum class JobEnd { Completed, Failed };

Issue job_flood(const std::string& user, const Tally& tally, JobEnd end, const Policy& policy) {
  const bool failing = end == JobEnd::Failed;
  Issue flood{failing ? "failing-job-flood" : "short-job-flood",
              Severity::Warning,
              fmt::format("user {} floods the controller with {} jobs", user,
                          failing ? "quickly failing" : "very short"),
              {fmt::format("{} jobs {} less than {} s after they started, in the last {} minutes",
                           tally.count, failing ? "failed" : "ended", kShortJobSeconds,
                           kWindowSeconds / 60)},
              {{failing ? fmt::format("ask {} to stop, and to see why job {} failed", user,
                                      tally.by_job.rbegin()->first)
                        : fmt::format("ask {} to put more work into each job", user)}}};
  // An array is one submission, so SubmitRate does not slow it.
  if (const auto [array, tasks] = busiest(tally); tasks * 2 > tally.count) {
    flood.evidence.push_back(fmt::format("{} of them belong to array {}", tasks, array));
    flood.fixes.push_back({"slow the array down, if it is still running:",
                           {fmt::format("scontrol update JobId={} ArrayTaskThrottle=1", array)}});
  } else {
    flood.fixes.push_back(
        add_rule(policy, fmt::format("User={} SubmitRate={}", user, kAdvisedJobRate)));
  }
  return flood;
}

Issue step_flood(const std::string& user, const Activity& activity, os::PolicyText line) {
  const bool recorded = activity.short_steps.count >= kStepFlood;
  const Tally& tally = recorded ? activity.short_steps : activity.rapid_steps;
  const auto [job, steps] = busiest(tally);
  Words& arguments = line.arguments;
  arguments.erase(std::remove_if(arguments.begin(), arguments.end(),
                                 [](auto& word) { return lower(word).starts_with("steprate="); }),
                  arguments.end());
  arguments.push_back(fmt::format("steprate={}", kAdvisedStepRate));
  return {
      "step-flood",
      Severity::Warning,
      fmt::format("user {} floods the controller with job steps", user),
      {recorded
           ? fmt::format("{} steps of under {} s ended in the last {} minutes, and {} of "
                         "them failed",
                         tally.count, kShortStepSeconds, kWindowSeconds / 60, activity.failed_steps)
           : fmt::format("running jobs went through {} steps within {} minutes", tally.count,
                         kWindowSeconds / 60),
       fmt::format("{} of the steps belong to job {}", steps, job)},
      {{fmt::format("ask {} to run small commands without srun, or many in one step", user)},
       {line.source.empty()
            ? "to pace srun in everyone's jobs, add this to plugstack.conf:"
            : fmt::format("to pace srun in everyone's jobs, replace {} with this:", line.source),
        {plugstack_line(line)}}}};
}

void count_steps(const slurm_conf_t& conf, const job_info_msg_t& jobs, ActivityByUser& users,
                 Words& notes) {
  // With enable_stepmgr, listing the steps would take an RPC to the first node of each job.
  if (contains(lower(as_text(conf.slurmctld_params)), "enable_stepmgr"))
    return notes.push_back("Not checked: steps, which the nodes manage (enable_stepmgr).");
  if (!count_running_steps(jobs, users))
    notes.emplace_back("Not checked: running steps, which the controller did not list.");
  if (!contains(as_text(conf.accounting_storage_type), "slurmdbd")) {
    notes.emplace_back("Without slurmdbd, a flood of steps shows only while one of them runs.");
  } else if (!count_recorded_steps(conf, users)) {
    notes.emplace_back("Not checked: steps that have ended, as slurmdbd did not list them.");
  }
}

}  // namespace

void check_floods(Controller& controller, const os::LoadedPolicy& policy, Diagnosis& diagnosis) {
  constexpr std::uint32_t kUsualJobAge = 300;
  const slurm_conf_t& conf = controller.conf();
  if (conf.min_job_age > 0 && conf.min_job_age < kUsualJobAge)
    diagnosis.notes.push_back(fmt::format(
        "Slurm forgets a job {} s after its end (MinJobAge), which can hide a flood of jobs.",
        conf.min_job_age));
  const auto jobs = Controller::jobs(std::nullopt);
  ActivityByUser users;
  count_jobs(*jobs, users);
  count_steps(conf, *jobs, users, diagnosis.notes);

  for (const auto& [uid, activity] : users) {
    const auto name = [id = uid] {
      return printable(os::name_of_user(id).value_or(std::to_string(id)));
    };
    if (activity.short_jobs.count >= kShortJobFlood)
      diagnosis.findings.push_back(
          job_flood(name(), activity.short_jobs, JobEnd::Completed, policy.policy));
    if (activity.failed_jobs.count >= kFailedJobFlood)
      diagnosis.findings.push_back(
          job_flood(name(), activity.failed_jobs, JobEnd::Failed, policy.policy));
    if (std::max(activity.short_steps.count, activity.rapid_steps.count) >= kStepFlood)
      diagnosis.findings.push_back(step_flood(name(), activity, policy.text));
  }
}

}  // namespace sgate::cli::doctor
