// What the plugin does in a task that is about to start.
#include <fmt/core.h>
#include <unistd.h>

#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "spank/spank.hpp"

namespace sgate::spank {
namespace {

constexpr std::uint32_t kFirstSpecialStep = 0xfffffff0;

}  // namespace

std::uint32_t item(spank_t spank, spank_item_t which) {
  std::uint32_t value = 0;
  spank_get_item(spank, which, &value);
  return value;
}

bool is_job_step(spank_t spank) { return item(spank, S_JOB_STEPID) < kFirstSpecialStep; }

std::optional<std::string> job_variable(spank_t spank, const char* name) {
  std::string value(4096, '\0');
  if (spank_getenv(spank, name, value.data(), static_cast<int>(value.size())) != ESPANK_SUCCESS)
    return std::nullopt;
  value.resize(value.find('\0'));
  return value;
}

void show_whole_array(spank_t spank) {
  const auto whole = job_variable(spank, kWholeArrayVariable.data());
  if (!whole) return;
  spank_unsetenv(spank, kWholeArrayVariable.data());  // an array that the task submits is another
  const auto figures = split(*whole);
  constexpr std::array kNames{"SLURM_ARRAY_TASK_COUNT", "SLURM_ARRAY_TASK_MIN",
                              "SLURM_ARRAY_TASK_MAX", "SLURM_ARRAY_TASK_STEP"};
  for (std::size_t i = 0; i < std::min(figures.size(), kNames.size()); ++i)
    spank_setenv(spank, kNames.at(i), std::string(figures[i]).c_str(), 1);
}

void stop_if_overcommitted(spank_t spank, const StepRules& rules) {
  // Without --overcommit or --cpus-per-gpu, Slurm has checked the step itself, and the variables
  // below may be those of one component only, or of the job from whose shell srun was run.
  if (rules.overcommit == Overcommit::Yes || !is_job_step(spank) ||
      !(job_variable(spank, "SLURM_OVERCOMMIT") || job_variable(spank, "SLURM_CPUS_PER_GPU")))
    return;
  Count tasks = item(spank, S_JOB_TOTAL_TASK_COUNT);
  Count cpus = total_of(job_variable(spank, "SLURM_JOB_CPUS_PER_NODE").value_or(""));
  const bool in_all = cpus > 0 && tasks > cpus;
  if (!in_all) {
    tasks = item(spank, S_JOB_LOCAL_TASK_COUNT);
    cpus = parse_count(job_variable(spank, "SLURM_CPUS_ON_NODE").value_or("")).value_or(tasks);
    if (!job_variable(spank, "SLURM_OVERCOMMIT") || tasks <= cpus) return;
  }
  if (item(spank, in_all ? S_TASK_GLOBAL_ID : S_TASK_ID) == 0) {
    fmt::print(stderr,
               "sgate: this step puts {} tasks on {} CPUs, which a site rule forbids "
               "(Overcommit=no); start fewer tasks, or ask for more CPUs\n",
               tasks, cpus);
  }
  // Returning an error would not stop the task, as Slurm ignores the failure of an optional plugin.
  // This process is the task itself, so exiting does not harm the node.
  if (rules.mode == Mode::Enforce) _exit(1);
}

}  // namespace sgate::spank
