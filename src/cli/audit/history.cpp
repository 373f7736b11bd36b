#include "cli/audit/history.hpp"

#include <bit>
#include <span>

#include "core/util/strings.hpp"
#include "core/util/units.hpp"
#include "slurm/job.hpp"

namespace sgate::cli {
namespace {

using slurm::as_text;
using List = std::unique_ptr<std::remove_pointer_t<slurm::SlurmList>, void (*)(slurm::SlurmList)>;

// A window is halved or doubled until it holds about this many records.
constexpr Count kRecordsPerWindow = 10'000;
constexpr Time kFirstWindow = 600, kLongestWindow = 86400;

List owned(slurm::SlurmList list) { return {list, slurm_list_destroy}; }

// The list points into `words`.
List list_of(Words& words) {
  List list = owned(slurm_list_create(nullptr));
  for (std::string& word : words) slurm_list_append(list.get(), word.data());
  return list;
}

// "1=8,4=2" from slurmdbd, or "cpu=8,node=2" from the controller.
Count amount_in(const char* tres, std::string_view name,
                std::optional<Count> (*parse)(std::string_view) = parse_count) {
  for (const std::string_view item : split(as_text(tres))) {
    if (item.starts_with(name) && item.substr(name.size()).starts_with('='))
      return parse(item.substr(name.size() + 1)).value_or(0);
  }
  return 0;
}

// slurmdbd keeps the tasks of an array that never started as a mask, such as 0x3FE.
Count tasks_in_mask(std::string_view mask) {
  Count tasks = 0;
  for (const char digit : lower(mask.substr(std::min<std::size_t>(mask.size(), 2))))
    tasks +=
        static_cast<Count>(std::popcount(std::string_view("0123456789abcdef").find(digit) & 15U));
  return std::max<Count>(tasks, 1);
}

std::uint32_t submitted_id(const auto& job, std::uint32_t own) {
  return job.het_job_id != 0 ? job.het_job_id : job.array_job_id != 0 ? job.array_job_id : own;
}

// From 24.11 slurmdbd has the components of a heterogeneous job that never started as jobs of their
// own. They are told by their consecutive ids, and by the colons in the command line that they
// share.
void join_components(std::vector<slurmdb_job_rec_t*> jobs) {
  std::erase_if(jobs, [](const auto* job) { return job->het_job_id != 0 || job->alloc_nodes > 0; });
  std::ranges::sort(jobs, {}, &slurmdb_job_rec_t::jobid);
  for (std::size_t first = 0; first < jobs.size(); ++first) {
    const slurmdb_job_rec_t& leader = *jobs[first];
    const Count count = count_components({.command_line = as_text(leader.submit_line)});
    if (count == 1 || first + count > jobs.size()) continue;
    const auto components = std::span(jobs).subspan(first, count);
    const auto belongs = [&](const slurmdb_job_rec_t* job) {
      return job->uid == leader.uid && job->jobid - leader.jobid < count &&
             as_text(job->submit_line) == as_text(leader.submit_line);
    };
    if (!std::ranges::all_of(components, belongs)) continue;
    for (slurmdb_job_rec_t* job : components) {
      job->het_job_id = leader.jobid;
      job->het_job_offset = job->jobid - leader.jobid;
    }
    first += count - 1;
  }
}

bool is_pending(const slurm_job_info_t& job) {
  return (job.job_state & JOB_STATE_BASE) == JOB_PENDING;
}

std::optional<MaybeUnlimited> time_of(std::uint32_t minutes) {
  if (minutes == NO_VAL || minutes == 0) return std::nullopt;
  return minutes == INFINITE ? MaybeUnlimited() : MaybeUnlimited(minutes);
}

}  // namespace

class History::Database {
 public:
  Database(std::string cluster, std::optional<std::uint32_t> uid) : cluster_{std::move(cluster)} {
    if (uid) uids_.push_back(std::to_string(*uid));
    errno = 0;
    connection_ = slurmdb_connection_get(nullptr);
    if (errno != 0) fail();
    slurmdb_qos_cond_t with_deleted{};
    const List all_qos = checked(slurmdb_qos_get(connection_, &with_deleted));
    for (const auto* qos : slurm::items_of<slurmdb_qos_rec_t>(all_qos.get()))
      qos_names[qos->id] = as_text(qos->name);
    slurmdb_tres_cond_t any{};
    const List all_tres = checked(slurmdb_tres_get(connection_, &any));
    for (const auto* tres : slurm::items_of<slurmdb_tres_rec_t>(all_tres.get())) {
      if (as_text(tres->type) == "gres" && as_text(tres->name) == "gpu")
        gpu_id = std::to_string(tres->id);
    }
  }
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() { slurmdb_connection_close(&connection_); }

  // For a final state these are the jobs that ended from `first` to `last`, so no job is in two
  // windows.
  List jobs(std::initializer_list<int> states, Time first, Time last) {
    Words numbers;
    for (const int state : states) numbers.push_back(std::to_string(state));
    const List state_list = list_of(numbers);
    const List cluster_list = list_of(cluster_);
    const List uid_list = list_of(uids_);
    slurmdb_job_cond_t wanted{};
    wanted.state_list = state_list.get();
    wanted.cluster_list = cluster_list.get();
    wanted.userid_list = uid_list.get();
    wanted.usage_start = first;
    wanted.usage_end = last;
    wanted.db_flags = SLURMDB_JOB_FLAG_NOTSET;
    wanted.flags = JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC | JOBCOND_FLAG_NO_DEFAULT_USAGE |
                   JOBCOND_FLAG_NO_WHOLE_HETJOB | JOBCOND_FLAG_DUP;
    return checked(slurmdb_jobs_get(connection_, &wanted));
  }

  std::unordered_map<std::uint32_t, std::string> qos_names;
  std::string gpu_id = "none";

 private:
  [[noreturn]] static void fail() { throw Failure(kExitUnavailable, slurm_strerror(errno)); }
  static List checked(slurm::SlurmList list) {
    if (list == nullptr) fail();
    return owned(list);
  }

  Words cluster_, uids_;
  void* connection_ = nullptr;
};

History::History(Controller& controller, const job_info_msg_t& queue, const AuditOptions& options,
                 std::optional<std::uint32_t> uid)
    : controller_(controller), options_(options), uid_(uid) {
  for (const slurm_job_info_t& job : std::span(queue.job_array, queue.record_count))
    unvisited_[job.job_id] = &job;
}

bool History::selects(const JobRecord& job) const {
  const auto names = [](const Words& filter, std::string_view list) {
    const auto entries = split(list);
    return filter.empty() || std::ranges::find_first_of(entries, filter, iequals) != entries.end();
  };
  return names(options_.accounts, job.account) && names(options_.partitions, job.partitions);
}

JobRecord History::record_of(const slurm_job_info_t& job) const {
  const std::uint32_t state = job.job_state & JOB_STATE_BASE;
  // A job that ends while it is pending gets a start time too, but no nodes.
  const bool started = state != JOB_PENDING && !as_text(job.nodes).empty();
  JobRecord record{
      .id = submitted_id(job, job.job_id),
      .uid = job.user_id,
      .gid = job.group_id,
      .component = job.het_job_id != 0 ? std::optional<Count>(job.het_job_offset) : std::nullopt,
      .tasks = job.array_bitmap != nullptr
                   ? static_cast<Count>(
                         std::max(slurm_bit_set_count(static_cast<bitstr_t*>(job.array_bitmap)), 1))
                   : 1,
      .submitted = job.submit_time,
      .eligible = job.eligible_time,
      .started = started ? job.start_time : 0,
      .ended = state > JOB_SUSPENDED ? job.end_time : 0,
      .cancelled = state == JOB_CANCELLED,
      .account = as_text(job.account),
      .partitions = as_text(job.partition),
      .qos = as_text(job.qos),
      .reservation = as_text(job.resv_name),
      .constraint = as_text(job.features),
      .admin_comment = as_text(job.admin_comment),
      .cpus = amount_in(job.tres_req_str, "cpu"),
      .nodes = amount_in(job.tres_req_str, "node"),
      .gpus = amount_in(job.tres_req_str, "gres/gpu"),
      .time = time_of(job.time_limit),
      .allocated_nodes = started ? job.num_nodes : 0,
      .allocated_cpus = started ? job.num_cpus : 0,
      .allocated_gpus = amount_in(job.tres_alloc_str, "gres/gpu"),
      .allocated_memory = amount_in(job.tres_alloc_str, "mem", parse_mib),
      .own_id = job.job_id};
  if ((job.bitflags & JOB_MEM_SET) != 0) record.memory = slurm::read_memory(job.pn_min_memory);
  record.selected = selects(record);
  return record;
}

void History::take(const slurmdb_job_rec_t& job, const Database& database, const Visit& visit) {
  const auto queued = unvisited_.find(job.jobid);
  const slurm_job_info_t* const live =
      queued != unvisited_.end() && queued->second->submit_time == job.submit ? queued->second
                                                                              : nullptr;
  // The queue knows a pending job better, and slurmdbd may not have heard yet that a job has ended.
  if (job.end == 0 && (live == nullptr || is_pending(*live))) return;
  // Slurm 22.05 records no start for a run that is requeued while its nodes power up.
  const Time start = job.start == NO_VAL ? job.end : job.start;
  const bool started = job.alloc_nodes > 0 && start != 0 && !as_text(job.tres_alloc_str).empty();
  const auto qos = database.qos_names.find(job.qosid);
  JobRecord record{
      .id = submitted_id(job, job.jobid),
      .uid = job.uid,
      .gid = job.gid,
      .component = job.het_job_id != 0 ? std::optional<Count>(job.het_job_offset) : std::nullopt,
      .tasks = tasks_in_mask(as_text(job.array_task_str)),
      .submitted = job.submit,
      .eligible = job.eligible == INFINITE ? 0 : job.eligible,
      .started = started ? start : 0,
      .ended = job.end,
      .cancelled = (job.state & JOB_STATE_BASE) == JOB_CANCELLED,
      .account = as_text(job.account),
      .partitions = as_text(job.partition),
      .qos = qos != database.qos_names.end() ? std::string_view(qos->second) : "",
      .reservation = as_text(job.resv_name),
      .constraint = as_text(job.constraints),
      .submit_line = as_text(job.submit_line),
      .admin_comment = as_text(job.admin_comment),
      .reason = SGATE_REASON_STRING(static_cast<job_state_reason>(job.state_reason_prev)),
      .cpus = job.req_cpus,
      .nodes = amount_in(job.tres_req_str, "4"),
      .gpus = amount_in(job.tres_req_str, database.gpu_id),
      .time = time_of(job.timelimit),
      .allocated_nodes = started ? job.alloc_nodes : 0,
      .allocated_cpus = amount_in(job.tres_alloc_str, "1"),
      .allocated_gpus = amount_in(job.tres_alloc_str, database.gpu_id),
      .allocated_memory = amount_in(job.tres_alloc_str, "2"),
      .own_id = job.jobid};
  if (job.req_mem != NO_VAL64 && (job.req_mem & ~MEM_PER_CPU) != 0)
    record.memory = slurm::read_memory(job.req_mem);
  // Slurm keeps a record of a job that it refused late, though that was never queued.
  const bool was_refused =
      !started && (job.state & JOB_STATE_BASE) == JOB_FAILED && job.end <= job.submit + 1;
  record.selected = selects(record);
  if (live != nullptr) {
    // slurmdbd gets the AdminComment only when the job ends.
    const JobRecord now = record_of(*live);
    record.admin_comment = now.admin_comment;
    record.ended = std::max(record.ended, now.ended);
    unvisited_.erase(queued);
  }
  if (!was_refused) visit(record);
}

void History::read_database(Time since, Time now, const Visit& visit,
                            const std::function<void(Time, Count)>& progress) {
  Database database(controller_.conf().cluster_name, uid_);
  Count all = 0;
  const auto take_all = [&](const List& jobs) {
    const auto records = slurm::items_of<slurmdb_job_rec_t>(jobs.get());
    join_components(records);
    for (const slurmdb_job_rec_t* job : records) take(*job, database, visit);
    all += records.size();
    return records.size();
  };
  // It goes back in time, since a month that begins empty and ends busy is the likelier one.
  for (Time last = now, window = kFirstWindow; last >= since;) {
    const Time first = std::max(last - window + 1, since);
    const Count found =
        take_all(database.jobs({JOB_COMPLETE, JOB_CANCELLED, JOB_FAILED, JOB_TIMEOUT, JOB_NODE_FAIL,
                                JOB_PREEMPTED, JOB_BOOT_FAIL, JOB_DEADLINE, JOB_OOM, JOB_REQUEUE},
                               first, last));
    progress(first, all);
    last = first - 1;
    if (found < kRecordsPerWindow / 2) window = std::min(window * 2, kLongestWindow);
    if (found > kRecordsPerWindow) window = std::max<Time>(window / 2, 1);
  }
  take_all(database.jobs({JOB_RUNNING}, now, now + 1));
}

std::string History::read(Time since, Time now, const Visit& visit,
                          const std::function<void(Time, Count)>& progress) {
  std::string problem;
  try {
    if (contains(as_text(controller_.conf().accounting_storage_type), "slurmdbd")) {
      read_database(since, now, visit, progress);
    } else {
      problem = "this cluster has no slurmdbd";
    }
  } catch (const Failure& failure) {
    problem = fmt::format("cannot ask slurmdbd: {}", failure.what());
  }
  for (const auto& [id, job] : unvisited_) {
    JobRecord record = record_of(*job);
    if (record.started == 0 && record.ended != 0 && (!record.cancelled || record.ended < since))
      continue;
    if (record.started == 0) record.request = &requests_.emplace_back(slurm::read_request(*job));
    if (record.ended == 0 || record.ended >= since) visit(record);
  }
  return problem;
}

}  // namespace sgate::cli
