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

enum class Format { Text, Json };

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

struct CheckOptions {
  Words arguments;
  std::string user;
};

struct SubmitOptions {
  Words arguments;
  std::optional<std::chrono::seconds> max_wait;
  bool has_max_wait = false;  // the user gave one, which may be unlimited
};

struct DoctorOptions {
  std::string plugstack, rules;  // files to check in place of the live files
};

struct AuditOptions {
  std::string since = "30d", rules, user;
  Words accounts, partitions;
};

// 90, 90s, 15m, 2h or 1d. The result is empty for any other text.
std::optional<std::chrono::seconds> parse_duration(std::string_view text);

int audit(const AuditOptions& options, Format format);
int show_stats(bool for_prometheus, Format format);
int diagnose(const DoctorOptions& options, Format format);
int show_limits(const LimitsOptions& options, Format format);
int explain_waits(const WhyOptions& options, Format format);
int check_job(const CheckOptions& options, Format format);
int submit_job(const SubmitOptions& options, Format format);
int submit_in_slices(const SubmitOptions& options, Format format);

}  // namespace sgate::cli
