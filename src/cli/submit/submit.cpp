// sgate submit
#include <random>
#include <utility>

#include "cli/output.hpp"
#include "cli/rpc/controller.hpp"
#include "cli/sbatch/errors.hpp"
#include "cli/sbatch/flags.hpp"
#include "cli/sbatch/probe.hpp"
#include "cli/sbatch/recovery.hpp"
#include "cli/submit/submit.hpp"
#include "core/gate/once_key.hpp"
#include "core/model/array.hpp"
#include "core/model/finding.hpp"
#include "core/output/protocol.hpp"
#include "core/util/json.hpp"
#include "core/util/strings.hpp"
#include "slurm/behaviour.hpp"

namespace sgate::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kFirstPause = 500ms;
constexpr auto kLongestPause = 30000ms;
constexpr auto kUnreachableTimeout = 30s;   // when nothing has been sent
constexpr auto kUnconfirmedTimeout = 300s;  // when a job may exist
constexpr auto kTimeoutAfterSignal = 2s;
constexpr auto kSbatchsFirstSleep = 1000ms;

class Submitter {
 public:
  Submitter(Sbatch sbatch, const SubmitOptions& options, Format format)
      : sbatch_(std::move(sbatch)),
        max_wait_(options.max_wait),
        is_patient_(options.has_max_wait),
        format_(format) {}

  int run() {
    catch_signals();
    for (;;) {
      const Output output = attempt();
      if (announced_ || (output.exit_code == 0 && caught_signal() == 0)) return finish(output);
      if (caught_signal() != 0) cancel_and_die(output);
      if (const auto job = number_after(output.err, fmt::format("sgate: {}", kDuplicateLead)))
        return report_existing_job(static_cast<std::uint32_t>(*job), output);

      const SubmitResult result = result_of(output);
      if (result == SubmitResult::BadUsage) return pass_on_failure(output);
      const bool needs_room = result == SubmitResult::NoRoom || result == SubmitResult::Closed;
      if (result == SubmitResult::Refused || (result == SubmitResult::Closed && !is_patient_) ||
          (output.killed && is_above_max_job_count()) ||
          (result == SubmitResult::NoRoom && is_above_submit_limit(output)))
        return give_up(output, Verdict::Never, kExitNever);
      const int exit_code = needs_room ? kExitRetry : kExitUnavailable;
      if (is_a_test(output.err)) return give_up(output, Verdict::Retry, exit_code);

      if (result == SubmitResult::Unknown && !unconfirmed_since_) unconfirmed_since_ = sent_at_;
      if (needs_room) outage_since_.reset();
      if (!needs_room && !outage_since_) outage_since_ = sent_at_;
      if (!wait_before_next(output, needs_room ? SubmitResult::NoRoom : result))
        return give_up(output, Verdict::Retry, exit_code);
    }
  }

 private:
  const SbatchFlags& flags() {
    if (!flags_) flags_ = read_sbatch_flags(sbatch_);
    return *flags_;
  }

  // Must come before any RPC of the command's own, since job ids mean other jobs in other clusters.
  void follow_the_job() { use_cluster(flags().clusters); }

  [[nodiscard]] std::string attempt_variable() const {
    return fmt::format("{}={}", kAttemptVariable, attempt_id_);
  }

  [[nodiscard]] SubmitResult result_of(const Output& output) const {
    if (!output.killed) return submit_result_of(output.err);
    return stopped_in_time_ ? SubmitResult::NoRoom : SubmitResult::Unknown;
  }

  // Without the gate, or under mode=log, Slurm says only that its queue is full.
  bool is_above_max_job_count() {
    if (flags().array.empty()) return false;
    try {
      follow_the_job();
      if (!max_job_count_) max_job_count_ = Controller().conf().max_job_cnt;
    } catch (const Failure&) {
      return false;
    }
    const Count tasks = read_array(flags().array, kLargestCount).value_or(ArraySize()).tasks;
    if (tasks <= subtract(*max_job_count_, slurm::kBehaviour.reaches_max_job_count ? 0 : 1))
      return false;
    closing_words_ = fmt::format(
        "sgate: {}its {} tasks are too many for MaxJobCount={}; use sgate submit --split\n",
        kNeverLead, tasks, *max_job_count_);
    return true;
  }

  // Under mode=log Slurm only names the limit, so the gate is asked once whether the job could ever
  // be within it.
  bool is_above_submit_limit(const Output& output) {
    if (output.killed || contains(output.err, "sgate: ") || std::exchange(has_asked_gate_, true))
      return false;
    for (const Json& answer : answers_in(sbatch_.run({"--test-only", std::string(kProbeOption)}))) {
      if (answer.at("verdict") != name_of(Verdict::Never) ||
          !contains(output.err, answer.at("findings").at(0).at("reason").get<std::string>()))
        continue;
      for (const std::string line : answer.at("message")) closing_words_ += "sgate: " + line + '\n';
      return true;
    }
    return false;
  }

  Output attempt() {
    // The gate recognises a repeat by its attempt id. While an earlier request may still create a
    // job, the id must therefore stay the same.
    if (!unconfirmed_since_)
      attempt_id_ =
          fmt::format("{:08x}{:08x}{:08x}{:08x}", random_(), random_(), random_(), random_());
    sent_at_ = Clock::now();
    std::optional<Clock::time_point> signalled_at;
    auto silent_at = sent_at_;
    stopped_in_time_ = false;
    return sbatch_.run({}, attempt_variable(), [&](Output& output) {
      if (caught_signal() != 0 && !signalled_at) signalled_at = Clock::now();
      if (signalled_at) return !announced_ && Clock::now() - *signalled_at < kTimeoutAfterSignal;
      if (announced_ || announced_job(output.out)) {
        relay(output);  // now, because with --wait sbatch may run for days
        return true;
      }
      // sbatch's own retries know no --max-wait, so it is stopped in its first sleep.
      if (!sleeps_for_room(output.err)) silent_at = Clock::now();
      if (!output.killed) stopped_in_time_ = Clock::now() - silent_at < kSbatchsFirstSleep * 3 / 4;
      return !output.killed && !(sleeps_for_room(output.err) && stopped_in_time_);
    });
  }

  void relay(Output& output) {
    if (!announced_) {
      clear_status();
      job_ = announced_job(output.out);
      output.err = without_retry_lines(output.err);
      if (unconfirmed_since_ && job_) cancel_duplicates();
    }
    announced_ = true;
    write_to(stderr, std::exchange(output.err, ""));
    if (format_ == Format::Text) write_to(stdout, output.out);
    output.out.clear();
  }

  int finish(Output output) {
    relay(output);
    if (caught_signal() != 0) die_of_caught_signal();
    if (!job_ && format_ == Format::Json) job_ = job_of_attempt();
    report(Verdict::Ok, "");
    return output.exit_code;
  }

  // For a job that sbatch did not name, as with --quiet.
  std::optional<std::uint32_t> job_of_attempt() {
    try {
      follow_the_job();
      const auto jobs = jobs_of_attempt(attempt_id_);
      return jobs.empty() ? std::nullopt : std::optional(jobs[0]);
    } catch (const Failure&) {
      return std::nullopt;
    }
  }

  // The gate blocks a repeat for at most a minute while the first request is in flight. If
  // slurmctld stalled the first for longer, both can become jobs, so the extra one is cancelled
  // here.
  void cancel_duplicates() {
    try {
      follow_the_job();
      for (const std::uint32_t duplicate : jobs_of_attempt(attempt_id_)) {
        if (duplicate != *job_) cancel_job(duplicate);
      }
    } catch (const Failure&) {
      return;  // the job exists, so a failed clean-up must not keep its id from the caller
    }
  }

  int report_existing_job(std::uint32_t job, const Output& output) {
    clear_status();
    job_ = job;
    // If the earlier job is our own, whose reply was lost, this is an ordinary success and nothing
    // is said. Nor is anything said to a pipe, because some clients search stderr for the job id.
    if (!unconfirmed_since_ && is_terminal(stderr))
      write_to(stderr, fmt::format("sgate: {}{}\n", kDuplicateLead, job));
    if (format_ == Format::Text) write_to(stdout, output.out + announcement(flags(), job));
    if (flags().waits) follow_the_job();
    const int exit_code = flags().waits ? wait_for_job(job) : 0;
    report(unconfirmed_since_ ? Verdict::Ok : Verdict::Duplicate,
           unconfirmed_since_ ? "" : output.err);
    return exit_code;
  }

  // After a signal: cancels any job that was created, because the caller never got its id. With
  // --quiet the caller expects none, and sbatch would leave the job alone.
  [[noreturn]] void cancel_and_die(const Output& last) {
    clear_status();
    const bool cut_off =
        last.exit_code > 128 || submit_result_of(last.err) == SubmitResult::Unknown;
    if (!(unconfirmed_since_ || cut_off || last.exit_code == 0 || announced_job(last.out)))
      die_of_caught_signal();
    const bool named_otherwise = !last.out.empty() && !announced_job(last.out);  // by a wrapper
    if (flags().waits && (flags().quiet || named_otherwise)) die_of_caught_signal();
    try {
      follow_the_job();
      if (const auto job = announced_job(last.out)) {
        cancel_job(*job);
      } else {
        for (const std::uint32_t made : jobs_of_attempt(attempt_id_)) cancel_job(made);
      }
    } catch (const Failure&) {
      write_to(stderr, may_exist());
    }
    die_of_caught_signal();
  }

  // sbatch failed without an error from the controller. Either it rejected its arguments, or, with
  // --quiet --wait, the job ran and sbatch passed on its exit code.
  int pass_on_failure(const Output& output) {
    clear_status();
    if ((!contains(output.err, "error: ") && !contains(output.err, "--help")) ||
        (flags().waits && job_of_attempt()))
      return finish(output);
    if (format_ == Format::Text) write_to(stdout, output.out);
    write_to(stderr, output.err);
    if (format_ == Format::Json) throw Failure(kExitUsage, "sbatch does not take these arguments");
    return kExitUsage;
  }

  int give_up(const Output& output, Verdict verdict, int exit_code) {
    clear_status();
    if (format_ == Format::Text) write_to(stdout, output.out);
    write_to(stderr, output.err + closing_words_);
    if (exit_code == kExitUnavailable && unconfirmed_since_) write_to(stderr, may_exist());
    if (exit_code == kExitUnavailable && format_ == Format::Json)
      throw Failure(exit_code,
                    unconfirmed_since_ ? "the job may exist" : last_error_line(output.err));
    if (exit_code == kExitRetry && !is_a_test(output.err))
      write_to(stderr, fmt::format("sgate: gave up waiting for room after {} s\n",
                                   seconds_since(started_)));
    report(verdict, output.err + closing_words_);
    return exit_code;
  }

  [[nodiscard]] std::string may_exist() const {
    return fmt::format(
        "sgate: the controller's answer was lost, so the job may exist; look before you submit "
        "again:\n"
        "sgate:   squeue --me --states=all --Format=JobID,SubmitTime,Name,admin_comment:100\n"
        "sgate: with the sgate plugin loaded, its comment holds {}\n",
        once_hash_of_attempt(attempt_id_));
  }

  enum class Repeat { Safe, Unsafe, NotYetKnown };

  // Asks the gate, by the way that the job took, whether the attempt id reaches it. A wrapper may
  // clear the environment, and the cluster may have no gate.
  Repeat gate_sees_attempt() {
    const Output output =
        sbatch_.run({"--test-only", std::string(kProbeOption)}, attempt_variable(),
                    [](Output&) { return caught_signal() == 0; });
    const std::vector<Json> answers = answers_in(output);
    if (answers.empty()) {
      const SubmitResult result = submit_result_of(output.err);
      return result == SubmitResult::Unknown || result == SubmitResult::Unreachable || output.killed
                 ? Repeat::NotYetKnown
                 : Repeat::Unsafe;
    }
    const bool sees = answers[0].contains("job_id") ||
                      has(answers[0].value("keys", Words()), once_hash_of_attempt(attempt_id_));
    return sees ? Repeat::Safe : Repeat::Unsafe;
  }

  // After a lost reply, sending again is safe only if the gate would recognise the first job. That
  // needs one target cluster, an attempt id that reaches its gate, and a first job that slurmctld
  // has not yet purged (MinJobAge).
  Repeat may_repeat() {
    if (!min_job_age_) {
      if (flags().has_several_clusters()) return Repeat::Unsafe;
      if (const Repeat repeat = gate_sees_attempt(); repeat != Repeat::Safe) return repeat;
      try {
        follow_the_job();
        const std::chrono::seconds age(Controller().conf().min_job_age);
        min_job_age_ = age == 0s ? std::chrono::seconds(INT32_MAX) : age;
      } catch (const Failure&) {
        return Repeat::NotYetKnown;
      }
    }
    if (Clock::now() - *unconfirmed_since_ < *min_job_age_) return Repeat::Safe;
    try {
      // MinJobAge has passed, so a job that is not in the queue may have run and been purged.
      return jobs_of_attempt(attempt_id_).empty() ? Repeat::Unsafe : Repeat::Safe;
    } catch (const Failure&) {
      return Repeat::NotYetKnown;
    }
  }

  // Sleeps until the next attempt. Returns false if there must be none.
  bool wait_before_next(const Output& output, SubmitResult result) {
    // The gate checks for a duplicate before any limit. A refusal for lack of room thus proves that
    // no job existed when this attempt was sent.
    if (result == SubmitResult::NoRoom && unconfirmed_since_) unconfirmed_since_ = sent_at_;
    for (;;) {
      auto deadline = max_wait_ ? started_ + *max_wait_ : Clock::time_point::max();
      if (outage_since_ && !is_patient_)
        deadline = std::min(deadline, *outage_since_ + (unconfirmed_since_ ? kUnconfirmedTimeout
                                                                           : kUnreachableTimeout));
      if (Clock::now() >= deadline) return false;

      auto pause = std::chrono::duration_cast<std::chrono::milliseconds>(
          pause_ * std::uniform_real_distribution(0.5, 1.0)(random_));
      if (const auto hint = number_after(output.err, kWaitHint))
        pause = std::min<decltype(pause)>(
            std::chrono::seconds(std::min<Count>(*hint, 3600)) + pause / 4, kLongestPause);
      pause_ = std::min<decltype(pause)>(pause_ * 3 / 2,
                                         result == SubmitResult::NoRoom ? kLongestPause : 3000ms);
      show_status(output, result);
      pause_for(
          std::min(pause, std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now())));
      if (caught_signal() != 0) cancel_and_die(output);

      const Repeat repeat = unconfirmed_since_ ? may_repeat() : Repeat::Safe;
      if (repeat != Repeat::NotYetKnown) return repeat == Repeat::Safe;
    }
  }

  static long seconds_since(Clock::time_point then) {
    return std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - then).count();
  }

  void show_status(const Output& output, SubmitResult result) {
    if (!is_terminal(stderr)) return;
    const std::string reason = last_error_line(output.err.substr(0, output.err.find('\n')));
    const std::string what = result == SubmitResult::NoRoom
                                 ? fmt::format("room ({})", printable(reason, 32))
                                 : "the controller";
    write_to(stderr, fmt::format("\r\x1b[Ksgate: waiting for {}, {} s so far", what,
                                 seconds_since(started_)));
    status_shown_ = true;
  }

  void clear_status() {
    if (std::exchange(status_shown_, false)) write_to(stderr, "\r\x1b[K");
  }

  void report(Verdict verdict, std::string_view errors) const {
    if (format_ == Format::Text) return;
    const Json json{{"schema", kJsonSchema},
                    {"verdict", name_of(verdict)},
                    {"job_id", job_ ? Json(*job_) : Json()},
                    {"waited", seconds_since(started_)},
                    {"message", split(errors, "\n")}};
    write_to(stdout, dump(json) + '\n');
  }

  Sbatch sbatch_;
  std::optional<std::chrono::seconds> max_wait_;
  bool is_patient_;  // the user has said how long to wait, so an outage or a closed partition may
                     // take that long
  Format format_;
  std::random_device random_;
  std::string attempt_id_;
  std::chrono::milliseconds pause_ = kFirstPause;
  Clock::time_point started_ = Clock::now(), sent_at_;
  std::optional<Clock::time_point> unconfirmed_since_, outage_since_;
  std::optional<std::chrono::seconds> min_job_age_;  // how long the controller keeps a finished job
  std::optional<SbatchFlags> flags_;
  std::optional<Count> max_job_count_;
  bool has_asked_gate_ = false;
  std::string closing_words_;
  std::optional<std::uint32_t> job_;
  bool stopped_in_time_ = false;  // sbatch was killed before it could send the job again
  bool announced_ = false, status_shown_ = false;
};

}  // namespace

int submit_job(const SubmitOptions& options, Format format) {
  return submit_job(Sbatch(options.arguments), options, format);
}

int submit_job(const Sbatch& sbatch, const SubmitOptions& options, Format format) {
  return Submitter(sbatch, options, format).run();
}

}  // namespace sgate::cli
