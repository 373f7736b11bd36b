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

Output test(Sbatch& sbatch, const Words& leading, Words options) {
  options.emplace_back("--wrap=true");
  return sbatch.without_input().with_arguments(options).run(leading);
}

}  // namespace

bool fits_one_partition(Sbatch& sbatch, const Words& leading, const std::string& cause) {
  constexpr std::string_view kOption = "--partition=";
  Words options = request_options(sbatch);
  const auto list = std::ranges::find_if(
      options, [&](const std::string& option) { return option.starts_with(kOption); });
  // The options as sbatch shows them must still mean the same job.
  if (list == options.end() || last_error_line(test(sbatch, leading, options).err) != cause)
    return false;
  const std::string names = list->substr(kOption.size());
  const auto partitions = split(names);
  return partitions.size() <= kMostOptions &&
         std::ranges::any_of(partitions, [&](std::string_view name) {
           *list = fmt::format("{}{}", kOption, name);
           return test(sbatch, leading, options).exit_code == 0;
         });
}

Words conflicting_options(Sbatch& sbatch, const Words& leading, const std::string& cause) {
  const Words options = request_options(sbatch);
  const auto test_without = [&](const std::string& left_out) {
    Words arguments = options;
    std::erase(arguments, left_out);
    return test(sbatch, leading, arguments);
  };
  // The options as sbatch shows them must still mean the same job.
  if (options.size() > kMostOptions || last_error_line(test_without("").err) != cause) return {};
  // Some counts of tasks and GPUs crash the controller of 24.05 and 24.11 beside --spread-job, even
  // with --test-only. So no trial keeps that option.
  const Words suspects = has(options, "--spread-job") ? Words{"--spread-job"} : options;
  Words found;
  for (const std::string& option : suspects) {
    if (!chooses_limits(option) && test_without(option).exit_code == 0) found.push_back(option);
  }
  return found;
}

}  // namespace sgate::cli
