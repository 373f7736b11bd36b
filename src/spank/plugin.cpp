// The symbols that SPANK looks up. Each reports success whatever happens, since a failure in the
// wrong place drains the node.
#include <cerrno>

#include "core/output/protocol.hpp"
#include "spank/spank.hpp"

extern "C" {
// SPANK_PLUGIN's constants would be private to this file without these.
extern const char plugin_name[];
extern const char plugin_type[];
extern const unsigned int plugin_version;
extern const unsigned int spank_plugin_version;
SPANK_PLUGIN(sgate, 1)
}

namespace {

using namespace sgate;

template <class Work>
int guarded(Work work) noexcept {
  try {
    work();
  } catch (...) {
    slurm_debug("sgate: internal fault; the job goes on");
  }
  return ESPANK_SUCCESS;
}

bool runs_in(std::string_view program) { return program == program_invocation_short_name; }

StepRules rules_for(spank_t spank, int count, char** arguments) {
  const char* const name = kStepRulesVariable.data();
  const char* const local = spank_context() == S_CTX_LOCAL ? std::getenv(name) : nullptr;
  const std::string sent = spank_remote(spank) == 1 ? spank::job_variable(spank, name).value_or("")
                           : local != nullptr       ? local
                                                    : "";
  std::vector<std::string> problems;
  const StepRules rules = step_rules({arguments, arguments + count}, sent, problems);
  // Only slurmd logs a faulty plugstack.conf line, because workflow managers parse sbatch's output.
  if (spank_context() == S_CTX_SLURMD) {
    for (const std::string& problem : problems) slurm_error("sgate: %s", problem.c_str());
  }
  return rules;
}

// Registers `sbatch --once`. It needs no callback: SPANK puts the option into the job's SPANK
// environment, where the job_submit plugin reads it.
void register_once_option(spank_t spank) {
  static char name[] = "once";
  static char argument[] = "KEY";
  static char usage[] =
      "Refuse if you have a job with this key; by default the script, the options and the "
      "directory";
  static spank_option option{name, argument, usage, 2, 0, nullptr};
  spank_option_register(spank, &option);
}

}  // namespace

extern "C" {

int slurm_spank_init(spank_t spank, int count, char** arguments) {
  return guarded([&] {
    if (spank_context() == S_CTX_SLURMD) rules_for(spank, count, arguments);
    if (spank_context() == S_CTX_ALLOCATOR && !runs_in("salloc") && !runs_in("scrontab"))
      register_once_option(spank);
  });
}

int slurm_spank_init_post_opt(spank_t spank, int count, char** arguments) {
  return guarded([&] {
    if (spank_context() == S_CTX_LOCAL)
      spank::pace_step(rules_for(spank, count, arguments).step_rate);
    if (const char* const attempt = std::getenv(kAttemptVariable.data());
        attempt != nullptr && spank_context() == S_CTX_ALLOCATOR)
      spank_job_control_setenv(spank, kSpankAttemptVariable.data(), attempt, 1);
    if (runs_in("salloc")) spank::set_mapping_in_salloc(rules_for(spank, count, arguments));
  });
}

int slurm_spank_task_init(spank_t spank, int count, char** arguments) {
  return guarded([&] {
    const StepRules rules = rules_for(spank, count, arguments);
    spank::stop_if_overcommitted(spank, rules);
    spank::set_mapping(spank, rules);
    spank::show_whole_array(spank);
  });
}

}  // extern "C"
