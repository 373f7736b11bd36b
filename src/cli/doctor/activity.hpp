// What each user has run lately, from the controller and from slurmdbd.
#pragma once

#include <ctime>
#include <map>

#include "cli/rpc/controller.hpp"

namespace sgate::cli::doctor {

constexpr std::time_t kWindowSeconds = 600;
constexpr std::time_t kShortJobSeconds = 30, kShortStepSeconds = 5;

struct Tally {
  Count count = 0;
  std::map<std::uint32_t, Count> by_job;  // an array counts under its array job id

  void add(std::uint32_t job, Count amount = 1) {
    count += amount;
    by_job[job] += amount;
  }
};

struct Activity {
  Tally short_jobs, failed_jobs;  // no job is counted in both
  Tally short_steps;              // that slurmdbd has recorded
  Count failed_steps = 0;         // of those
  Tally rapid_steps;              // of running jobs that start one every few seconds
};

using ActivityByUser = std::map<std::uint32_t, Activity>;

void count_jobs(const job_info_msg_t& jobs, ActivityByUser& users);
// Each of these makes one request, and returns false if it failed.
bool count_running_steps(const job_info_msg_t& jobs, ActivityByUser& users);
bool count_recorded_steps(const slurm_conf_t& conf, ActivityByUser& users);

}  // namespace sgate::cli::doctor
