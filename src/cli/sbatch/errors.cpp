#include "cli/sbatch/errors.hpp"

#include "core/model/limit_table.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "slurm/api.hpp"

namespace sgate::cli {
namespace {

constexpr int kFirstSocketError = 5000;  // its name differs between Slurm versions
constexpr int kCodesInFamily = 20;

// Whether Slurm's own reason, such as AssocMaxSubmitJobLimit, names a limit on submitted jobs.
// Without the gate, or under mode=log, nothing else tells that waiting will help.
bool names_a_submit_limit(std::string_view errors) {
  const auto named = [&](const Check& check) {
    return check.order > 0 && contains(errors, check.reasons.cpu);
  };
  return std::ranges::any_of(limit_table(), [&](const LimitRow& row) {
    return row.measure == Measure::QueuedJobs && (named(row.association) || named(row.qos));
  });
}

}  // namespace

bool is_lost_connection(const std::string& cause) {
  const SubmitResult result = submit_result_of("Batch job submission failed: " + cause);
  return result == SubmitResult::Unreachable || result == SubmitResult::Unknown;
}

bool sleeps_for_room(std::string_view errors) {
  return contains(errors, "sleeping and retrying") && !contains(errors, kInFlightLead);
}

bool is_a_test(std::string_view errors) {
  return contains(errors, "allocation failure: ") || contains(errors, " to start at ");
}

std::optional<Count> number_after(std::string_view text, std::string_view lead) {
  const std::size_t at = text.find(lead);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + lead.size());
  return parse_count(text.substr(0, text.find_first_not_of("0123456789")));
}

std::string without_retry_lines(std::string_view errors) {
  std::string kept;
  while (!errors.empty()) {
    const std::string_view line =
        errors.substr(0, std::min(errors.find('\n'), errors.size() - 1) + 1);
    if (!contains(line, "sleeping and retrying") && !contains(line, kInFlightLead)) kept += line;
    errors.remove_prefix(line.size());
  }
  return kept;
}

std::string last_error_line(std::string_view errors) {
  const auto lines = split(errors, "\n");
  if (lines.empty()) return "";
  std::string_view line = lines.back();
  for (const std::string_view prefix :
       {"sbatch: ", "error: ", "Batch job submission failed: ", "allocation failure: "}) {
    if (line.starts_with(prefix)) line.remove_prefix(prefix.size());
  }
  return std::string(line);
}

std::vector<std::string> earlier_error_lines(std::string_view errors) {
  constexpr std::string_view kError = "sbatch: error: ";
  constexpr std::string_view kOwn = "sgate: ";
  const auto all = split(errors, "\n");
  std::vector<std::string> lines;
  for (std::size_t i = 0; i + 1 < all.size(); ++i) {
    if (!all[i].starts_with(kError)) continue;
    const std::string_view line = all[i].substr(kError.size());
    lines.push_back(printable(line.substr(line.starts_with(kOwn) ? kOwn.size() : 0), 256));
  }
  return lines;
}

SubmitResult submit_result_of(std::string_view errors) {
  if (!contains(errors, "Batch job submission failed: ") &&
      !contains(errors, "allocation failure: "))
    return SubmitResult::BadUsage;
  const std::string cause = last_error_line(errors);
  const auto is_one_of = [&](std::initializer_list<int> codes) {
    return std::ranges::any_of(codes, [&](int code) { return cause == slurm_strerror(code); });
  };
  if (is_one_of({SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR, SLURM_COMMUNICATIONS_CONNECTION_ERROR,
                 ESLURM_IN_STANDBY_MODE, ECONNREFUSED}))
    return SubmitResult::Unreachable;
  // A system or communication error may have come after slurmctld created the job, so the result is
  // unknown. The five codes that are excluded here are refusals.
  const auto is_among = [&](int first, int count) {
    for (int code = first; code < first + count; ++code) {
      if (is_one_of({code})) return true;
    }
    return false;
  };
  if (!is_one_of({EAGAIN, EINVAL, EACCES, EPERM, SLURM_PROTOCOL_VERSION_ERROR}) &&
      (is_among(EPERM, EHWPOISON) || is_among(SLURM_UNEXPECTED_MSG_ERROR, kCodesInFamily) ||
       is_among(SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR, kCodesInFamily) ||
       is_among(kFirstSocketError, kCodesInFamily))) {
    return SubmitResult::Unknown;
  }
  // Only the text after a line's first "sgate: " is matched, so that a name which the user chose,
  // quoted later in the line, cannot be taken for a verdict.
  const auto leads = [&](std::string_view lead) {
    const auto lines = split(errors, "\n");
    return std::ranges::any_of(lines, [&](std::string_view line) {
      const std::size_t start = line.find("sgate: ");
      return start != std::string_view::npos && line.substr(start + 7).starts_with(lead);
    });
  };
  if (leads(kNeverLead)) return SubmitResult::Refused;
  if (is_one_of({ESLURM_PARTITION_NOT_AVAIL})) return SubmitResult::Closed;
  const bool capped =
      is_one_of({ESLURM_ACCOUNTING_POLICY}) && (leads(kRetryLead) || names_a_submit_limit(errors));
  return capped || is_one_of({EAGAIN, slurm::kMaxJobCountError}) ? SubmitResult::NoRoom
                                                                 : SubmitResult::Refused;
}

}  // namespace sgate::cli
