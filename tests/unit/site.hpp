// A cluster with a policy, a queue and a gate.
#pragma once

#include <stdexcept>

#include "core/gate/evaluate.hpp"
#include "core/gate/gate.hpp"
#include "core/policy/parser.hpp"
#include "fake_queue.hpp"
#include "plain_view.hpp"

namespace sgate {

// The rules are those of a file named r.conf. The name service knows user ada, and group students
// with gid 50, whose one listed member has uid 8.
inline Policy policy_of(std::string_view rules, const std::string& arguments = "") {
  Problems problems;
  ParsedPolicy parsed = parse_arguments({"rules=r.conf", arguments}, "plugstack.conf:1", problems);
  parse_rules(parsed, rules, problems);
  if (!problems.empty()) throw std::invalid_argument(problems[0]);
  const Directory directory{
      [](const std::string& name) { return name == "ada" ? std::optional(kAda) : std::nullopt; },
      [](const std::string& name) {
        return name == "students" ? std::optional(Directory::Group{50, {8}}) : std::nullopt;
      }};
  return {std::move(parsed), directory};
}

inline std::string command_line_of(const Options& options) {
  std::string text;
  for (const std::string& option : options) text += (text.empty() ? "" : " ") + option;
  return text;
}

inline std::string unwrapped(std::string message) {
  constexpr std::string_view kBreak = "\nsgate:   ";
  for (std::size_t at = 0; (at = message.find(kBreak)) != std::string::npos;)
    message.replace(at, message.find_first_not_of(' ', at + kBreak.size()) - at, " ");
  return message;
}

struct Site : PlainView {
  using PlainView::PlainView;

  Policy policy;
  FakeQueue queue;
  Gate gate;
  RpcId last_rpc = 0;

  void rules(std::string_view text) { policy = policy_of(text); }

  Evaluation check(std::string_view options, Advice advice = Advice::None) {
    const std::vector<QueuedUsage> usage = queue.usage(kAda);
    const std::vector<QueuedUsage> of_team = queue.usage_in("team");
    const RuleUser user{
        .uid = kAda,
        .queued = [&]() -> const std::vector<QueuedUsage>& { return usage; },
        .queued_in_account = [&](std::string_view) -> const std::vector<QueuedUsage>& {
          return of_team;
        }};
    return evaluate(sbatch(options), {*this, policy, user, {Question::CanStartNow}}, advice);
  }
  std::string ruling(std::string_view options) { return brief(check(options).judgement); }
  // The options that the rules add, or the verdict if they refuse the job.
  std::string added(std::string_view options) {
    const Evaluation evaluation = check(options);
    if (is_refusal(evaluation.judgement.verdict)) return brief(evaluation.judgement);
    return command_line_of(evaluation.added_options(sbatch(options)));
  }
  // The `try:` lines, with " | " between them. One that fails when it is typed after the job's own
  // options is marked.
  std::string fixes(const std::string& options) {
    std::string text;
    for (const auto& [fix, effect, is_sure] : check(options, Advice::Always).fixes) {
      if (!is_sure) continue;
      text += (text.empty() ? "" : " | ") + command_line_of(fix);
      if (is_refusal(check(options + ' ' + command_line_of(fix)).judgement.verdict))
        text += " (refused)";
    }
    return text;
  }

  // Each submission is an RPC of its own, which stays open until end_rpc().
  Answer submit(Submission submission) {
    if (submission.rpc == 0) submission.rpc = ++last_rpc;
    submission.will_run = submission.request.mentions("--test-only");
    return gate.admit(submission, {*this, queue, policy});
  }
  Answer submit(std::string_view options) { return submit(Submission{sbatch(options)}); }
  Answer submit_once(const std::string& once_hash, std::string_view options = "-n1") {
    return submit(Submission{.request = sbatch(options), .once_hashes = {once_hash}});
  }
  // The answer to the last component of a heterogeneous job, or to the first that is refused.
  Answer submit_components(const std::vector<std::string_view>& components,
                           std::string_view command_line = {}) {
    Answer answer;
    ++last_rpc;
    for (const std::string_view options : components) {
      const HetJobState earlier = answer.het_job;
      Submission submission{.request = sbatch(options), .rpc = last_rpc, .het_job = &earlier};
      if (!command_line.empty()) submission.request.command_line = command_line;
      answer = submit(std::move(submission));
      if (is_refusal(answer.verdict)) break;
    }
    return answer;
  }
  Answer update(std::string_view before, std::string_view after) {
    return gate.admit(Update{.before = sbatch(before), .after = sbatch(after), .job_id = 42},
                      {*this, queue, policy});
  }
  void end_rpc() { gate.in_flight.end(last_rpc); }
  void let_pass(Count seconds) { gate.in_flight.tick(seconds * 1000); }

  std::string message(std::string_view options) { return submit(options).message; }
  // The message without the breaks that fit it to a terminal.
  std::string sentences(std::string_view options) { return unwrapped(message(options)); }
  std::string probe(const std::string& options) {
    return message("--error=/sgate/probe " + options);
  }
};

}  // namespace sgate
