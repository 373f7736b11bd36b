#include "cli/check/ask_slurm.hpp"

#include <fmt/core.h>

#include "cli/check/changed_jobs.hpp"
#include "cli/sbatch/errors.hpp"
#include "cli/sbatch/flags.hpp"
#include "cli/why/pending_jobs.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

void overrule(Json& answer, Verdict verdict, const std::string& reason, const Words& message) {
  answer["verdict"] = name_of(verdict);
  answer["judged"] = true;
  answer["findings"] = Json::array({{{"reason", reason},
                                     {"limit", "Slurm"},
                                     {"owner", "the cluster"},
                                     {"resource", nullptr},
                                     {"value", nullptr},
                                     {"used", nullptr},
                                     {"requested", nullptr}}});
  answer["message"] = message;
  answer["delays"] = Json::array();
  answer["start"] = nullptr;
}

bool is_a_reservation(const Json& delay) { return delay.at("cause") == "reservation"; }

// With --test-only Slurm also reports what would only delay a real job, in the words of a refusal.
bool only_delays(const std::string& cause, const Json& answer) {
  const auto is_one_of = [&](std::initializer_list<int> codes) {
    return std::ranges::any_of(codes, [&](int code) { return cause == slurm_strerror(code); });
  };
  if (is_one_of({ESLURM_NODES_BUSY, ESLURM_NODE_NOT_AVAIL, ESLURM_RESERVATION_BUSY,
                 ESLURM_PARTITION_DOWN, ESLURM_JOB_HELD}))
    return true;
  const auto is_delayed = [&](const Json& part) {
    const Json delays = part.value("delays", Json());
    return delays.is_null() || !std::ranges::all_of(delays, is_a_reservation) ||
           (!delays.empty() && cause != slurm_strerror(ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE)) ||
           (cause == slurm_strerror(ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE) &&
            part.value("test_misjudges_nodes", false));
  };
  return is_one_of({ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE,
                    ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE, ESLURM_INVALID_TIME_LIMIT}) &&
         (answer.contains("components") ? std::ranges::any_of(answer["components"], is_delayed)
                                        : is_delayed(answer));
}

// With --test-only Slurm leaves out all nodes and cores that are reserved when the job could begin,
// even those of a magnetic reservation that would take it in. A real job gets in or waits for them.
bool fits_after_reservations(Sbatch& sbatch, Words options, const std::string& cause,
                             const Json& answer) {
  if (cause != slurm_strerror(ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE)) return false;
  options.emplace_back("--begin=now+520weeks");
  const auto has_delays = [](const Json& part) { return !part.value("delays", Json()).empty(); };
  if (!std::ranges::any_of(answer.value("components", Json::array({answer})), has_delays))
    return sbatch.run(options).exit_code == 0;
  // The user's own --begin would override the one above, so the delay may be all there is.
  const auto is_refused = [&] { return last_error_line(sbatch.run(options).err) == cause; };
  if (!is_refused() || !read_sbatch_flags(sbatch).begin.empty()) return true;
  // A reservation that repeats may be in the way then too, but hardly half a day later as well.
  options.emplace_back("--begin=now+87372hours");
  return !is_refused();
}

}  // namespace

void ask_slurm(Sbatch& sbatch, const Words& leading, Json& answer) {
  Words options = leading;
  options.emplace_back("--test-only");
  const Output output = sbatch.run(options);
  constexpr std::string_view kEstimate = " to start at ";
  if (const std::size_t at = output.err.find(kEstimate);
      output.exit_code == 0 && at != std::string::npos) {
    // Slurm's estimate leaves out full limits and most delays, and behind jobs without a time limit
    // it is years off.
    const std::string start = output.err.substr(at + kEstimate.size(), format_date(0).size());
    constexpr std::time_t kHalfAYear = std::time_t{183} * 86400;
    if (answer.at("verdict") == name_of(Verdict::Ok) &&
        answer.value("delays", Json()) == Json::array() &&
        start < format_date(std::time(nullptr) + kHalfAYear))
      answer["start"] = start;
  }
  const std::string cause = last_error_line(output.err);
  if (output.exit_code == 0) return;
  if (only_delays(cause, answer)) {
    if (answer.contains("delays") && answer["delays"].is_null())
      answer["message"].push_back(fmt::format(
          "sbatch may refuse it all the same: Slurm's test says \"{}\", and sgate ran out of steps "
          "before it could tell whether that is only a delay",
          cause));
    return;
  }
  if (fits_after_reservations(sbatch, options, cause, answer)) return;
  ChangedJobs changed(sbatch, options, cause);
  if (cause == slurm_strerror(ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE) &&
      answer.value("one_partition_will_do", false) && !answer.contains("components") &&
      changed.fits_one_partition())
    return;
  const SubmitResult result = submit_result_of(output.err);
  if (result == SubmitResult::Unreachable || result == SubmitResult::Unknown)
    throw Failure(kExitUnavailable, cause);
  const bool passes_later = result == SubmitResult::NoRoom || result == SubmitResult::Closed;
  Words message{(result == SubmitResult::Closed ? "its partition takes no jobs now: "
                                                : "Slurm refuses this job: ") +
                cause};
  const Words reasons = earlier_error_lines(output.err);
  message.insert(message.end(), reasons.begin(), reasons.end());
  const bool names_its_limit =
      !reasons.empty() && cause == slurm_strerror(ESLURM_ACCOUNTING_POLICY);
  if (!passes_later && !names_its_limit && !answer.contains("components")) {
    Words conflicting = changed.conflicting_options();
    for (std::string& option : conflicting) option = printable(option);
    if (!conflicting.empty())
      message.push_back(std::string("  it would take the job without ") +
                        (conflicting.size() > 1 ? "any one of " : "") + listed(conflicting));
  }
  overrule(answer, passes_later ? Verdict::Retry : Verdict::Never, cause, message);
}

void check_dependency(const User& user, Json& answer) {
  const std::string dependency = answer.value("dependency", "");
  const std::string name = answer.value("job_name", "");

  Controller controller;
  controller.load_accounting(user.name);
  const auto queue = Controller::jobs(user.uid);
  Snapshot snapshot(controller, controller.cluster(Controller::Nodes::Load, partitions_in(*queue)));
  Dependencies dependencies(*queue);
  const Dependent job{dependency, name, user.uid};
  const QueuedJobs parents = dependencies.parents_of(job);
  if (parents.empty()) return;
  group_waiting_jobs(
      *queue, [&](const QueuedJob& other) { return has(parents, &other); }, snapshot, dependencies);
  const Explanation explanation = dependencies.explain(job);
  if (dependencies.is_never_met(job))
    return overrule(answer, Verdict::Never, "DependencyNeverSatisfied", explanation.lines);
  if (explanation.lines.empty()) return;
  answer["start"] = nullptr;  // Slurm's estimate leaves dependencies out
  answer["delays"].push_back({{"cause", "dependency"},
                              {"message", explanation.lines},
                              {"until", explanation.until ? Json(*explanation.until) : Json()},
                              {"fix", nullptr},
                              {"fix_effect", nullptr}});
}

}  // namespace sgate::cli
