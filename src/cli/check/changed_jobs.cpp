#include "cli/check/changed_jobs.hpp"

#include <fmt/ranges.h>

#include <fmt/core.h>

#include "cli/sbatch/errors.hpp"
#include "cli/sbatch/flags.hpp"
#include "core/model/request_options.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

// Each question to Slurm takes its locks and uses up a job id.
constexpr std::size_t kMostOptions = 16;

// Without one of these the job comes under other limits, which says nothing about its nodes.
bool chooses_limits(const std::string& option) {
  return has(split("--partition --account --qos --clusters --time", " "),
             option.substr(0, option.find('=')));
}

// sbatch shows --gres=gpu:2 as gres:gpu:2 or gres/gpu:2.
std::string gres_as_typed(std::string_view shown) {
  auto entries = split(shown);
  for (std::string_view& entry : entries) {
    if (entry.starts_with("gres:") || entry.starts_with("gres/")) entry.remove_prefix(5);
  }
  return fmt::format("{}", fmt::join(entries, ","));
}

// The job's request as a command line, so that an option of its script can be left out too.
Words request_options(Sbatch& sbatch) {
  Words options;
  for (const auto& [name, value] : read_sbatch_flags(sbatch).all) {
    if (!has(split(kRequestOptions, " "), name) && name != "clusters") continue;
    const std::string typed = name == "gres" ? gres_as_typed(value) : value;
    options.push_back(value == "set" || (name == "exclusive" && value == name)
                          ? "--" + name
                          : fmt::format("--{}={}", name, typed));
  }
  return options;
}

}  // namespace

ChangedJobs::ChangedJobs(Sbatch& sbatch, Words leading, std::string cause)
    : sbatch_(sbatch), leading_(std::move(leading)), cause_(std::move(cause)) {}

Output ChangedJobs::test(Words options) {
  options.emplace_back("--wrap=true");
  return sbatch_.without_input().with_arguments(options).run(leading_);
}

const Words& ChangedJobs::options() {
  if (!options_) options_ = request_options(sbatch_);
  return *options_;
}

bool ChangedJobs::options_make_the_job() {
  if (!options_make_the_job_)
    options_make_the_job_ = last_error_line(test(options()).err) == cause_;
  return *options_make_the_job_;
}

bool ChangedJobs::fits_one_partition() {
  constexpr std::string_view kOption = "--partition=";
  Words changed = options();
  const auto list = std::ranges::find_if(
      changed, [&](const std::string& option) { return option.starts_with(kOption); });
  if (list == changed.end()) return false;
  const std::string names = list->substr(kOption.size());
  const auto partitions = split(names);
  return partitions.size() <= kMostOptions && options_make_the_job() &&
         std::ranges::any_of(partitions, [&](std::string_view name) {
           *list = fmt::format("{}{}", kOption, name);
           return test(changed).exit_code == 0;
         });
}

Words ChangedJobs::conflicting_options() {
  if (options().size() > kMostOptions || !options_make_the_job()) return {};
  // Some counts of tasks and GPUs crash the controller of 24.05 and 24.11 beside --spread-job, even
  // with --test-only. So no trial keeps that option.
  const Words suspects = has(options(), "--spread-job") ? Words{"--spread-job"} : options();
  Words found;
  for (const std::string& option : suspects) {
    Words changed = options();
    std::erase(changed, option);
    if (!chooses_limits(option) && test(changed).exit_code == 0) found.push_back(option);
  }
  return found;
}

}  // namespace sgate::cli
