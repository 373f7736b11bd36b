// sgate stats
#include <fmt/ranges.h>

#include <fmt/chrono.h>

#include "cli/output.hpp"
#include "cli/sbatch/probe.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

std::string label(std::string_view name, const std::string& value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : value)
    text += c == '\n' ? "\\n" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return text + '"';
}

void describe(std::string_view name, std::string_view type, std::string_view help) {
  fmt::print("# HELP sgate_{0} {2}\n# TYPE sgate_{0} {1}\n", name, type, help);
}

// For an array of objects, whose other fields than "count" are the labels.
void print_labelled(std::string_view name, const Json& list, std::string_view help) {
  describe(name, "counter", help);
  for (const Json& entry : list) {
    Words labels;
    for (const auto& [key, value] : entry.items()) {
      if (key != "count") labels.push_back(label(key, value));
    }
    fmt::print("sgate_{}{{{}}} {}\n", name, fmt::join(labels, ","), entry.at("count").get<Count>());
  }
}

void print_by_key(std::string_view name, const char* key, const Json& object,
                  std::string_view help) {
  Json list = Json::array();
  for (const auto& [value, count] : object.items())
    list.push_back({{key, value}, {"count", count}});
  print_labelled(name, list, help);
}

void print_prometheus(const Json& stats) {
  print_by_key("calls_total", "call", stats.at("calls"),
               "Calls of the gate. A test is a --test-only, and a probe is from sgate check.");
  print_labelled("verdicts_total", stats.at("verdicts"),
                 "Submissions and updates, by what the gate did and why.");
  print_labelled("rule_verdicts_total", stats.at("rules"),
                 "Submissions and updates that broke a line of the site's rules.");
  print_by_key("rewrites_total", "action", stats.at("rewrites"),
               "Requests that the site's rules changed, or would have.");
  print_by_key("out_of_steps_total", "work", stats.at("out_of_steps"),
               "Calls that gave up a part of their work at the bound on a hook.");
  describe("internal_faults_total", "counter", "Bugs in sgate, each of which left a job to Slurm.");
  fmt::print("sgate_internal_faults_total {}\n", stats.at("faults").get<Count>());

  const Json& times = stats.at("hook_seconds");
  describe("hook_duration_seconds", "histogram", "Time in the job_submit and job_modify hooks.");
  for (const Json& bucket : times.at("buckets")) {
    fmt::print(
        "sgate_hook_duration_seconds_bucket{{le=\"{}\"}} {}\n",
        bucket.at("up_to").is_null() ? "+Inf" : fmt::format("{}", bucket.at("up_to").get<double>()),
        bucket.at("count").get<Count>());
  }
  fmt::print("sgate_hook_duration_seconds_sum {}\nsgate_hook_duration_seconds_count {}\n",
             times.at("sum").get<double>(), times.at("count").get<Count>());

  const Json& policy = stats.at("policy");
  describe("policy_info", "gauge", "The policy in force.");
  fmt::print("sgate_policy_info{{{},{}}} 1\n", label("place", policy.at("place")),
             label("mode", policy.at("mode")));
  describe("policy_fallback", "gauge",
           "1 while the policy on disk is faulty and another stands in for it.");
  fmt::print("sgate_policy_fallback {}\n", policy.at("fallback") == true ? 1 : 0);
  describe("start_time_seconds", "gauge",
           "When slurmctld loaded the gate, and the counters began.");
  fmt::print("sgate_start_time_seconds {}\n", stats.at("since").get<Count>());
}

using Rows = std::vector<std::pair<std::string, Count>>;

void print_rows(const std::string& title, const Rows& rows) {
  if (rows.empty()) return;
  fmt::print("\n{}\n", paint(title, Colour::Bold));
  const Count most = std::ranges::max(rows, {}, &Rows::value_type::second).second;
  for (const auto& [name, count] : rows)
    fmt::print("  {:>9} {} {}\n", count, bar(count, most), name);
}

Rows most_first(const Json& list, const char* first, const char* second) {
  Rows rows;
  for (const Json& entry : list) {
    std::string action = entry.at("action");
    std::ranges::replace(action, '_', ' ');
    rows.emplace_back(action == "accepted"
                          ? action
                          : fmt::format("{}: {}, {}", action, entry.at(first).get<std::string>(),
                                        entry.at(second).get<std::string>()),
                      entry.at("count"));
  }
  std::ranges::stable_sort(rows, std::greater(), &Rows::value_type::second);
  return rows;
}

void print_stats(const Json& stats) {
  const auto count = [&](const char* group, const char* name) {
    return stats.at(group).at(name).get<Count>();
  };
  const Json& policy = stats.at("policy");
  const std::string place = policy.at("place");
  fmt::print("Since {:%FT%T}: {} submissions, {} updates, {} tests, {} probes\n",
             fmt::localtime(stats.at("since").get<std::time_t>()), count("calls", "submission"),
             count("calls", "update"), count("calls", "test"), count("calls", "probe"));
  fmt::print("Policy: {}, mode={}, {} rules\n", place.empty() ? "the defaults" : place,
             policy.at("mode").get<std::string>(), count("policy", "rules"));
  if (policy.at("fallback") == true)
    fmt::print("{}\n",
               paint("This is a fallback, as the policy on disk is faulty; see sgate doctor.",
                     Colour::Red));
  print_rows("Verdicts", most_first(stats.at("verdicts"), "verdict", "reason"));
  print_rows("Site rules", most_first(stats.at("rules"), "key", "place"));

  Rows times;
  Count below = 0;
  for (const Json& bucket : stats.at("hook_seconds").at("buckets")) {
    const Count calls =
        bucket.at("count").get<Count>() - std::exchange(below, bucket.at("count").get<Count>());
    if (calls > 0)
      times.emplace_back(
          bucket.at("up_to").is_null()
              ? "longer"
              : fmt::format("up to {:g} ms", bucket.at("up_to").get<double>() * 1000),
          calls);
  }
  print_rows("Time in the hook", times);
  fmt::print("\nRequests rewritten: {}, and {} more would have been\n",
             count("rewrites", "rewrote"), count("rewrites", "would_rewrite"));
  fmt::print("Out of steps: {} verdicts, {} rules, {} advice\n", count("out_of_steps", "verdict"),
             count("out_of_steps", "rules"),
             count("out_of_steps", "advice") + count("out_of_steps", "listing"));
  fmt::print("Internal faults: {}\n", stats.at("faults").get<Count>());
}

}  // namespace

int show_stats(bool for_prometheus, Format format) {
  const Output output = probe_for(kStatsQuery);
  const std::vector<Json> answers = answers_in(output);
  if (answers.empty()) fail_without_answer(output);
  if (!answers[0].contains("calls"))
    throw Failure(kExitUnavailable, "the controller runs an older sgate, which keeps no counters");
  if (format == Format::Json) {
    fmt::print("{}\n", dump(answers[0]));
  } else {
    for_prometheus ? print_prometheus(answers[0]) : print_stats(answers[0]);
  }
  return 0;
}

}  // namespace sgate::cli
