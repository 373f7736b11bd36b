#include "slurm/job.hpp"

#include <cerrno>
#include <cstring>

#include "core/util/strings.hpp"
#include "slurm/behaviour.hpp"
#include "slurm/coverage.hpp"

namespace sgate::slurm {
namespace {

// The start of a script or command line, which holds the options. The rest may be megabytes.
std::string_view head(const char* text) {
  constexpr std::size_t kHead = 16384;
  return text != nullptr ? std::string_view(text, strnlen(text, kHead)) : std::string_view();
}

// Slurm passes over a spelling that its release does not know.
std::string_view as_gres(std::string_view text) {
  return kGresHasSlash || contains(text, "gres:") ? text : "";
}

// slurmrestd and libslurm may leave out the tasks or the CPUs, which Slurm works out after the
// hook.
void read_counts(Request& request, const job_desc_msg_t& job) {
  const bool knows_nodes =
      request.min_nodes || (kMissingTasksFollowOneNode && job.req_nodes == nullptr);
  const Count nodes = request.min_nodes.value_or(1);
  const Count on_nodes = multiply(nodes, request.tasks_per_node.value_or(0));
  request.tasks_follow_nodes = request.tasks_per_node && (job.bitflags & JOB_NTASKS_SET) == 0 &&
                               request.tasks.value_or(on_nodes) == on_nodes;
  if (!request.tasks && request.tasks_per_gpu && kMissingTasksFollowOneNode)
    request.tasks = multiply(nodes, *request.tasks_per_gpu);
  if (!request.tasks && request.tasks_per_node && knows_nodes) request.tasks = on_nodes;
  if (request.tasks == Count{0}) request.tasks.reset();  // by --nodes=0-4

  request.min_cpus = given(job.min_cpus).value_or(nodes);
  const Count of_tasks =
      multiply(request.tasks.value_or(request.min_cpus), request.cpus_per_task.value_or(1));
  if (job.overcommit == NO_VAL8 &&
      (job.min_cpus == NO_VAL ? kMissingCpusFollowTasks : request.tasks > request.min_cpus))
    request.min_cpus = of_tasks;
  // Up to max_cpus, which sbatch never sends, each task gets its CPUs despite a lower min_cpus.
  if (request.tasks)
    request.min_cpus =
        std::max(request.min_cpus, std::min(given(job.max_cpus).value_or(0), of_tasks));
}

void read_layout(Request& request, const job_desc_msg_t& job) {
  request.tasks = given(job.num_tasks);
  request.cpus_per_task = given(job.cpus_per_task);
  if (job.min_nodes < NO_VAL) request.min_nodes = job.min_nodes;
  request.max_nodes = given(job.max_nodes);
  if (job.max_nodes == INFINITE) request.max_nodes = INFINITE;  // here Slurm takes it as a number
  request.use_min_nodes = (job.bitflags & USE_MIN_NODES) != 0;
  // From 26.05 the task count stands in for a missing maximum, so -N0 -n4 gets nodes. On 22.05 a
  // job with -N0 gets those of its --nodelist.
  if (kBehaviour.tasks_are_max_nodes && request.takes_no_nodes() && request.tasks) {
    request.max_nodes = request.tasks;
    request.use_min_nodes = true;
  }
  if (request.takes_no_nodes() && !request.required_nodes.empty()) request.min_nodes.reset();
  request.mincpus = given(job.pn_min_cpus);
  if (job.pn_min_cpus == INFINITE16) request.mincpus = INFINITE16;  // a number here too
  request.tasks_per_node = given(job.ntasks_per_node);
  request.tasks_per_socket = given(job.ntasks_per_socket);
  request.tasks_per_gpu = given(job.ntasks_per_tres);
  if (job.ntasks_per_core == INFINITE16 || job.ntasks_per_core == 0)
    request.tasks_per_core = MaybeUnlimited::unlimited();
  if (given(job.ntasks_per_core)) request.tasks_per_core = MaybeUnlimited(job.ntasks_per_core);
  request.sockets_per_node = given(job.sockets_per_node);
  request.cores_per_socket = given(job.cores_per_socket);
  request.threads_per_core = given(job.threads_per_core);

  request.overcommit = job.overcommit != NO_VAL8 && job.overcommit != 0;
  read_counts(request, job);

  request.oversubscribe = job.shared == JOB_SHARED_OK;
  request.exclusive = job.shared == JOB_SHARED_NONE || (job.reboot != NO_VAL16 && job.reboot != 0);
  request.exclusive_to_owner = job.shared == JOB_SHARED_USER || job.shared == JOB_SHARED_MCS;
  request.enforces_binding = (job.bitflags & GRES_ENFORCE_BIND) != 0;
  request.disables_binding = (job.bitflags & GRES_DISABLE_BIND) != 0;

  request.spread_job = (job.bitflags & SPREAD_JOB) != 0;
  request.contiguous = given(job.contiguous).has_value();
  if (job.core_spec != NO_VAL16) {
    request.core_spec = {.count = static_cast<Count>(job.core_spec & ~CORE_SPEC_THREAD),
                         .threads = (job.core_spec & CORE_SPEC_THREAD) != 0};
  }
  const std::uint32_t distribution = job.task_dist == NO_VAL ? 0 : job.task_dist;
  const std::uint32_t base = distribution & SLURM_DIST_STATE_BASE;
  request.plane_or_arbitrary = base == SLURM_DIST_PLANE || base == SLURM_DIST_ARBITRARY;
  if (base == SLURM_DIST_PLANE) request.plane_size = given(job.plane_size);
  const auto over_sockets = [&](std::uint32_t like) {
    return (distribution & SLURM_DIST_SOCKMASK) == (like & SLURM_DIST_SOCKMASK);
  };
  if (over_sockets(SLURM_DIST_BLOCK_BLOCK)) request.socket_distribution = SocketDistribution::Block;
  if (over_sockets(SLURM_DIST_BLOCK_CYCLIC) || over_sockets(SLURM_DIST_BLOCK_CFULL))
    request.socket_distribution = SocketDistribution::Cyclic;
}

// For a plain task count, some releases report their estimate of the nodes as the top of the node
// range: -n 12 shows as NumNodes=2-2. It cannot be told from -N 1-2, nor -n 5 from -N 1 -n 5.
bool may_report_estimate_as_max_nodes(const slurm_job_info_t& job, std::uint32_t min_nodes) {
  // Only a maximum of the user's own can hold a job on one node below MinNodes.
  // Slurm 23.11 calls that PartitionConfig.
  if ((job.state_reason == WAIT_PART_NODE_LIMIT || job.state_reason == WAIT_PART_CONFIG) &&
      job.max_nodes == 1)
    return false;
  return kShowsEstimateAsMaxNodes && job.max_nodes == job.num_nodes &&
         (job.num_nodes > min_nodes || min_nodes == 1) && !given(job.ntasks_per_node) &&
         job.cpus_per_task <= 1 && !given(job.ntasks_per_core);
}

}  // namespace

Request read_request(const job_desc_msg_t& job) {
  Request request;
  request.uid = job.user_id;
  request.gid = job.group_id;
  request.name = as_text(job.name);
  request.account = as_text(job.account);
  request.partitions = as_text(job.partition);
  request.qos = as_text(job.qos);
  request.reservation = as_text(job.reservation);
  request.constraint = as_text(job.features);
  request.batch_features = as_text(job.batch_features);
  request.prefer = as_text(job.prefer);
  request.prefers_nothing = job.prefer != nullptr && request.prefer.empty();
  request.required_nodes = as_text(job.req_nodes);
  request.excluded_nodes = as_text(job.exc_nodes);
  request.array = as_text(job.array_inx);
  const auto is_empty = [](const char* text) { return text != nullptr && *text == '\0'; };
  request.given_empty = {
      .partition = job.partition != nullptr && job.partition[strspn(job.partition, ",")] == '\0',
      .account = is_empty(job.account),
      .qos = is_empty(job.qos),
      .nodelist = is_empty(job.req_nodes)};
  request.command_line = head(job.submit_line);
  request.script = head(job.script);
  read_layout(request, job);
#if SGATE_SLURM_AT_LEAST(23, 2)
  request.node_counts = as_text(job.job_size_str);
#endif
#if SGATE_SLURM_AT_LEAST(24, 5)
  request.segment = given(job.segment_size).value_or(0);
#endif

  if (job.pn_min_memory != NO_VAL64) request.memory = read_memory(job.pn_min_memory);
  request.tmp_disk = given(job.pn_min_tmp_disk).value_or(0);
  for (const auto& [text, amount] : {std::pair(job.tres_per_job, &GresRequest::per_job),
                                     {job.tres_per_node, &GresRequest::per_node},
                                     {job.tres_per_socket, &GresRequest::per_socket},
                                     {job.tres_per_task, &GresRequest::per_task}}) {
    if (text != nullptr) read_gres(request, as_gres(text), amount);
  }
  if (request.tasks_per_gpu && request.tasks &&
      std::ranges::none_of(request.gres, &GresRequest::is_gpu)) {
    request.gres.push_back({.name = "gpu",
                            .spelling = "gpu",
                            .per_job = divide(*request.tasks, *request.tasks_per_gpu)});
  }
  if (job.cpus_per_tres != nullptr) request.cpus_per_gpu = read_per_gpu(as_gres(job.cpus_per_tres));
  if (job.mem_per_tres != nullptr) request.memory_per_gpu = read_per_gpu(as_gres(job.mem_per_tres));
  if (job.licenses != nullptr) read_licenses(request, job.licenses);

  if (job.time_limit != NO_VAL)
    request.time =
        job.time_limit == INFINITE ? MaybeUnlimited::unlimited() : MaybeUnlimited(job.time_limit);
  request.time_min = given(job.time_min);
  if (job.time_min == INFINITE) request.time_min = kUnlimitedTimeMin;
  request.begin = job.begin_time;
  request.deadline = job.deadline;
  request.dependency = as_text(job.dependency);
  request.held = job.priority == 0;
  request.immediate = job.immediate != 0;
  // What a job gets with a range of CPUs is known only as far as caps need.
  const bool has_range_of_cpus = given(job.max_cpus) > given(job.min_cpus);
  request.beyond_model = has_range_of_cpus ? Beyond::Verdict : beyond_model(job);
  request.has_tres_per_task = job.tres_per_task != nullptr;
  // Older releases refuse the newer spelling of --tres-per-task, so no other change is a fix.
  if (!kGresHasSlash && as_text(job.tres_per_task).find_first_of("/=") != std::string_view::npos) {
    request.refused_tres = job.tres_per_task;
    request.beyond_model = Beyond::Verdict;
  }
  return request;
}

Request read_request(const slurm_job_info_t& job) {
  // num_cpus and num_nodes of a pending job are the scheduler's last guess.
  const auto asked = [&](std::string_view resource) -> std::uint32_t {
    for (const std::string_view item : split(as_text(job.tres_req_str))) {
      if (item.starts_with(resource))
        return static_cast<std::uint32_t>(parse_scaled(item.substr(resource.size())).value_or(1));
    }
    return 1;
  };
  job_desc_msg_t desc;
  slurm_init_job_desc_msg(&desc);
  copy_common_fields(desc, job);
  desc.qos = job.qos;
  desc.begin_time = job.state_reason == WAIT_TIME ? job.eligible_time : 0;
  desc.bitflags = job.bitflags;
  desc.shared = job.shared;
  desc.min_nodes = asked("node=");
  desc.min_cpus = asked("cpu=");
  copy_details(desc, job);
  copy_layout(desc, job);
  drop_implicit_max_nodes(desc);
  const bool max_nodes_is_hidden = may_report_estimate_as_max_nodes(job, desc.min_nodes);
  if (max_nodes_is_hidden) desc.max_nodes = NO_VAL;
  if ((job.bitflags & JOB_NTASKS_SET) != 0) desc.num_tasks = job.num_tasks;
  if ((job.bitflags & JOB_CPUS_SET) != 0 || job.cpus_per_task > 1)
    desc.cpus_per_task = job.cpus_per_task;
  if ((job.bitflags & JOB_MEM_SET) != 0) desc.pn_min_memory = job.pn_min_memory;
  desc.pn_min_cpus = job.pn_min_cpus;
  const auto tasks = desc.num_tasks != NO_VAL ? given(desc.num_tasks) : given(job.ntasks_per_node);
  desc.overcommit = tasks > Count{desc.min_cpus} ? 1 : 0;

  Request request = read_request(desc);
  request.queued_in = request.partitions;
  request.max_nodes_is_hidden = max_nodes_is_hidden;
  request.submitted = job.submit_time;
  request.interactive = job.batch_flag == 0;
  if (request.tasks && !request.overcommit)
    request.min_cpus =
        std::max(request.min_cpus, multiply(*request.tasks, request.cpus_per_task.value_or(1)));
  return request;
}

void drop_implicit_max_nodes([[maybe_unused]] job_desc_msg_t& queued) {
#if SGATE_SLURM_AT_LEAST(26, 5)
  if ((queued.bitflags & JOB_IMPLICIT_MAX_NODES) != 0) queued.max_nodes = NO_VAL;
#endif
}

int error_number(ErrorCode code) {
  switch (code) {
    case ErrorCode::AccountingPolicy:
      return ESLURM_ACCOUNTING_POLICY;
    case ErrorCode::InvalidPartition:
      return ESLURM_INVALID_PARTITION_NAME;
    case ErrorCode::NoDefaultPartition:
      return ESLURM_DEFAULT_PARTITION_NOT_SET;
    case ErrorCode::InvalidAccount:
      return ESLURM_INVALID_ACCOUNT;
    case ErrorCode::PartitionAssociation:
      return ESLURM_PARTITION_ASSOC;
    case ErrorCode::InvalidQos:
      return ESLURM_INVALID_QOS;
    case ErrorCode::AccessDenied:
      return ESLURM_ACCESS_DENIED;
    case ErrorCode::TooManyCpus:
      return ESLURM_TOO_MANY_REQUESTED_CPUS;
    case ErrorCode::InvalidNodeCount:
      return ESLURM_INVALID_NODE_COUNT;
    case ErrorCode::NodesNotInPartition:
      return ESLURM_REQUESTED_NODES_NOT_IN_PARTITION;
    case ErrorCode::InvalidTime:
      return ESLURM_INVALID_TIME_LIMIT;
    case ErrorCode::InvalidTimeMin:
      return ESLURM_INVALID_TIME_MIN_LIMIT;
    case ErrorCode::InvalidMemory:
      return ESLURM_INVALID_TASK_MEMORY;
    case ErrorCode::InvalidArray:
      return ESLURM_INVALID_ARRAY;
    case ErrorCode::InvalidLicenses:
      return ESLURM_INVALID_LICENSES;
    case ErrorCode::PartitionConfiguration:
      return ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE;
    case ErrorCode::NodeConfiguration:
      return ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
    case ErrorCode::DuplicateJob:
      return ESLURM_DUPLICATE_JOB_ID;
    case ErrorCode::TryAgain:
      return EAGAIN;
  }
  return SLURM_ERROR;
}

}  // namespace sgate::slurm
