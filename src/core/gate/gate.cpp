#include "core/gate/gate.hpp"

#include <fmt/core.h>

#include "core/advice/suggest.hpp"
#include "core/output/protocol.hpp"
#include "core/verdict/fast_path.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

bool is_refused(const Judgement& judgement) { return judgement.verdict > Verdict::Waits; }

// Takes the ledger's lock when a decision first needs it, and keeps it until the claim is made.
class Books {
 public:
  Books(Ledger& ledger, Queue& queue, std::uint32_t uid, std::optional<Call> only_call)
      : ledger_(ledger), queue_(queue), uid_(uid), only_call_(only_call) {}

  Ledger& ledger() {
    if (lock_) return ledger_;
    lock_ = ledger_.lock();
    if (only_call_) ledger_.end_all_but(*only_call_);
    return ledger_;
  }

  Applicant applicant(const std::vector<std::uint32_t>& gids) {
    return {uid_,
            gids,
            [this]() -> const std::vector<Holding>& {
              if (!holdings_) holdings_ = ledger().holdings(uid_, queue_);
              return *holdings_;
            },
            {}};
  }

 private:
  Ledger& ledger_;
  Queue& queue_;
  std::uint32_t uid_;
  std::optional<Call> only_call_;
  std::unique_lock<std::mutex> lock_;
  std::optional<std::vector<Holding>> holdings_;
};

Shaped assess(const Request& request, Resolution resolution, const Scene& scene,
              const Applicant& applicant, const Occasion& occasion) {
  const RulesInForce rules = rules_for(scene.policy, applicant, resolution);
  return shape_and_judge(request, std::move(resolution), rules, scene.site, scene.policy, applicant,
                         occasion);
}

Holding holding_of(const Shaped& shaped) {
  const Resolution& resolution = shaped.judgement.resolution;
  Holding holding{std::string(resolution.account), "", "", shaped.footprint.times(resolution.jobs)};
  for (const Partition* partition : resolution.partitions)
    holding.partitions += partition->name + ',';
  for (const Qos* qos : resolution.qos)
    holding.qos += qos != nullptr ? std::string(qos->name) + ',' : "";
  return holding;
}

Answer answer_to(Report& report, Mode mode, std::string_view subject, const Scene& scene) {
  Answer answer{report.judgement.verdict};
  report.help = scene.policy.help;
  report.user = scene.site.user_name();
  if (mode == Mode::Enforce) answer.refusal = report.judgement.refusal->code;
  if (mode != Mode::Log) answer.message = message_of(report, scene.site, mode == Mode::Enforce);
  // A flood must not become a flood of log lines; SubmitRates sums these up.
  if (report.judgement.findings.at(0).cause != Cause::SubmitRate) {
    answer.log = log_line(
        report, fmt::format("{}{}", mode == Mode::Enforce ? "refused" : "would refuse", subject));
  }
  return answer;
}

class Admission {
 public:
  Admission(Gate& gate, const Submission& submission, const Scene& scene)
      : gate_(gate),
        submission_(submission),
        request_(submission.request),
        scene_(scene),
        probe_(submission.probe),
        earlier_(submission.components != nullptr ? *submission.components : Components()),
        books_(gate.ledger, scene.queue, request_.uid,
               submission.alone ? std::optional(submission.call) : std::nullopt),
        applicant_(books_.applicant(submission.gids)) {
    applicant_.earlier_components = earlier_.footprint;
    applicant_.is_component = submission.components != nullptr;
  }

  Answer run() {
    if (auto answer = check_stamps()) return std::move(*answer);
    Resolution resolution = resolve(request_, scene_.site);
    const RulesInForce rules = rules_for(scene_.policy, applicant_, resolution);
    const std::optional<Finding> too_fast = check_rate(rules);
    const bool is_ordinary = !too_fast && !probe_ && !applicant_.is_component;
    if (is_ordinary && !rules.shape_jobs() && plainly_fits(request_, resolution, scene_.site)) {
      Answer answer;
      mark(answer, rules);
      return answer;
    }
    Answer answer = is_ordinary && !rules.sum_jobs() && !resolution.fault
                        ? recall_or_decide(std::move(resolution), rules)
                        : decide(std::move(resolution), rules, too_fast);
    if (answer.refusal && earlier_.rate_charged)
      gate_.rates.give_back(request_.uid, *earlier_.rate_charged);
    return answer;
  }

 private:
  Answer decide(Resolution resolution, const RulesInForce& rules,
                const std::optional<Finding>& too_fast) {
    const bool stops_early = too_fast && rules.mode() == Mode::Enforce && !probe_;
    Shaped shaped =
        stops_early
            ? Shaped{request_, {}, rules}
            : shape_and_judge(request_, std::move(resolution), rules, scene_.site, scene_.policy,
                              applicant_, occasion(probe_ ? Depth::Usage : Depth::Admission));
    if (too_fast) add_rule_findings(shaped.judgement, {*too_fast});

    Answer answer = probe_ || is_refused(shaped.judgement) ? explain(shaped, !too_fast) : Answer();
    if (!answer.refusal) let_in(answer, shaped);
    if (applicant_.is_component) pass_on(answer, shaped);
    return answer;
  }

  // Without rates and sums, `retry` can only come from one of Slurm's submit caps.
  Answer recall_or_decide(Resolution resolution, const RulesInForce& rules) {
    const Instant now = std::chrono::steady_clock::now();
    std::string key =
        circumstances(request_, resolution, rules, scene_.policy.edition, scene_.site);
    if (auto words = gate_.repeats.recall(key, now)) {
      return {Verdict::Retry, ErrorCode::AccountingPolicy, std::move(words->message),
              std::move(words->log)};
    }
    Answer answer = decide(std::move(resolution), rules, std::nullopt);
    if (answer.verdict == Verdict::Retry && answer.refusal == ErrorCode::AccountingPolicy)
      gate_.repeats.keep(std::move(key), {answer.message, answer.log}, now);
    return answer;
  }

  [[nodiscard]] Occasion occasion(Depth depth) const {
    return {depth, false, applicant_.is_component ? &earlier_.charges : nullptr};
  }

  // The user asked for this, so it holds in every mode.
  std::optional<Answer> check_stamps() {
    for (const std::string& stamp : submission_.stamps) {
      if (has(earlier_.stamps, stamp)) continue;
      const Ledger::Earlier twin = books_.ledger().find(request_.uid, stamp, scene_.queue);
      if (twin.job && probe_)
        return Answer{Verdict::Duplicate, ErrorCode::DuplicateJob, duplicate_answer(*twin.job)};
      if (twin.job) {
        return Answer{
            Verdict::Duplicate, ErrorCode::DuplicateJob,
            fmt::format("sgate: {}{}", kDuplicateLead, *twin.job),
            fmt::format("refused uid={} verdict=duplicate job={}", request_.uid, *twin.job)};
      }
      if (twin.in_flight && !probe_)
        return Answer{Verdict::Retry, ErrorCode::TryAgain, fmt::format("sgate: {}", kInFlightLead)};
      new_stamps_.push_back(stamp);
    }
    return std::nullopt;
  }

  std::optional<Finding> check_rate(const RulesInForce& rules) {
    const Setting rate = rules.setting(Key::SubmitRate);
    if (!rate.cap.limited() || earlier_.count > 0) return std::nullopt;
    const Count wait =
        gate_.rates.take(request_.uid, rate, std::chrono::steady_clock::now(), !probe_);
    if (wait == 0 && !probe_) earlier_.rate_charged = rate;
    if (wait == 0) return std::nullopt;
    Finding finding{Verdict::Retry,  Cause::SubmitRate, kJobs, rate.cap.value(), 1,
                    rate.cap.value()};
    finding.subject = rules.rule(Key::SubmitRate)->place;
    finding.seconds = rate.seconds;
    finding.wait = wait;
    return finding;
  }

  Answer explain(const Shaped& shaped, bool with_advice) {
    const Mode mode = shaped.rules.mode();
    Report report{request_, shaped.judgement, {}, applicant_.is_component};
    report.rewrite = differences(request_, shaped.request);
    if (is_refused(shaped.judgement) && with_advice && (probe_ || mode != Mode::Log)) {
      report.fixes = advise(request_, shaped.judgement, scene_.site, [&](const Request& changed) {
        return assess(changed, resolve(changed, scene_.site), scene_, applicant_,
                      occasion(Depth::Certainty))
            .judgement;
      });
    }
    if (!probe_) return answer_to(report, mode, "", scene_);
    report.help = scene_.policy.help;
    return {shaped.judgement.verdict, ErrorCode::AccountingPolicy,
            probe_answer(report, shaped.rules, scene_.site)};
  }

  void mark(Answer& answer, const RulesInForce& rules) {
    answer.rules = rules;
    if (new_stamps_.empty()) return;
    answer.stamps = new_stamps_;
    // Only its command line tells of a will-run. A forged one spoils no one else's key.
    const std::string_view line = request_.command_line;
    if (!starts_with(line.substr(std::min(line.find(' '), line.size())), " --test-only ")) {
      for (const std::string& stamp : new_stamps_)
        books_.ledger().claim(submission_.call, request_.uid, stamp, scene_.queue);
    }
  }

  void let_in(Answer& answer, const Shaped& shaped) {
    mark(answer, shaped.rules);
    if (shaped.is_summed)
      answer.claim =
          books_.ledger().claim(submission_.call, request_.uid, holding_of(shaped), scene_.queue);
    if (shaped.rules.mode() == Mode::Enforce && !differences(request_, shaped.request).empty())
      answer.rewritten = shaped.request;
  }

  void pass_on(Answer& answer, const Shaped& shaped) {
    Components& next = answer.components = earlier_;
    ++next.count;
    next.charges.insert(next.charges.end(), shaped.judgement.charges.begin(),
                        shaped.judgement.charges.end());
    next.footprint += shaped.footprint;
    next.stamps.insert(next.stamps.end(), new_stamps_.begin(), new_stamps_.end());
  }

  Gate& gate_;
  const Submission& submission_;
  const Request& request_;
  const Scene& scene_;
  bool probe_;
  Components earlier_;
  Books books_;
  Applicant applicant_;
  std::vector<std::string> new_stamps_;
};

}  // namespace

bool is_probe(const Request& request) {
  constexpr std::size_t kLeadingOptions = 512;  // a site's sbatch wrapper may put its own first
  return contains(request.command_line.substr(0, kLeadingOptions), kProbeOption);
}

Answer Gate::admit(const Submission& submission, const Scene& scene) {
  return Admission(*this, submission, scene).run();
}

Answer Gate::admit(const Update& update, const Scene& scene) {
  Books books(ledger, scene.queue, update.after.uid, std::nullopt);
  Applicant applicant = books.applicant(update.gids);
  applicant.may_rewrite_layout = false;
  applicant.earlier_components = update.other_components;
  const auto as_queued = [&](const Request& request) {
    Resolution resolution = resolve(request, scene.site);
    resolution.jobs = update.jobs;
    // Slurm refuses a faulty name itself, and an operator may have set one that the user could not.
    resolution.unsure |= update.exempt || resolution.fault.has_value();
    resolution.fault.reset();
    if (resolution.qos.empty()) resolution.qos.push_back(nullptr);
    return assess(request, std::move(resolution), scene, applicant, {Depth::Admission, true});
  };
  Shaped shaped = as_queued(update.after);
  const Mode mode = shaped.rules.mode();
  if (!is_refused(shaped.judgement)) {
    Answer answer;
    if (mode == Mode::Enforce && !differences(update.after, shaped.request).empty())
      answer.rewritten = std::move(shaped.request);
    return answer;
  }

  const Findings known = as_queued(update.before).judgement.findings;
  const auto is_old = [&](const Finding& finding) {
    return std::any_of(known.begin(), known.end(), [&](const Finding& old) {
      return old.verdict == finding.verdict && old.same_limit(finding) &&
             old.excess() >= finding.excess();
    });
  };
  Findings& findings = shaped.judgement.findings;
  findings.erase(std::remove_if(findings.begin(), findings.end(), is_old), findings.end());
  if (findings.empty()) return {};
  Report report{update.after, std::move(shaped.judgement)};
  return answer_to(report, mode, fmt::format(" update job={}", update.job_id), scene);
}

std::string Gate::list_rules(std::uint32_t uid, const std::vector<std::uint32_t>& gids,
                             const Scene& scene) {
  Books books(ledger, scene.queue, uid, std::nullopt);
  return rules_answer(scene.policy, books.applicant(gids), scene.site);
}

}  // namespace sgate
