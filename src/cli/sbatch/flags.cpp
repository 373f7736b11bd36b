#include "cli/sbatch/flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {

SbatchFlags read_sbatch_flags(Sbatch& sbatch) {
  // With --verbose, sbatch lists its options before it contacts slurmctld. It is killed at the end
  // of that list, because slurmctld may still be stalled. A user's own format of times could not be
  // sent back as a --begin.
  const auto listing = [](Sbatch& one) {
    return one
        .run({"--test-only", std::string(kProbeOption), "--verbose"}, "SLURM_TIME_FORMAT=standard",
             [](Output& so_far) { return !contains(so_far.err, "end of defined options"); })
        .err;
  };
  SbatchFlags flags;
  std::string text = listing(sbatch);
  // sbatch refuses --verbose beside --quiet.
  flags.quiet = !contains(text, "end of defined options") && contains(text, "--quiet");
  if (flags.quiet) {
    Words arguments = sbatch.arguments();
    for (std::string& word : arguments) word = with_flags_replaced(word, "Q", 'v');
    Sbatch verbose = sbatch.with_arguments(arguments);
    text = listing(verbose);
  }
  for (const std::string_view line : split(text, "\n")) {
    const auto words = split(line, " ");  // as in "sbatch: array : 0-9:3"
    if (words.size() < 4 || words[2] != ":") continue;
    flags.all.emplace_back(words[1], words[3]);
    flags.parsable |= words[1] == "parsable";
    flags.waits |= words[1] == "wait";
    flags.holds |= words[1] == "hold";
    flags.has_export_file |= words[1] == "export-file";
    if (words[1] == "clusters") flags.clusters = words[3];
    if (words[1] == "array") flags.array = words[3];
    if (words[1] == "begin") flags.begin = words[3];
    if (words[1] == "deadline") flags.deadline = words[3];
    if (words[1] == "dependency") flags.dependency = words[3];
  }
  return flags;
}

std::string with_flags_replaced(const std::string& word, std::string_view letters, char letter) {
  const bool is_quiet = word.starts_with("--qui") && std::string_view("--quiet").starts_with(word);
  if ((has(letters, 'Q') && is_quiet) || (has(letters, 'W') && word == "--wait"))
    return {'-', letter};
  std::string result = word;
  // After a letter that takes a value, the rest of the word is that value.
  for (std::size_t at = 1;
       word.starts_with('-') && at < word.size() && has(std::string_view("HOQWsv"), word[at]);
       ++at) {
    if (has(letters, word[at])) result[at] = letter;
  }
  return result;
}

std::string announcement(const SbatchFlags& flags, std::uint32_t job) {
  if (flags.quiet) return "";
  const bool elsewhere = !flags.clusters.empty();
  if (flags.parsable) return fmt::format("{}{}{}\n", job, elsewhere ? ";" : "", flags.clusters);
  return fmt::format("Submitted batch job {}{}{}\n", job, elsewhere ? " on cluster " : "",
                     flags.clusters);
}

std::optional<std::uint32_t> announced_job(std::string_view out) {
  constexpr std::string_view kLead = "Submitted batch job ";
  for (const std::string_view line : split(out.substr(0, out.rfind('\n') + 1), "\r\n")) {
    const std::size_t at = line.find(kLead);
    const std::string_view rest =
        at != std::string_view::npos ? line.substr(at + kLead.size()) : line;
    const auto job =
        parse_count(rest.substr(0, at != std::string_view::npos ? rest.find(' ') : rest.find(';')));
    if (job) return static_cast<std::uint32_t>(*job);
  }
  return std::nullopt;
}

}  // namespace sgate::cli
