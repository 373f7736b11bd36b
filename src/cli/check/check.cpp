// sgate check: the real sbatch reads the options, and the gate in slurmctld gives the verdict.
#include <fmt/ranges.h>

#include <fmt/core.h>

#include "cli/check/ask_slurm.hpp"
#include "cli/output.hpp"
#include "cli/rpc/controller.hpp"
#include "cli/sbatch/errors.hpp"
#include "cli/sbatch/flags.hpp"
#include "cli/sbatch/probe.hpp"
#include "cli/sbatch/recovery.hpp"
#include "core/model/finding.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "slurm/api.hpp"
#include "system/name_service.hpp"

namespace sgate::cli {
namespace {

int rank(const Json& answer) {
  for (const Verdict verdict :
       {Verdict::Waits, Verdict::Retry, Verdict::Never, Verdict::Duplicate}) {
    if (answer.at("verdict") == name_of(verdict)) return static_cast<int>(verdict);
  }
  return 0;
}

std::vector<Json> test_with(Sbatch& sbatch, const std::string& probe) {
  const Output output = sbatch.run({"--test-only", probe});
  std::vector<Json> answers = answers_in(output);
  if (answers.empty()) fail_without_answer(output);
  return answers;
}

// `sbatch --test-only` sends the components of a heterogeneous job one by one, so only a real
// submission shows the gate their sum. That is safe because the gate, which has just answered a
// probe, makes Slurm refuse this one too. Should a job be created anyway, it is held and cancelled.
std::vector<Json> probe_whole_het_job(Sbatch& sbatch, const std::string& probe) {
  const Output output = sbatch.run({"--hold", "--parsable", probe}, {},
                                   [](Output& so_far) { return !announced_job(so_far.out); });
  if (const auto job = announced_job(output.out)) {
    use_cluster(read_sbatch_flags(sbatch).clusters);
    cancel_job(*job);
    throw Failure(
        kExitUnavailable,
        fmt::format(
            "the gate let a probe through, so job {} was made and cancelled; see sgate doctor",
            *job));
  }
  return answers_in(output);
}

Json combine(const std::vector<Json>& answers) {
  if (answers.size() == 1) return answers[0];
  Json whole = *std::ranges::max_element(
      answers, [](const Json& a, const Json& b) { return rank(a) < rank(b); });
  whole["components"] = answers;
  return whole;
}

std::string counted_text(const Json& counted) {
  std::vector<std::string> parts;
  for (const auto& [resource, range] : counted.items()) {
    if (resource == "billing" && range == counted.at("cpu")) continue;
    const Count least =
        range.at("least").is_null() ? kEndlessMinutes : range.at("least").get<Count>();
    std::string text = resource + '=' + format_amount(resource, least);
    if (range.at("most") != range.at("least"))
      text += range.at("most").is_null() ? "+" : '-' + format_amount(resource, range.at("most"));
    parts.push_back(std::move(text));
  }
  return listed(parts);
}

void print_details(const Json& answer) {
  for (const std::string line : answer.at("message")) {
    // A try: line is not wrapped, so that the user can copy it.
    fmt::print("{}\n", line.starts_with("try: ") ? "  " + line
                                                 : wrapped(line, line.starts_with("  ") ? 4 : 2));
  }
  for (const Json& delay : answer.value("delays", Json())) {
    std::size_t indent = 2;
    for (const std::string line : delay.at("message")) {
      fmt::print("{}\n", wrapped((indent == 2 ? "delay: " : "") + line, indent));
      indent = 4;
    }
    if (!delay.at("fix").is_null())
      fmt::print("  try: {}\n{}\n", fmt::join(delay.at("fix").get<Words>(), " "),
                 wrapped(delay.at("fix_effect").get<std::string>(), 4));
  }
  std::vector<std::string> route;
  for (const char* key : {"account", "partition", "qos"}) {
    if (!answer.at(key).is_null())
      route.push_back(fmt::format("{} {}", iequals(key, "qos") ? "QOS" : key,
                                  answer.at(key).get<std::string>()));
  }
  if (!route.empty()) fmt::print("{}\n", wrapped("judged in " + listed(route), 2));
  if (!answer.at("counted").empty())
    fmt::print("{}\n", wrapped("Slurm counts " + counted_text(answer.at("counted")), 2));
  std::vector<std::string> rules;
  for (const Json& rule : answer.at("rules"))
    rules.push_back(rule.at("key").get<std::string>() + '=' + rule.at("value").get<std::string>());
  if (!rules.empty()) fmt::print("{}\n", wrapped("site rules: " + listed(rules), 2));
  if (answer.at("judged") == false)
    fmt::print("  sgate leaves the limits of this request to Slurm\n");
}

void print(const Json& answer) {
  constexpr std::array<std::pair<std::string_view, Colour>, 5> kHeadlines{{
      {"no limit stands in the way", Colour::Green},
      {"it would be accepted, and wait behind a full limit", Colour::Yellow},
      {"it would be refused now, and accepted later", Colour::Yellow},
      {"it cannot start as asked", Colour::Red},
      {"it has been submitted already", Colour::Yellow},
  }};
  const auto& [headline, colour] = kHeadlines.at(static_cast<std::size_t>(rank(answer)));
  fmt::print("{}: {}\n", paint(answer.at("verdict").get<std::string>(), colour), headline);
  if (answer.value("let_in", false))
    fmt::print("{}\n", wrapped(fmt::format("sbatch would accept it all the same, under mode={}",
                                           answer.value("mode", "")),
                               2));
  if (answer.value("start", Json()).is_string())
    fmt::print("  Slurm expects it to start by {}\n", answer["start"].get<std::string>());
  if (!answer.contains("components")) return print_details(answer);
  for (std::size_t i = 0; i < answer["components"].size(); ++i) {
    fmt::print("component {}:\n", i);
    print_details(answer["components"][i]);
  }
}

}  // namespace

int check_job(const CheckOptions& options, Format format) {
  Sbatch sbatch(options.arguments);
  const bool is_for_another = !options.user.empty() && find_user(options.user).uid != getuid();
  const User user = is_for_another ? find_user(options.user)
                                   : User{getuid(), os::name_of_user(getuid()).value_or("")};
  const std::uint32_t gid = is_for_another ? os::groups_of_user(user.uid).at(0) : getgid();
  const std::string probe =
      is_for_another ? fmt::format("{}{}{}/{}", kProbeOption, kAsUserQuery, user.uid, gid)
                     : std::string(kProbeOption);
  std::vector<Json> answers =
      test_with(sbatch, is_for_another ? probe : probe + std::string(kSingleJobQuery));
  if (is_for_another && answers[0].value("uid", Json()) != user.uid)
    throw Failure(kExitUsage, "only an operator can check a job as another user");
  if (answers[0].at("may_have_components") == true) {
    if (auto all = probe_whole_het_job(sbatch, probe); !all.empty()) answers = std::move(all);
    if (!answers[0].contains("verdict")) answers = test_with(sbatch, probe);
  }
  for (Json& answer : answers) answer.erase("may_have_components");
  Json answer = combine(answers);
  const auto is_refused = [&] { return rank(answer) > static_cast<int>(Verdict::Waits); };
  answer["start"] = nullptr;
  answer["let_in"] = is_refused() && answer.at("verdict") != name_of(Verdict::Duplicate) &&
                     answer.value("mode", "enforce") != "enforce" &&
                     !answer.value("slurm_refuses", false);
  // Only root may ask Slurm in another user's name.
  if (!is_refused() && (!is_for_another || getuid() == 0))
    ask_slurm(sbatch,
              is_for_another
                  ? Words{fmt::format("--uid={}", user.uid), fmt::format("--gid={}", gid)}
                  : Words(),
              answer);
  if (!is_refused() && !answer.value("dependency", "").empty()) {
    use_cluster(read_sbatch_flags(sbatch).clusters);
    check_dependency(user, answer);
  }
  for (const char* key : {"uid", "dependency", "job_name", "slurm_refuses", "keys",
                          "test_misjudges_nodes", "one_partition_will_do"}) {
    answer.erase(key);
    for (std::size_t i = 0; answer.contains("components") && i < answers.size(); ++i)
      answer["components"][i].erase(key);
  }

  if (format == Format::Json) {
    fmt::print("{}\n", dump(answer));
  } else {
    print(answer);
  }
  if (answer.at("verdict") == name_of(Verdict::Retry)) return kExitRetry;
  return answer.at("verdict") == name_of(Verdict::Never) ? kExitNever : 0;
}

}  // namespace sgate::cli
