// sgate submit --split
#include <fmt/format.h>

#include "cli/output.hpp"
#include "cli/rpc/controller.hpp"
#include "cli/sbatch/errors.hpp"
#include "cli/submit/slice_queue.hpp"
#include "cli/submit/submit.hpp"
#include "core/model/finding.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

using SteadyClock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr milliseconds kShortestRound(250), kLongestRound(15000);
// Room that other jobs free shows only in a test, so one is made this often.
constexpr seconds kRoomLasts(20);
constexpr seconds kFirstOutage(30);  // the wait for the controller before anything is submitted
// A slice is worth submitting from this share of the cap on, which keeps the slices few.
constexpr Count kSlicesPerCap = 25;

// Ends the run with sbatch's own output.
struct SbatchEnded {
  Output output;
  Verdict verdict;
  int exit_code;
};

class Splitter {
 public:
  Splitter(const SubmitOptions& options, Format format, Sbatch& sbatch, const SbatchFlags& flags,
           const slurm_conf_t& conf)
      : options_(options),
        format_(format),
        sbatch_(sbatch),
        flags_(flags),
        min_job_age_(conf.min_job_age),
        command_(take_apart(sbatch)),
        journal_(options.arguments, command_, flags, conf.max_array_sz),
        all_(read_indices(journal_.array(), conf.max_array_sz)),
        throttle_(read_throttle(journal_.array())) {}

  int run() {
    if (!slices_.sent.empty() && !journal_.is_finished())
      say(fmt::format("carrying on, with {} of {} tasks submitted; to begin anew, remove {}",
                      all_.size() - slices_.unsent.size(), all_.size(), journal_.path().string()));
    try {
      while (!journal_.is_finished()) {
        const auto begun = SteadyClock::now();
        const Count before = slices_.unsent.size() + slices_.active();
        if (round() && (!flags_.waits || slices_.active() == 0)) break;
        pause(before - std::min(before, slices_.unsent.size() + slices_.active()),
              SteadyClock::now() - begun);
      }
    } catch (const SbatchEnded& end) {
      return stop(end);
    }
    const int exit_code = flags_.waits ? highest_exit_code() : 0;
    journal_.finish();
    announce();
    if (format_ == Format::Text && !flags_.quiet && !flags_.parsable && slices_.sent.size() > 1)
      print_dependency();
    report(Verdict::Ok, "");
    journal_.remove();
    return exit_code;
  }

 private:
  // Returns whether the array needs the command no more.
  bool round() {
    try {
      look_at_queue(journal_, flags_.holds, min_job_age_);
      hand_out_shares();
      if (!slices_.unsent.empty()) submit_slice();
      announce();
      hand_out_shares();
      outage_.reset();
      return slices_.runs_by_itself(throttle_);
    } catch (const Failure& failure) {
      if (failure.code != kExitUnavailable) throw;
      if (!outage_) outage_ = SteadyClock::now();
      last_error_ = failure.what();
      return false;
    }
  }

  // A share is in the journal before the controller hears of it, and is sent until it is confirmed.
  void hand_out_shares() {
    const std::vector<Count> shares = slices_.shares(throttle_);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      Slice& slice = slices_.sent[i];
      if (slice.active == 0 || shares[i] == 0 || confirmed_[slice.job] == shares[i]) continue;
      if (std::exchange(slice.share, shares[i]) != shares[i]) journal_.save(slice);
      const bool releases = !slice.released && !flags_.holds;
      // A slice that is the whole array came with its throttle.
      const Count throttle = throttle_ > 0 && slice.indices.size() < all_.size() ? slice.share : 0;
      if ((releases || throttle > 0) && !update_slice(slice.job, throttle, releases)) continue;
      confirmed_[slice.job] = slice.share;
      if (!std::exchange(slice.released, true)) journal_.save(slice);
    }
  }

  void submit_slice() {
    const Count active = slices_.active();
    const Count left = slices_.unsent.size();
    const auto now = SteadyClock::now();
    if (now < not_before_) return;
    Count size = capacity_ ? std::min(subtract(*capacity_, active), left) : left;
    if (capacity_ && (must_measure_ || *capacity_ == 0 || now - measured_at_ > kRoomLasts))
      size = measure_room(size);
    if (size == 0 || (size < left && size < *capacity_ / kSlicesPerCap)) return;

    const Output output = send(size, {});
    if (const auto job = announced_job(output.out)) {
      progress_.clear();
      if (!flags_.quiet) write_to(stderr, without_retry_lines(output.err));
      journal_.add(
          {*job,
           {slices_.unsent.begin(), slices_.unsent.begin() + static_cast<std::ptrdiff_t>(size)},
           std::time(nullptr)});
      if (!capacity_) capacity_ = size;
    } else if (is_a_test(output.err)) {
      throw SbatchEnded{output, output.exit_code == 0 ? Verdict::Ok : Verdict::Never,
                        output.exit_code};
    } else if (const auto earlier = number_after(output.err, kDuplicateLead);
               earlier && !std::exchange(was_duplicate_, true)) {
      return;  // it may be this run's own slice, which the next look at the queue finds
    } else if (earlier) {
      throw SbatchEnded{{0, announcement(flags_, static_cast<std::uint32_t>(*earlier)), output.err},
                        Verdict::Duplicate,
                        0};
    } else if (output.exit_code == 0) {
      // A wrapper has hidden the id. The slice is in the queue, unless it has hidden the script's
      // path too.
      if (std::exchange(unnamed_at_, left) == left)
        throw Failure(kExitNever, "sbatch names no job; its slices are left held");
    } else if (is_too_large(output, size)) {
      const bool is_first = !capacity_;
      capacity_ = capacity_.value_or(active);
      must_measure_ = true;
      if (is_first) submit_slice();
    }
  }

  // Returns the tasks for which there is room now, by `sbatch --test-only`.
  Count measure_room(Count guess) {
    const Count room = most_that_fit(guess, slices_.unsent.size(), [&](Count size) {
      const Output output = send(size, {"--test-only"});
      return output.exit_code == 0 || is_about_nodes(output) || !is_too_large(output, size);
    });
    capacity_ = slices_.active() + room;
    measured_at_ = SteadyClock::now();
    must_measure_ = false;
    return room;
  }

  // With --test-only, Slurm also refuses a job for nodes that are down or busy.
  static bool is_about_nodes(const Output& output) {
    const std::string cause = last_error_line(output.err);
    return submit_result_of(output.err) == SubmitResult::Refused &&
           !contains(output.err, kNeverLead) && cause != slurm_strerror(ESLURM_ACCOUNTING_POLICY) &&
           cause != slurm_strerror(ESLURM_INVALID_ARRAY);
  }

  // Whether a smaller slice might pass. Throws if sbatch failed for a cause that no size mends.
  bool is_too_large(const Output& output, Count size) {
    const SubmitResult result =
        sleeps_for_room(output.err) ? SubmitResult::NoRoom : submit_result_of(output.err);
    last_refusal_ = output;
    if (output.killed && result != SubmitResult::NoRoom)
      throw Failure(kExitUnavailable, "sbatch was stopped");
    if (result == SubmitResult::Unknown || result == SubmitResult::Unreachable)
      throw Failure(kExitUnavailable, last_error_line(output.err));
    if (const auto wait = number_after(output.err, kWaitHint)) {
      not_before_ = SteadyClock::now() + seconds(std::min<Count>(*wait, 3600));
      return true;
    }
    if (result == SubmitResult::NoRoom ||
        (result == SubmitResult::Refused && size > 1 && !is_about_nodes(output)))
      return true;
    if (result == SubmitResult::Closed && (options_.has_max_wait || !slices_.sent.empty()))
      return true;
    throw SbatchEnded{output, Verdict::Never,
                      result == SubmitResult::BadUsage ? kExitUsage : kExitNever};
  }

  // Runs sbatch on the next `size` indices. From 23.02, Slurm refuses a dependency on a job that it
  // has purged. If a task has started, that dependency was met.
  Output send(Count size, const Words& leading) {
    Output output = send_once(size, leading);
    if (has_met_dependency_ || last_error_line(output.err) != slurm_strerror(ESLURM_DEPENDENCY) ||
        std::ranges::none_of(slices_.sent, &Slice::has_started))
      return output;
    has_met_dependency_ = true;
    return send_once(size, leading);
  }

  Output send_once(Count size, const Words& leading) {
    const bool is_whole = size == all_.size();
    Words words = command_.options;
    words.push_back("--array=" + (is_whole ? journal_.array()
                                           : format_indices(std::span(slices_.unsent).first(size)) +
                                                 (throttle_ > 0 ? "%1" : "")));
    words.emplace_back("--hold");
    // "now+1hour" must mean the same for each slice.
    if (!journal_.begin().empty()) words.push_back("--begin=" + journal_.begin());
    if (!journal_.deadline().empty()) words.push_back("--deadline=" + journal_.deadline());
    if (has_met_dependency_)
      words.push_back("--dependency=" + dependency_after_start(flags_.dependency));
    // The user's --once key goes with the first slice alone.
    if (!slices_.sent.empty() && has_once())
      words.push_back(
          fmt::format("--once={}", std::chrono::system_clock::now().time_since_epoch().count()));
    words.push_back(journal_.script_path());
    words.insert(words.end(), command_.script_arguments.begin(), command_.script_arguments.end());
    const Count step = all_.size() > 1 && contains(journal_.array(), ":") ? all_[1] - all_[0] : 1;
    const std::string whole = is_whole ? ""
                                       : fmt::format("{}={},{},{},{}", kWholeArrayVariable,
                                                     all_.size(), all_.front(), all_.back(), step);
    // sbatch is stopped where it would wait, for room or for the job. That is safe at any moment,
    // as the slice is held.
    return sbatch_.with_arguments(words).run(leading, whole, [&](Output& so_far) {
      return caught_signal() == 0 && !sleeps_for_room(so_far.err) &&
             !(flags_.waits && announced_job(so_far.out));
    });
  }

  bool has_once() {
    const auto names_it = [](const std::string& text) { return contains(text, "--once"); };
    return (names_it(command_.script) || std::ranges::any_of(command_.options, names_it)) &&
           has_spank();
  }

  bool has_spank() {
    if (!has_spank_) has_spank_ = has_spank_plugin(sbatch_);
    return *has_spank_;
  }

  // Rounds come quickly while tasks end quickly, and never take more than half of the time.
  void pause(Count ended, SteadyClock::duration round_took) {
    const milliseconds longest =
        min_job_age_ > 0
            ? std::clamp<milliseconds>(seconds(min_job_age_) / 2, kShortestRound, kLongestRound)
            : kLongestRound;
    const bool drains = ended > 0 && ended >= std::min(capacity_.value_or(0),
                                                       throttle_ > 0 ? throttle_ : kLargestCount) /
                                                  kSlicesPerCap;
    pause_ = std::clamp(drains ? pause_ / 4 : pause_ * 5 / 4, kShortestRound, longest);
    auto time =
        std::max(pause_, std::min(std::chrono::ceil<milliseconds>(round_took), milliseconds(1000)));
    const auto now = SteadyClock::now();
    const bool is_submitting = !slices_.runs_by_itself(throttle_);
    if (options_.max_wait && is_submitting)
      time = std::min(time, std::chrono::ceil<milliseconds>(started_ + *options_.max_wait - now));
    const bool is_hopeless =
        outage_ && !options_.has_max_wait && slices_.sent.empty() && now - *outage_ > kFirstOutage;
    if (time <= milliseconds(0) || is_hopeless) {
      if (outage_)
        throw SbatchEnded{{.err = fmt::format("sgate: error: {}\n", last_error_)},
                          Verdict::Retry,
                          kExitUnavailable};
      throw SbatchEnded{
          {.err = fmt::format("{}sgate: gave up waiting for room after {} s\n",
                              slices_.sent.empty() ? last_refusal_.err : "", waited())},
          Verdict::Retry,
          kExitRetry};
    }
    const Count sent = all_.size() - slices_.unsent.size();
    progress_.show(sent - slices_.active(), all_.size(), [&] {
      return fmt::format("{} of {} tasks submitted, {} ended{}", sent, all_.size(),
                         sent - slices_.active(), outage_ ? "; no controller" : "");
    });
    pause_for(time);
    if (caught_signal() == 0) return;
    leave();
    die_of_caught_signal();
  }

  // Leaves the run for the same command to carry on, if it has made anything.
  void leave() {
    if (slices_.sent.empty()) return;
    say(fmt::format("{} of {} tasks are submitted; the same command carries on with this run",
                    all_.size() - slices_.unsent.size(), all_.size()));
  }

  int stop(const SbatchEnded& end) {
    progress_.clear();
    announce();
    write_to(stderr, end.output.err);
    if (format_ == Format::Text) write_to(stdout, end.output.out);
    leave();
    report(end.verdict, end.output.err);
    // After a lost reply a held slice may exist, which only this journal can tell from another
    // run's.
    if (slices_.sent.empty() && last_error_.empty()) journal_.remove();
    return end.exit_code;
  }

  int highest_exit_code() {
    int highest = 0;
    Words unknown;
    for (Slice& slice : slices_.sent) {
      if (!slice.exit_code) slice.exit_code = recorded_exit_code(slice);
      if (!slice.exit_code) unknown.push_back(std::to_string(slice.job));
      highest = std::max(highest, slice.exit_code.value_or(0));
    }
    if (unknown.empty()) return highest;
    say("all tasks have ended, but Slurm has forgotten exit codes of job " + listed(unknown, 8));
    return highest > 0 ? highest : kExitUnavailable;
  }

  // Prints the ids that are new, as sbatch would.
  void announce() {
    for (const Slice& slice : slices_.sent) {
      if (has(announced_, slice.job)) continue;
      if (announced_.empty() && slice.indices.size() < all_.size() &&
          (!has_spank() || flags_.has_export_file))
        say(fmt::format(
            "warning: {}, SLURM_ARRAY_TASK_COUNT, _MIN and _MAX describe a slice, not the whole "
            "array",
            flags_.has_export_file ? "with --export-file" : "without sgate's SPANK plugin"));
      announced_.push_back(slice.job);
      progress_.clear();
      if (format_ == Format::Text) write_to(stdout, announcement(flags_, slice.job));
    }
  }

  void say(const std::string& text) {
    progress_.clear();
    write_to(stderr, fmt::format("sgate: {}\n", text));
  }

  // Slurm may have purged such a slice, or be about to. From 23.02 it then refuses a dependency on
  // it, and before that it takes the dependency as met.
  [[nodiscard]] bool is_old(const Slice& slice) const {
    return slice.ended && min_job_age_ > 0 &&
           std::time(nullptr) - slice.submitted >= static_cast<std::time_t>(min_job_age_ / 2);
  }

  [[nodiscard]] std::string dependency() const {
    std::string text = "afterok";
    for (const Slice& slice : slices_.sent) {
      if (!is_old(slice) || slice.exit_code != 0 || &slice == &slices_.sent.back())
        text += fmt::format(":{}", slice.job);
    }
    return text;
  }

  void print_dependency() {
    Words doubtful;
    for (const Slice& slice : slices_.sent) {
      if (is_old(slice) && slice.exit_code != 0) doubtful.push_back(std::to_string(slice.job));
    }
    write_to(stdout, doubtful.empty()
                         ? fmt::format("To run a job after all {} tasks: --dependency={}\n",
                                       all_.size(), dependency())
                         : fmt::format("Before you run a job after all {} tasks, look in sacct for "
                                       "failed ones of job {}\n",
                                       all_.size(), listed(doubtful, 8)));
  }

  [[nodiscard]] long waited() const {
    return std::chrono::duration_cast<seconds>(SteadyClock::now() - started_).count();
  }

  void report(Verdict verdict, std::string_view errors) const {
    if (format_ == Format::Text) return;
    const bool has_jobs = !slices_.sent.empty();
    Json slices = Json::array();
    for (const Slice& slice : slices_.sent)
      slices.push_back({{"job_id", slice.job},
                        {"array", format_indices(slice.indices)},
                        {"tasks", slice.indices.size()}});
    write_to(stdout, dump({{"schema", kJsonSchema},
                           {"verdict", name_of(verdict)},
                           {"job_id", has_jobs ? Json(slices_.sent[0].job) : Json()},
                           {"waited", waited()},
                           {"message", split(errors, "\n")},
                           {"slices", slices},
                           {"unsubmitted", format_indices(slices_.unsent)},
                           {"dependency", has_jobs ? Json(dependency()) : Json()}}) +
                         '\n');
  }

  const SubmitOptions& options_;
  Format format_;
  Sbatch& sbatch_;
  const SbatchFlags& flags_;
  Count min_job_age_;
  SteadyClock::time_point started_ = SteadyClock::now(), measured_at_, not_before_;
  ArrayCommand command_;
  Journal journal_;
  Slices& slices_ = journal_.slices;
  Indices all_;
  Count throttle_;
  std::optional<Count> capacity_;  // how many of the array's tasks fit in the queue at once
  std::map<std::uint32_t, Count> confirmed_;  // by job, the share that the controller has
  std::vector<std::uint32_t> announced_;
  std::optional<SteadyClock::time_point> outage_;
  std::optional<bool> has_spank_;
  bool must_measure_ = false, was_duplicate_ = false, has_met_dependency_ = false;
  Count unnamed_at_ = 0;
  milliseconds pause_ = kShortestRound;
  Output last_refusal_;
  std::string last_error_;
  Progress progress_;
};

}  // namespace

int submit_in_slices(const SubmitOptions& options, Format format) {
  Sbatch sbatch(options.arguments);
  const SbatchFlags flags = read_sbatch_flags(sbatch);
  if (flags.array.empty()) return submit_job(sbatch, options, format);
  if (flags.has_several_clusters())
    throw Failure(kExitUsage, "--split takes one cluster, not a list");
  catch_signals();
  Controller controller;
  const auto started = SteadyClock::now();
  const seconds patience =
      options.has_max_wait ? options.max_wait.value_or(seconds(INT32_MAX)) : kFirstOutage;
  for (;;) {
    try {
      use_cluster(flags.clusters);
      controller.conf();
      break;
    } catch (const Failure&) {
      if (SteadyClock::now() - started >= patience) throw;
    }
    pause_for(seconds(1));
    if (caught_signal() != 0) die_of_caught_signal();
  }
  // No slice could hold an index above MaxArraySize, so Slurm is left to refuse the whole.
  if (read_indices(flags.array, controller.conf().max_array_sz).empty())
    return submit_job(sbatch, options, format);
  return Splitter(options, format, sbatch, flags, controller.conf()).run();
}

}  // namespace sgate::cli
