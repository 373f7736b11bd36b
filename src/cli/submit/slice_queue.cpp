#include "cli/submit/slice_queue.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <span>

#include "cli/rpc/controller.hpp"
#include "cli/sbatch/errors.hpp"
#include "cli/sbatch/recovery.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

// Allows for the time that an answer takes, and for clocks that differ a little.
constexpr Count kSecondsOfDoubt = 30;

// As sbatch --wait counts it.
int exit_code_of(std::uint32_t wait_status) {
  const auto status = static_cast<int>(wait_status);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

// A record stands for one task, or for all those that have not yet started.
Indices indices_of(const slurm_job_info_t& record) {
  auto* const pending = static_cast<bitstr_t*>(record.array_bitmap);
  if (pending == nullptr)
    return record.array_task_id != NO_VAL ? Indices{record.array_task_id} : Indices();
  Indices indices;
  for (std::int64_t index = 0, size = slurm_bit_size(pending); index < size; ++index) {
    if (slurm_bit_test(pending, index) != 0) indices.push_back(static_cast<Count>(index));
  }
  return indices;
}

struct QueuedArray {
  Indices indices;
  Count active = 0;
  std::map<Count, int> exit_codes;
  bool has_started = false;
};

std::map<std::uint32_t, QueuedArray> arrays_of(Journal& journal) {
  const auto queue = Controller::jobs(getuid());
  const std::string script = journal.script_path();
  std::map<std::uint32_t, QueuedArray> arrays;
  for (const slurm_job_info_t& record : std::span(queue->job_array, queue->record_count)) {
    // Some releases put the script's arguments after its path.
    if (record.array_job_id == 0 || (!slurm::as_text(record.command).starts_with(script) &&
                                     journal.slices.find(record.array_job_id) == nullptr))
      continue;
    QueuedArray& array = arrays[record.array_job_id];
    const std::uint32_t state = record.job_state & JOB_STATE_BASE;
    array.has_started |= state != JOB_PENDING && !slurm::as_text(record.nodes).empty();
    for (const Count index : indices_of(record)) {
      array.indices.push_back(index);
      if (state <= JOB_SUSPENDED) {
        ++array.active;
      } else {
        array.exit_codes[index] =
            state == JOB_COMPLETE ? 0 : std::max(exit_code_of(record.exit_code), 1);
      }
    }
  }
  return arrays;
}

}  // namespace

void look_at_queue(Journal& journal, bool user_holds, Count min_job_age) {
  std::map<std::uint32_t, QueuedArray> arrays = arrays_of(journal);
  const std::time_t now = std::time(nullptr);
  std::vector<std::uint32_t> lost;
  for (const Slice& slice : journal.slices.sent) {
    // Only a crash makes Slurm forget a job that it could not have purged yet.
    const bool is_too_young =
        min_job_age == 0 || now + static_cast<std::time_t>(kSecondsOfDoubt) <
                                slice.submitted + static_cast<std::time_t>(min_job_age);
    if (!slice.ended && !arrays.contains(slice.job) &&
        (is_too_young || (slice.share == 0 && !user_holds)))
      lost.push_back(slice.job);
  }
  for (const std::uint32_t job : lost) journal.take_back(job);

  for (auto& [job, array] : arrays) {
    if (journal.slices.find(job) != nullptr || (array.active == 0 && !array.has_started)) continue;
    std::ranges::sort(array.indices);
    if (journal.slices.are_unsent(array.indices)) {
      journal.add({job, array.indices, now - static_cast<std::time_t>(min_job_age)});
    } else if (array.active > 0) {
      cancel_job(job);
    }
  }

  for (Slice& slice : journal.slices.sent) {
    if (slice.ended) continue;
    QueuedArray& array = arrays[slice.job];
    slice.active = array.active;
    if (array.has_started && !std::exchange(slice.has_started, true)) journal.save(slice);
    for (const auto& [index, code] : array.exit_codes) slice.exit_codes[index] = code;
    if (slice.active > 0) continue;
    int highest = 0;
    for (const auto& [index, code] : slice.exit_codes) highest = std::max(highest, code);
    if (highest > 0 || slice.exit_codes.size() == slice.indices.size()) slice.exit_code = highest;
    slice.ended = true;
    slice.exit_codes.clear();
    journal.save(slice);
  }
}

bool update_slice(std::uint32_t job, Count share, bool releases) {
  std::string id = std::to_string(job);
  std::string throttle = std::to_string(share);
  job_desc_msg_t update;
  slurm_init_job_desc_msg(&update);
  update.job_id_str = id.data();
  if (share > 0) update.array_inx = throttle.data();
  if (releases) update.priority = INFINITE;
  job_array_resp_msg_t* reply = nullptr;
  int error = slurm_update_job2(&update, &reply) == SLURM_SUCCESS ? 0 : errno;
  const auto has_ended = [](int code) {
    return code == ESLURM_JOB_FINISHED || code == ESLURM_ALREADY_DONE;
  };
  for (std::uint32_t i = 0; reply != nullptr && i < reply->job_array_count; ++i) {
    const auto code = static_cast<int>(reply->error_code[i]);
    if (code != 0 && !has_ended(code)) error = code;
  }
  if (reply != nullptr) slurm_free_job_array_resp(reply);
  if (error == 0 || has_ended(error) || error == ESLURM_INVALID_JOB_ID)
    return error != ESLURM_INVALID_JOB_ID;
  throw Failure(is_lost_connection(slurm_strerror(error)) ? kExitUnavailable : kExitNever,
                fmt::format("cannot {} job {}: {}", releases ? "release" : "raise the throttle of",
                            job, slurm_strerror(error)));
}

std::optional<int> recorded_exit_code(const Slice& slice) {
  Controller controller;
  if (!contains(slurm::as_text(controller.conf().accounting_storage_type), "slurmdbd"))
    return std::nullopt;
  using List = std::unique_ptr<std::remove_pointer_t<slurm::SlurmList>, void (*)(slurm::SlurmList)>;
  const List jobs(slurm_list_create(nullptr), slurm_list_destroy);
  const List clusters(slurm_list_create(nullptr), slurm_list_destroy);
  slurm_selected_step_t array{};
  array.array_task_id = array.het_job_offset = array.step_id.step_id = array.step_id.step_het_comp =
      NO_VAL;
  array.step_id.job_id = slice.job;
  slurm_list_append(jobs.get(), &array);
  slurm_list_append(clusters.get(), controller.conf().cluster_name);
  slurmdb_job_cond_t wanted{};
  wanted.step_list = jobs.get();
  wanted.cluster_list = clusters.get();
  wanted.db_flags = SLURMDB_JOB_FLAG_NOTSET;
  wanted.flags = JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC | JOBCOND_FLAG_NO_DEFAULT_USAGE;
  void* connection = slurmdb_connection_get(nullptr);
  const List records(slurmdb_jobs_get(connection, &wanted), slurm_list_destroy);
  slurmdb_connection_close(&connection);
  int highest = 0;
  Count completed = 0;
  for (const auto* record : slurm::items_of<slurmdb_job_rec_t>(records.get())) {
    const std::uint32_t state = record->state & JOB_STATE_BASE;
    if (state == JOB_COMPLETE) ++completed;
    if (state > JOB_COMPLETE) highest = std::max({highest, exit_code_of(record->exitcode), 1});
  }
  return highest > 0 || completed >= slice.indices.size() ? std::optional(highest) : std::nullopt;
}

}  // namespace sgate::cli
