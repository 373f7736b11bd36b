// What the plugin does in a task that is about to start.
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "spank/spank.hpp"

namespace sgate::spank {
namespace {

constexpr const char* kMapping = "OMPI_MCA_rmaps_base_mapping_policy";
// A copy of the mapping that sgate set. If kMapping differs from it, the user chose the mapping.
constexpr const char* kOwnMapping = "SLURM_SGATE_MAPPING";
constexpr std::uint32_t kFirstSpecialStep = 0xfffffff0;  // batch, extern and interactive

std::uint32_t item(spank_t spank, spank_item_t which) {
  std::uint32_t value = 0;
  spank_get_item(spank, which, &value);
  return value;
}

// Whether the user chose a mapping in Open MPI's per-user file. sgate must then set none, because
// the environment variable would override the file.
bool chosen_in_file(const std::string& home) {
  std::ifstream file(home + "/.openmpi/mca-params.conf");
  for (std::string line; std::getline(file, line);) {
    const auto words = split(line, " \t=");
    if (!words.empty() && words[0] == "rmaps_base_mapping_policy") return true;
  }
  return false;
}

// The job's cores on all nodes. SPANK tells only this node's, so the other nodes are assumed to
// have as many threads per core.
Count job_cores(spank_t spank) {
  const char* cores = nullptr;
  if (spank_get_item(spank, S_JOB_ALLOC_CORES, &cores) != ESPANK_SUCCESS || cores == nullptr)
    return 0;
  const std::string cpus = job_variable(spank, "SLURM_JOB_CPUS_PER_NODE").value_or("");
  const Count here =
      item_of(cpus, item(spank, S_JOB_STEPID) >= kFirstSpecialStep ? 0 : item(spank, S_JOB_NODEID));
  return here == 0 ? 0 : divide_up(multiply(total_of(cpus), size_of(cores)), here);
}

}  // namespace

std::optional<std::string> job_variable(spank_t spank, const char* name) {
  std::string value(4096, '\0');
  if (spank_getenv(spank, name, value.data(), static_cast<int>(value.size())) != ESPANK_SUCCESS)
    return std::nullopt;
  value.resize(value.find('\0'));
  return value;
}

void set_mapping_in_salloc(const StepRules& rules) {
  const char* const home = std::getenv("HOME");
  if (rules.mapping == MpiMapping::Off || std::getenv(kMapping) != nullptr ||
      (home != nullptr && chosen_in_file(home)))
    return;
  for (const char* name : {kMapping, kOwnMapping})
    setenv(name, std::string(mapping_for(0, 0)).c_str(), 1);
}

void set_mapping(spank_t spank, const StepRules& rules) {
  const auto current = job_variable(spank, kMapping);
  if (current != job_variable(spank, kOwnMapping)) return;
  if (rules.mapping == MpiMapping::Off ||
      chosen_in_file(job_variable(spank, "HOME").value_or(""))) {
    if (current) {
      for (const char* name : {kMapping, kOwnMapping}) spank_unsetenv(spank, name);
    }
    return;
  }
  const Count ranks = parse_count(job_variable(spank, "SLURM_NTASKS").value_or("")).value_or(0);
  // A step keeps the mapping that it inherits: mpirun starts its daemons with srun, one per node,
  // so a step's task count need not be the number of MPI ranks.
  if (current && item(spank, S_JOB_STEPID) < kFirstSpecialStep) return;
  const std::string mapping(mapping_for(ranks, job_cores(spank)));
  for (const char* name : {kMapping, kOwnMapping}) spank_setenv(spank, name, mapping.c_str(), 1);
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
  if (rules.overcommit == Overcommit::Yes || item(spank, S_JOB_STEPID) >= kFirstSpecialStep) return;
  Count tasks = item(spank, S_JOB_TOTAL_TASK_COUNT);
  Count cpus = total_of(job_variable(spank, "SLURM_JOB_CPUS_PER_NODE").value_or(""));
  const bool in_all = cpus > 0 && tasks > cpus;
  if (!in_all) {
    tasks = item(spank, S_JOB_LOCAL_TASK_COUNT);
    cpus = parse_count(job_variable(spank, "SLURM_CPUS_ON_NODE").value_or("")).value_or(tasks);
    // Without --overcommit Slurm has checked this itself.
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
