#include "cli/why/reasons.hpp"

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "cli/why/update_command.hpp"
#include "core/util/strings.hpp"
#include "slurm/hostlist.hpp"

namespace sgate::cli {
namespace {

using slurm::as_text;

// A reason that needs no facts about the cluster. In the command, {} stands for the jobs.
struct FixedReason {
  std::string_view cause, command{}, effect{};
};

constexpr FixedReason kRequeued{
    "it was requeued, and starts again once its earlier run is cleaned up"};
constexpr FixedReason kBurstBuffer{"it waits for its burst buffer", "scontrol show burst"};
constexpr FixedReason kPower{"it waits for power that the cluster has not got to spare",
                             "scontrol show config"};
constexpr FixedReason kUnseen{"the scheduler has not looked at it yet, or not since it changed",
                              "squeue --start --jobs={}",
                              "shows Slurm's estimate, once there is one"};
constexpr FixedReason kNoNodes{
    "no set of nodes meets its constraints", "scontrol show job {}",
    "shows its features, GRES and sizes, which scontrol update can lower"};

const std::map<std::string_view, FixedReason> kFixedReasons{
    {"AccountNotAllowed",
     {"its partition does not allow its account", "sgate limits",
      "lists the accounts and partitions that you can use"}},
    {"BadConstraints", kNoNodes},
    {"BurstBufferOperation", kBurstBuffer},
    {"BurstBufferResources", kBurstBuffer},
    {"BurstBufferStageIn", kBurstBuffer},
    {"Cleaning", kRequeued},
    {"Constraints",
     {"no node meets its --extra or --prefer now", "scontrol show job {}",
      "shows what it asks for; scontrol show node shows each node's Extra and features"}},
    {"FedJobLock",
     {"another cluster of the federation is trying to start it", "squeue --sibling --jobs={}"}},
    {"FrontEndDown",
     {"no front end node is up, which an admin must mend", "scontrol show frontend"}},
    {"InvalidAccount",
     {"its account is gone, or you may no longer use it", "sgate limits",
      "lists your accounts; scontrol update JobId=ID Account=NAME sets one"}},
    {"InvalidQOS",
     {"its QOS is gone, or you may no longer use it", "sgate limits",
      "lists your QOS; scontrol update JobId=ID QOS=NAME sets one"}},
    {"JobHeldAdmin",
     {"an admin holds it, or Slurm did after an error; only an admin can release it",
      "scontrol release {}", "for an admin"}},
    {"JobHeldUser", {"it is held, and starts only when it is released", "scontrol release {}"}},
    {"JobHoldMaxRequeue",
     {"it was requeued too often, so Slurm holds it; its output should say why",
      "scontrol release {}", "for an admin"}},
    {"JobLaunchFailure",
     {"it could not be launched, and was requeued; the node's slurmd log says why",
      "scontrol show job {}"}},
    {"MaxPoweredUpNodes",
     {"it needs more nodes than may be powered up at once (MaxPoweredUpNodes)", "sinfo"}},
    {"MpiPortsBusy",
     {"other jobs hold the MPI ports that it reserves", "squeue --start --jobs={}"}},
    {"NodeDown", {"a node that it needs is down", "sinfo -R"}},
    {"None", kUnseen},
    {"NvidiaImexChannels", {"other jobs hold all the IMEX channels", "squeue --start --jobs={}"}},
    {"PartitionConfig",
     {"it asks for more than its partition has, or the partition does not admit it",
      "sgate limits"}},
    {"PartitionDown",
     {"its partition is down, and starts no jobs until an admin sets it up", "sinfo"}},
    {"PartitionInactive",
     {"its partition is inactive, and starts no jobs until an admin sets it up", "sinfo"}},
    {"PowerNotAvail", kPower},
    {"PowerReserved", kPower},
    {"Prolog", {"its nodes run the prolog, after which it starts"}},
    {"QOSNotAllowed",
     {"its partition does not allow its QOS", "sgate limits",
      "lists the QOS that you can use in each partition"}},
    {"QOSUsageThreshold",
     {"your fair share is below the UsageThreshold of its QOS; it rises as your usage decays",
      "sshare -U"}},
    {"ReqNodeNotAvail",
     {"nodes that it needs are down, drained or reserved", "sinfo -R; scontrol show reservation"}},
    {"ReservationDeleted",
     {"its reservation was deleted, so Slurm holds it",
      "scontrol update JobId={} ReservationName= && scontrol release {}",
      "runs it outside any reservation"}},
    {"ReservationInvalid",
     {"its reservation has ended, or no longer admits it",
      "scontrol update JobId={} ReservationName=", "runs it outside any reservation"}},
    {"SchedDefer", kUnseen},
    {"SystemFailure",
     {"Slurm or the file system failed to start it; an admin should read the controller's log",
      "scontrol show job {}"}},
};

class ReasonExplainer {
 public:
  ReasonExplainer(const QueuedJobs& jobs, bool judged, Snapshot& snapshot)
      : jobs_(jobs), job_(*jobs[0]), judged_(judged), snapshot_(snapshot) {}

  Explanation run() {
    const std::string reason = slurm_reason(job_);
    if (reason == "Priority" || reason == "Resources") {
      competition(reason == "Priority");
    } else if (reason == "BeginTime") {
      begin_time();
    } else if (reason == "JobArrayTaskLimit") {
      throttle();
    } else if (reason == "Licenses") {
      licenses();
    } else if (reason == "Reservation") {
      reservation();
    } else if (const auto fixed = kFixedReasons.find(reason); fixed != kFixedReasons.end()) {
      say(std::string(fixed->second.cause));
      if (!fixed->second.command.empty())
        step(fixed->second.command, std::string(fixed->second.effect));
    } else if (contains(reason, "Minutes") && may_have_no_time_limit()) {
      say("if it was submitted without --time, Slurm counts it as running for ever");
      step("scontrol update JobId={} TimeLimit=" + format_minutes(job_.time_limit),
           "gives it the partition's MaxTime as a limit of its own");
    } else if (reason.starts_with("Assoc") || reason.starts_with("QOS") ||
               reason.starts_with("Max") || reason.starts_with("Partition") ||
               reason == "AccountingPolicy") {
      say(judged_ && snapshot_.controller().partitions() != nullptr
              ? "a limit held it when the scheduler last looked, and sgate finds none full now"
              : "a limit holds it, and sgate cannot tell for this job whether that will end");
      step("sgate limits", "shows the limits and their usage");
    } else {
      say("sgate knows no more about this reason than its name");
      step("scontrol show job {}");
    }
    return std::move(result_);
  }

 private:
  void say(std::string line) { result_.lines.push_back(std::move(line)); }

  // The queue shows the partition's MaxTime for such a job.
  [[nodiscard]] bool may_have_no_time_limit() const {
    const Partition* const partition =
        snapshot_.cluster().partition(slurm::as_text(job_.partition));
    return partition != nullptr && !partition->default_time &&
           partition->max_time == MaybeUnlimited(job_.time_limit);
  }

  // `scontrol show` takes one job, and the other commands a list.
  void step(std::string_view command, std::string effect = {}) {
    constexpr std::size_t kJobsInACommand = 100;
    const bool changes_jobs = contains(command, "update") || contains(command, "release");
    Words ids;
    for (const QueuedJob* job : std::span(jobs_).first(
             contains(command, "show job") ? 1 : std::min(jobs_.size(), kJobsInACommand))) {
      const std::string id = changes_jobs && job->array_task_str != nullptr
                                 ? pending_argument(*job, snapshot_.controller().all_jobs())
                                 : job_argument(*job);
      if (!has(ids, id)) ids.push_back(id);
    }
    const std::string list = fmt::format("{}", fmt::join(ids, ","));
    result_.steps.push_back({fmt::format(fmt::runtime(command), list, list), std::move(effect)});
  }

  template <class Test>
  QueuedJobs jobs_that(Test test) {
    QueuedJobs found;
    for (const QueuedJob& other : jobs_in(snapshot_.controller().all_jobs())) {
      if (test(other)) found.push_back(&other);
    }
    return found;
  }

  // The partitions that have a node in common with one of the job's.
  [[nodiscard]] std::vector<std::string_view> rival_partitions() const {
    std::vector<std::string_view> names = split(as_text(job_.partition));
    for (const std::string_view name : split(as_text(job_.partition))) {
      const Partition* const own = snapshot_.cluster().partition(name);
      for (const Partition& other : snapshot_.cluster().partitions) {
        if (own != nullptr && own->overlaps(other)) names.push_back(other.name);
      }
    }
    return names;
  }

  [[nodiscard]] QueuedJobs on_required_nodes(QueuedJobs running) const {
    if (as_text(job_.req_nodes).empty()) return {};
    const std::vector<std::string> names = slurm::expand_hostlist(as_text(job_.req_nodes));
    const std::set<std::string> required(names.begin(), names.end());
    std::erase_if(running, [&](const QueuedJob* other) {
      return std::ranges::none_of(slurm::expand_hostlist(as_text(other->nodes)),
                                  [&](const std::string& node) { return required.contains(node); });
    });
    return running;
  }

  void competition(bool by_priority) {
    const auto rivals = rival_partitions();
    const auto is_rival = [&](const QueuedJob& other) {
      return std::ranges::any_of(split(as_text(other.partition)),
                                 [&](std::string_view name) { return has(rivals, name); });
    };
    QueuedJobs ahead = jobs_that([&](const QueuedJob& other) {
      const bool competes =
          other.state_reason == WAIT_PRIORITY || other.state_reason == WAIT_RESOURCES;
      return is_in_state(other, JOB_PENDING) && competes && is_rival(other) &&
             std::pair(other.priority, job_.job_id) > std::pair(job_.priority, other.job_id);
    });
    std::ranges::stable_sort(ahead, std::greater(), &QueuedJob::priority);
    QueuedJobs running =
        jobs_that([&](const QueuedJob& other) { return holds_nodes(other) && is_rival(other); });
    sort_by_end(running);
    const QueuedJobs on_its_nodes = on_required_nodes(running);
    const std::string partition = printable(as_text(job_.partition));
    if (!by_priority && !on_its_nodes.empty()) {
      say(fmt::format("its --nodelist names {}, in use by {}", printable(as_text(job_.req_nodes)),
                      name_jobs(on_its_nodes)));
      add_first_end(result_, on_its_nodes);
      if (auto next = without_nodelist(job_, snapshot_.controller().all_jobs()))
        result_.steps.push_back(std::move(*next));
    } else if (by_priority && !ahead.empty()) {
      say(fmt::format("{} of higher priority {} for the nodes of partition {}: {}",
                      format_quantity(kJobs, ahead.size()), ahead.size() == 1 ? "waits" : "wait",
                      partition, name_jobs(ahead)));
    } else if (!running.empty()) {
      say(fmt::format("it is next in line for the nodes of partition {}, which run {}", partition,
                      name_jobs(running)));
      add_first_end(result_, running);
    } else {
      say(fmt::format("no job that you can see is in its way in partition {}{}", partition,
                      snapshot_.cluster().private_data.jobs
                          ? "; PrivateData hides other users' jobs"
                          : ", so the scheduler should try it again shortly"));
    }
    if (job_.start_time > std::time(nullptr)) {
      result_.until = job_.start_time;
      say("Slurm expects it to start by " + coming(job_.start_time));
    } else {
      say("Slurm has no estimate of its start yet");
    }
    if (by_priority &&
        contains(as_text(snapshot_.controller().conf().priority_type), "multifactor"))
      step("sprio --jobs={}", "shows what its priority is made of");
    step("squeue --start --jobs={}",
         "shows Slurm's latest estimate; a shorter time limit may let it start in a gap");
  }

  void begin_time() {
    const auto due = [](const QueuedJob* job) {
      return std::max(job->eligible_time, job->start_time);
    };
    const auto [first, last] = std::ranges::minmax(jobs_, {}, due);
    const bool is_cron = (job_.bitflags & CRON_JOB) != 0;
    result_.until = due(first);
    say(fmt::format("{} holds {} until {}",
                    is_cron                ? "scrontab"
                    : job_.restart_cnt > 0 ? "its requeue"
                                           : "--begin",
                    due(first) == due(last) ? "it" : "job " + job_label(*first),
                    coming(due(first))));
    if (due(first) != due(last))
      say(fmt::format("the last, job {}, is due at {}", job_label(*last), coming(due(last))));
    // Slurm lets nobody update the job of a crontab.
    if (is_cron) return step("scrontab -l", "shows its schedule");
    step("scontrol update JobId={} StartTime=now", "lets it start at once");
  }

  void throttle() {
    QueuedJobs running = jobs_that([&](const QueuedJob& other) {
      return holds_nodes(other) && other.array_job_id == job_.array_job_id;
    });
    sort_by_end(running);
    say(fmt::format("its array runs at most {} at once (the % in --array){}",
                    format_quantity(kJobs, job_.array_max_tasks),
                    running.empty() ? "" : ", and now runs " + name_jobs(running)));
    add_first_end(result_, running);
    step(fmt::format("scontrol update JobId={} ArrayTaskThrottle={}", job_.array_job_id,
                     Count{job_.array_max_tasks} * 2),
         "doubles that");
  }

  void licenses() {
    Request request;
    read_licenses(request, as_text(job_.licenses));
    const license_info_msg_t* const all = snapshot_.controller().licenses();
    for (const LicenseRequest& wanted : request.licenses) {
      const auto known =
          std::span(all != nullptr ? all->lic_array : nullptr, all != nullptr ? all->num_lic : 0);
      const auto license =
          std::ranges::find(known, wanted.name, [](const auto& one) { return as_text(one.name); });
      if (license == known.end() ||
          subtract(license->total, add(license->in_use, license->reserved)) >= wanted.count)
        continue;
      QueuedJobs running = jobs_that([&](const QueuedJob& other) {
        return holds_nodes(other) && has(split(as_text(other.licenses), ",;:=|"), wanted.name);
      });
      sort_by_end(running);
      say(fmt::format(
          "it needs {} of the {} {} licences, and {} are in use{}{}", wanted.count, license->total,
          printable(wanted.name), license->in_use,
          running.empty() ? "" : " by " + name_jobs(running),
          license->reserved > 0 ? fmt::format(" and {} reserved", license->reserved) : ""));
      add_first_end(result_, running);
    }
    if (result_.lines.empty())
      say(fmt::format("it waits for the licences {}", printable(as_text(job_.licenses))));
    step("scontrol show licenses");
  }

  void reservation() {
    const reserve_info_msg_t* const all = snapshot_.controller().reservations();
    const auto known = std::span(all != nullptr ? all->reservation_array : nullptr,
                                 all != nullptr ? all->record_count : 0);
    const auto own = std::ranges::find(known, as_text(job_.resv_name),
                                       [](const auto& one) { return as_text(one.name); });
    const std::string name = printable(as_text(job_.resv_name));
    if (own != known.end() && own->start_time > std::time(nullptr)) {
      result_.until = own->start_time;
      say(fmt::format("its reservation {} starts at {}", name, coming(own->start_time)));
    } else if (own != known.end() && own->end_time <= std::time(nullptr)) {
      say(fmt::format("its reservation {} has ended", name));
    } else {
      say(name.empty() ? "it waits for nodes that are in a reservation"
                       : fmt::format("it waits for room in its reservation {}", name));
    }
    if (name.empty()) return step("scontrol show reservation");
    step("scontrol update JobId={} ReservationName=", "runs it outside the reservation");
  }

  const QueuedJobs& jobs_;
  const QueuedJob& job_;
  bool judged_;
  Snapshot& snapshot_;
  Explanation result_;
};

}  // namespace

Explanation explain_reason(const QueuedJobs& jobs, bool judged, Snapshot& snapshot) {
  return ReasonExplainer(jobs, judged, snapshot).run();
}

}  // namespace sgate::cli
