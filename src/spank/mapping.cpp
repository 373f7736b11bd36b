// MpiMapping: the mapping policy that Open MPI's mpirun finds in its environment.
#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <map>

#include "core/util/strings.hpp"
#include "spank/spank.hpp"

namespace sgate::spank {
namespace {

// Open MPI 4 reads the first, and Open MPI 5 the second, in which a socket is called a package.
constexpr const char* kMapping = "OMPI_MCA_rmaps_base_mapping_policy";
constexpr const char* kPrteMapping = "PRTE_MCA_rmaps_default_mapping_policy";
// A copy of the kMapping that sgate set. A mapping that differs from it is the user's.
constexpr const char* kOwnMapping = "SLURM_SGATE_MAPPING";
constexpr std::array kOtherSpellings{"PRTE_MCA_mapby", "OMPI_MCA_mapby",
                                     "OMPI_MCA_rmaps_default_mapping_policy"};

using Variable = std::optional<std::string>;

// Open MPI 5 copes with uneven sockets, so it never needs to map by core.
Variable for_prte(const Variable& mapping) {
  return mapping == "socket" || mapping == "core" ? "package" : mapping;
}

// A variable would override such a file, so sgate must then set none.
bool chosen_in_file(const std::string& path) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const auto words = split(line, " \t=");
    if (!words.empty() && !words[0].starts_with('#') &&
        (words[0].ends_with("_mapping_policy") || words[0] == "mapby"))
      return true;
  }
  return false;
}

// The environment of a task, or with no handle that of this process.
struct Environment {
  spank_t task = nullptr;

  [[nodiscard]] Variable get(const char* name) const {
    if (task != nullptr) return job_variable(task, name);
    const char* const value = std::getenv(name);
    return value != nullptr ? Variable(value) : std::nullopt;
  }
  void set(const char* name, const Variable& value) const {
    if (task == nullptr) {
      value ? setenv(name, value->c_str(), 1) : unsetenv(name);
    } else {
      value ? spank_setenv(task, name, value->c_str(), 1) : spank_unsetenv(task, name);
    }
  }
};

// Where the user has chosen a mapping for either version, sgate takes back what it set.
void write_mapping(const Environment& environment, const StepRules& rules, std::string mapping) {
  const Variable own = environment.get(kOwnMapping);
  if (rules.mapping == MpiMapping::Off && !own) return;
  const std::string home = environment.get("HOME").value_or("");
  const Variable current = environment.get(kMapping);
  const Variable prte = environment.get(kPrteMapping);
  const bool is_the_users =
      current != own || (prte && prte != for_prte(own)) ||
      std::ranges::any_of(kOtherSpellings,
                          [&](const char* name) { return environment.get(name).has_value(); }) ||
      chosen_in_file(home + "/.openmpi/mca-params.conf") ||
      chosen_in_file(home + "/.prte/mca-params.conf");
  const Variable wanted =
      rules.mapping == MpiMapping::Off || is_the_users ? Variable() : std::move(mapping);
  if (current == own) environment.set(kMapping, wanted);
  if (!prte || prte == for_prte(own)) environment.set(kPrteMapping, for_prte(wanted));
  environment.set(kOwnMapping, wanted);
}

// The job's cores on all nodes. SPANK tells only this node's, so the other nodes are assumed to
// have as many threads per core.
Count job_cores(spank_t spank) {
  const char* cores = nullptr;
  if (spank_get_item(spank, S_JOB_ALLOC_CORES, &cores) != ESPANK_SUCCESS || cores == nullptr)
    return 0;
  const std::string cpus = job_variable(spank, "SLURM_JOB_CPUS_PER_NODE").value_or("");
  const Count here = item_of(cpus, is_job_step(spank) ? item(spank, S_JOB_NODEID) : 0);
  return here == 0 ? 0 : divide_up(multiply(total_of(cpus), size_of(cores)), here);
}

// Only this node's cores can be seen, so a job on several may always be uneven.
bool splits_evenly(spank_t spank) {
  cpu_set_t own;
  if (job_variable(spank, "SLURM_JOB_NUM_NODES") != "1" ||
      sched_getaffinity(0, sizeof own, &own) != 0)
    return false;
  std::map<int, Count> by_socket;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &own)) continue;
    int socket = 0;
    std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/physical_package_id", cpu)) >>
        socket;
    ++by_socket[socket];
  }
  return std::ranges::all_of(
      by_socket, [&](const auto& entry) { return entry.second == by_socket.begin()->second; });
}

}  // namespace

void set_mapping_in_salloc(const StepRules& rules) {
  write_mapping({}, rules, std::string(mapping_for(0, 0, true)));
}

void set_mapping(spank_t spank, const StepRules& rules) {
  // A step keeps the mapping that it inherits: mpirun starts its daemons with srun, one per node,
  // so a step's task count need not be the number of MPI ranks.
  const Variable inherited = is_job_step(spank) ? job_variable(spank, kOwnMapping) : std::nullopt;
  const Count ranks = parse_count(job_variable(spank, "SLURM_NTASKS").value_or("")).value_or(0);
  const Count cores = job_cores(spank);
  const bool is_even =
      rules.mapping == MpiMapping::Off || inherited || ranks != cores || splits_evenly(spank);
  write_mapping({spank}, rules,
                inherited.value_or(std::string(mapping_for(ranks, cores, is_even))));
}

}  // namespace sgate::spank
