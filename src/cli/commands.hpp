// The commands. Each returns its exit code, or throws Failure.
#pragma once

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace sgate::cli {

constexpr int kExitNever = 1;
constexpr int kExitUsage = 64;
constexpr int kExitUnavailable = 69;
constexpr int kExitRetry = 75;

struct Failure : std::runtime_error {
  Failure(int exit_code, const std::string& message)
      : std::runtime_error(message), code(exit_code) {}
  int code;
};

using Words = std::vector<std::string>;

struct LimitsOptions {
  std::string user;
  Words accounts, partitions, qos;
};

struct WhyOptions {
  std::string user;
  Words jobs;
  bool never = false, all_users = false;
};

struct SubmitOptions {
  Words arguments;
  std::optional<std::chrono::seconds> max_wait;
};

struct DoctorOptions {
  std::string plugstack, rules;  // candidates to check in place of the live files
};

int diagnose(const DoctorOptions& options, bool json);
int show_limits(const LimitsOptions& options, bool json);
int explain_waits(const WhyOptions& options, bool json);
int check_job(const Words& arguments, bool json);
int submit_job(const SubmitOptions& options, bool json);

}  // namespace sgate::cli
