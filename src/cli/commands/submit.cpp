// sgate submit
#include <random>
#include <utility>

#include "cli/output.hpp"
#include "cli/rpc/controller.hpp"
#include "cli/sbatch/errors.hpp"
#include "cli/sbatch/recovery.hpp"
#include "core/gate/once_key.hpp"
#include "core/model/finding.hpp"
#include "core/output/protocol.hpp"
#include "core/util/json.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kFirstPause = 500ms;
constexpr auto kLongestPause = 30000ms;
constexpr auto kUnreachableTimeout = 30s;   // when nothing has been sent
constexpr auto kUnconfirmedTimeout = 300s;  // when a job may exist
constexpr auto kTimeoutAfterSignal = 2s;

std::optional<Count> number_after(std::string_view text, std::string_view lead) {
  const std::size_t at = text.find(lead);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + lead.size());
  return parse_count(text.substr(0, text.find_first_not_of("0123456789")));
}

std::optional<Count> announced_job(std::string_view out) {
  const auto job = number_after(out, "Submitted batch job ");
  return job ? job : number_after(out, "");
}

void write_to(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

class Submitter {
 public:
  Submitter(const SubmitOptions& options, Format format)
      : sbatch_(options.arguments), max_wait_(options.max_wait), format_(format) {}

  int run() {
    catch_signals();
    for (;;) {
      const Output output = attempt();
      if (announced_ || (output.exit_code == 0 && caught_signal() == 0)) return finish(output);
      if (caught_signal() != 0) cancel_and_die(output);
      if (const auto job = number_after(output.err, fmt::format("sgate: {}", kDuplicateLead)))
        return report_existing_job(static_cast<std::uint32_t>(*job), output);

      const SubmitResult result = submit_result_of(output.err);
      if (result == SubmitResult::BadUsage) return pass_on_failure(output);
      if (result == SubmitResult::Refused || result == SubmitResult::Closed)
        return give_up(output, Verdict::Never, kExitNever);
      if (result == SubmitResult::Unknown && !unconfirmed_since_) unconfirmed_since_ = sent_at_;
      if (result == SubmitResult::NoRoom) outage_since_.reset();
      if (result != SubmitResult::NoRoom && !outage_since_) outage_since_ = sent_at_;
      if (!wait_before_next(output, result))
        return give_up(output, Verdict::Retry,
                       result == SubmitResult::NoRoom ? kExitRetry : kExitUnavailable);
    }
  }

 private:
  Output attempt() {
    // The gate recognises a repeat by its attempt id. While an earlier request may still create a
    // job, the id must therefore stay the same.
    if (!unconfirmed_since_)
      attempt_id_ =
          fmt::format("{:08x}{:08x}{:08x}{:08x}", random_(), random_(), random_(), random_());
    sent_at_ = Clock::now();
    std::optional<Clock::time_point> signalled_at;
    return sbatch_.run({}, fmt::format("{}={}", kAttemptVariable, attempt_id_),
                       [&](Output& output) {
                         if (caught_signal() != 0 && !signalled_at) signalled_at = Clock::now();
                         if (signalled_at)
                           return !announced_ && Clock::now() - *signalled_at < kTimeoutAfterSignal;
                         if (announced_ || contains(output.out, "\n"))
                           relay(output);  // now, because with --wait sbatch may run for days
                         return true;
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
    report(Verdict::Ok, "");
    return output.exit_code;
  }

  // The gate blocks a repeat for at most a minute while the first request is in flight. If
  // slurmctld stalled the first for longer, both can become jobs, so the extra one is cancelled
  // here.
  void cancel_duplicates() const {
    try {
      for (const std::uint32_t duplicate : jobs_of_attempt(attempt_id_)) {
        if (duplicate != *job_) cancel_job(duplicate);
      }
    } catch (const Failure&) {
      return;  // the job exists, so a failed clean-up must not keep its id from the caller
    }
  }

  int report_existing_job(std::uint32_t job, const Output& output) {
    clear_status();
    const SbatchFlags flags = read_sbatch_flags(sbatch_);
    job_ = job;
    // If the earlier job is our own, whose reply was lost, this is an ordinary success and nothing
    // is said. Nor is anything said to a pipe, because some clients search stderr for the job id.
    if (!unconfirmed_since_ && is_terminal(stderr))
      write_to(stderr, fmt::format("sgate: {}{}\n", kDuplicateLead, job));
    if (format_ == Format::Text) write_to(stdout, announcement(flags, job));
    if (flags.waits && !flags.clusters.empty())
      throw Failure(kExitUnavailable,
                    fmt::format("job {} exists, but cannot be waited for with --clusters", job));
    const int exit_code = flags.waits ? wait_for_job(job) : 0;
    report(unconfirmed_since_ ? Verdict::Ok : Verdict::Duplicate,
           unconfirmed_since_ ? "" : output.err);
    return exit_code;
  }

  // After a signal: cancels any job that was created, because the caller never got its id.
  [[noreturn]] void cancel_and_die(const Output& last) {
    clear_status();
    const bool cut_off =
        last.exit_code > 128 || submit_result_of(last.err) == SubmitResult::Unknown;
    try {
      if (const auto job = announced_job(last.out)) {
        cancel_job(static_cast<std::uint32_t>(*job));
      } else if (unconfirmed_since_ || cut_off || last.exit_code == 0) {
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
    write_to(stderr, output.err);
    if (!contains(output.err, "error: ") && !contains(output.err, "--help"))
      return output.exit_code;
    if (format_ == Format::Json) throw Failure(kExitUsage, "sbatch does not take these arguments");
    return kExitUsage;
  }

  int give_up(const Output& output, Verdict verdict, int exit_code) {
    clear_status();
    write_to(stderr, output.err);
    if (exit_code == kExitUnavailable && unconfirmed_since_) write_to(stderr, may_exist());
    if (exit_code == kExitUnavailable && format_ == Format::Json)
      throw Failure(exit_code,
                    unconfirmed_since_ ? "the job may exist" : last_error_line(output.err));
    if (exit_code == kExitRetry)
      write_to(stderr, fmt::format("sgate: gave up waiting for room after {} s\n",
                                   seconds_since(started_)));
    report(verdict, output.err);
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

  // After a lost reply, sending again is safe only if the gate would recognise the first job. That
  // needs the plugin, one target cluster, an attempt id that reached the gate, and a first job that
  // slurmctld has not yet purged (MinJobAge).
  Repeat may_repeat() {
    if (!min_job_age_) {
      const SbatchFlags flags = read_sbatch_flags(sbatch_);
      if (flags.drops_environment || contains(flags.clusters, ",") || flags.clusters == "all")
        return Repeat::Unsafe;
      try {
        Controller controller;
        if (!controller.runs_sgate()) return Repeat::Unsafe;
        const std::chrono::seconds age(controller.conf().min_job_age);
        min_job_age_ = age == 0s ? kUnconfirmedTimeout : age;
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
      if (outage_since_)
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
  Format format_;
  std::random_device random_;
  std::string attempt_id_;
  std::chrono::milliseconds pause_ = kFirstPause;
  Clock::time_point started_ = Clock::now(), sent_at_;
  std::optional<Clock::time_point> unconfirmed_since_, outage_since_;
  std::optional<std::chrono::seconds> min_job_age_;  // how long the controller keeps a finished job
  std::optional<Count> job_;
  bool announced_ = false, status_shown_ = false;
};

}  // namespace

int submit_job(const SubmitOptions& options, Format format) {
  return Submitter(options, format).run();
}

}  // namespace sgate::cli
