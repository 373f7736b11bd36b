#include "cli/submit/array_command.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "cli/sbatch/errors.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

// Whether an option could stand after these words, or else the last of them waits for its value.
// sbatch is asked, as its options differ between releases and sites.
bool ends_an_option(const Sbatch& sbatch, Words words) {
  if (words.empty() || !words.back().starts_with('-') ||
      (words.back().starts_with("--") && contains(words.back(), "=")))
    return true;
  words.emplace_back("--version");
  const Output output =
      sbatch.with_arguments(words).without_input().run({"--test-only", std::string(kProbeOption)});
  return output.exit_code == 0 && !output.out.empty() && !is_a_test(output.err);
}

// As sbatch does, this looks in the working directory and then along PATH.
std::string read_script(const std::string& name) {
  const char* const path = std::getenv("PATH");
  std::vector<std::string_view> folders =
      split(path != nullptr && !contains(name, "/") ? path : "", ":");
  folders.insert(folders.begin(), ".");
  for (const std::string_view folder : folders) {
    if (std::ifstream file(std::filesystem::path(folder) / name, std::ios::binary); file)
      return {std::istreambuf_iterator<char>(file), {}};
  }
  throw Failure(kExitUsage, fmt::format("cannot read the script {}", printable(name, 256)));
}

}  // namespace

ArrayCommand take_apart(Sbatch& sbatch) {
  ArrayCommand command;
  const Words& words = sbatch.arguments();
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool is_option = word->starts_with('-') && *word != "--";
    const bool is_wrap = word->starts_with("--wra");
    const std::string held = with_flags_replaced(*word, "QW", 'H');
    if ((is_option && !is_wrap && held == *word) ||
        !ends_an_option(sbatch, {words.begin(), word})) {
      command.options.push_back(*word);
    } else if (is_wrap) {
      const std::size_t equals = word->find('=');
      command.script_name = "wrap";
      command.script =
          fmt::format("#!/bin/sh\n{}\n", equals != std::string::npos ? word->substr(equals + 1)
                                         : word + 1 != words.end()   ? *++word
                                                                     : "");
    } else if (is_option) {
      command.options.push_back(held);
    } else if (*word != "--" || ++word != words.end()) {
      command.script_name = std::filesystem::path(*word).filename();
      command.script = read_script(*word);
      command.script_arguments.assign(word + 1, words.end());
      command.has_file = !word->starts_with("/dev/");
      break;
    } else {
      break;
    }
  }
  if (command.script_name.empty()) {
    command.script_name = "sbatch";
    command.script = sbatch.piped_script().value_or("");
  }
  return command;
}

bool has_spank_plugin(const Sbatch& sbatch) {
  return contains(sbatch.with_arguments({"--help"}).run({}).out, "--once");
}

}  // namespace sgate::cli
