#include "job_submit/once_keys.hpp"

#include "core/gate/once_key.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "job_submit/state.hpp"
#include "job_submit/variables.hpp"

namespace sgate::controller {
namespace {

using slurm::as_text;

constexpr std::string_view kOnceOption = "_SLURM_SPANK_OPTION_sgate_once";
constexpr std::string_view kExportedOnceOption = "SLURM_SPANK__SLURM_SPANK_OPTION_sgate_once";

// A job that an older release marked has no hash of its options, so its command line is compared.
bool repeats_older_job(const job_desc_msg_t& job, const std::string& of_script) {
  const auto lock = state().gate.in_flight.lock_queue();
  state().index.catch_up();
  const job_record_t* const older = state().index.record_marked(job.user_id, of_script);
  return older != nullptr && (older->details == nullptr || older->details->submit_line == nullptr ||
                              words_about_the_job(older->details->submit_line) ==
                                  words_about_the_job(as_text(job.submit_line)));
}

}  // namespace

std::string default_once_hash(const job_desc_msg_t& job) {
  std::vector<std::string_view> script{"script", as_text(job.script), as_text(job.work_dir)};
  for (std::uint32_t i = 1; i < job.argc; ++i) script.push_back(as_text(job.argv[i]));
  std::string of_script = once_hash_of(script);
  if (repeats_older_job(job, of_script)) return of_script;

  // The command line covers every option of any release, and a time such as --begin=now+60 as it
  // was typed. The fields are for SBATCH_ variables, which --export=NONE hides.
  const std::string_view line = as_text(job.submit_line);
  std::vector<std::string_view> options = words_about_the_job(line);
  const std::string figures =
      fmt::format("{} {} {} {}", job.time_limit, job.pn_min_memory, job.min_cpus, job.min_nodes);
  for (const char* field : std::initializer_list<const char*>{
           figures.c_str(), job.array_inx, job.name, job.account, job.partition, job.qos,
           job.features, job.reservation, job.tres_per_job, job.tres_per_node})
    options.push_back(as_text(field));
  std::vector<std::string_view> environment;
  for (std::uint32_t i = 0; i < job.env_size; ++i)
    environment.push_back(as_text(job.environment[i]));
  const bool from_file = contains(line, "--export-") || contains(as_text(job.script), "--export-");
  std::ranges::copy(named_variables(environment, from_file), std::back_inserter(options));
  return with_options(of_script, options);
}

std::vector<std::string> take_once_hashes(job_desc_msg_t& job,
                                          const std::string& first_components_hash) {
  std::vector<std::string> once_hashes;
  Variables environment(job.environment, job.env_size);
  Variables spank(job.spank_job_env, job.spank_job_env_size);
  if (const auto key = spank.take(kOnceOption)) {
    const bool is_default = key->empty() || *key == "(null)";
    once_hashes.push_back(!is_default                     ? once_hash_of({"key", *key})
                          : first_components_hash.empty() ? default_once_hash(job)
                                                          : first_components_hash);
  }
  if (!once_hashes.empty() || job.het_job_offset != NO_VAL) {
    environment.take(kOnceOption);
    environment.take(kExportedOnceOption);
  }
  auto attempt = spank.take(kSpankAttemptVariable);
  if (attempt) environment.take(fmt::format("SLURM_SPANK_{}", kSpankAttemptVariable));
  if (environment.has_one_like(kVariablePrefix)) {
    if (auto exported = environment.take(kAttemptVariable)) attempt = std::move(exported);
    environment.take(kStepRulesVariable);
  }
  if (attempt) once_hashes.push_back(once_hash_of_attempt(*attempt));
  for (const auto name :
       {kUsageTagVariable, kOwnMaxNodesVariable, kTrialSizeVariable, kOwnExclusionsVariable})
    spank.take(name);
  return once_hashes;
}

bool may_need_default_once_hash(const job_desc_msg_t& job) {
  return contains(as_text(job.submit_line), "--on") || contains(as_text(job.script), "--on");
}

}  // namespace sgate::controller
