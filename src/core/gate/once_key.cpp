#include "core/gate/once_key.hpp"

#include <fmt/core.h>
#include <xxhash.h>
#include <algorithm>
#include <array>
#include <set>

#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::string_view kPrefix = "sgate:once=";
constexpr std::string_view kOptionsPrefix = " sgate:options=";
constexpr std::size_t kDigits = 32;
constexpr std::size_t kLength = kPrefix.size() + kDigits;

}  // namespace

std::string once_hash_of(const std::vector<std::string_view>& key) {
  std::string digests;
  for (const std::string_view part : key) {
    const XXH128_hash_t digest = XXH3_128bits(part.data(), part.size());
    digests += fmt::format("{:016x}{:016x}", digest.high64, digest.low64);
  }
  const XXH128_hash_t digest = XXH3_128bits(digests.data(), digests.size());
  return fmt::format("{}{:016x}{:016x}", kPrefix, digest.high64, digest.low64);
}

std::string once_hash_of_attempt(std::string_view attempt) {
  return once_hash_of({"attempt", attempt});
}

std::string with_options(const std::string& of_script,
                         const std::vector<std::string_view>& options) {
  return of_script + std::string(kOptionsPrefix) + once_hash_of(options).substr(kPrefix.size());
}

std::vector<std::string_view> words_about_the_job(std::string_view command_line) {
  static constexpr auto kAboutSbatch = std::to_array<std::string_view>(
      {"--once", "--parsable", "--quiet", "--test-only", "--verbose", "--wait", "-Q", "-W", "-v"});
  std::vector<std::string_view> words = split(command_line, " ");
  if (!words.empty()) words.erase(words.begin());
  std::erase_if(words, [](std::string_view word) { return has(kAboutSbatch, word); });
  const auto probe = std::ranges::find_if(
      words, [](std::string_view word) { return word.starts_with(kProbeOption); });
  if (probe != words.end())
    words.erase(probe != words.begin() && probe[-1] == "--hold" ? probe - 1 : probe, probe + 1);
  return words;
}

std::vector<std::string_view> named_variables(const std::vector<std::string_view>& environment,
                                              bool from_file) {
  constexpr std::string_view kExport = "SLURM_EXPORT_ENV=";  // sbatch copies --export into it
  const auto name_in = [](std::string_view item) { return item.substr(0, item.find('=')); };
  std::set<std::string_view> exported;
  for (const std::string_view item : environment) {
    if (!item.starts_with(kExport)) continue;
    for (const std::string_view entry : split(item.substr(kExport.size())))
      exported.insert(name_in(entry));
  }
  std::vector<std::string_view> named;
  for (const std::string_view item : environment) {
    if ((from_file && !contains(name_in(item), "SLURM")) || item.starts_with("SBATCH_") ||
        exported.contains(name_in(item)))
      named.push_back(item);
  }
  std::ranges::sort(named);
  return named;
}

std::vector<std::string_view> once_hashes_in(std::string_view comment) {
  std::vector<std::string_view> once_hashes;
  for (std::size_t at = comment.find(kPrefix); at != std::string_view::npos;
       at = comment.find(kPrefix, at + 1)) {
    if (at + kLength > comment.size()) continue;
    const bool has_options = comment.substr(at + kLength).starts_with(kOptionsPrefix);
    once_hashes.push_back(
        comment.substr(at, kLength + (has_options ? kOptionsPrefix.size() + kDigits : 0)));
  }
  return once_hashes;
}

}  // namespace sgate
