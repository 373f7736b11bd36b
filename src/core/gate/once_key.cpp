#include "core/gate/once_key.hpp"

#include <fmt/core.h>
#include <xxhash.h>

namespace sgate {
namespace {

constexpr std::string_view kPrefix = "sgate:once=";
constexpr std::size_t kLength = kPrefix.size() + 32;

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

std::vector<std::string_view> once_hashes_in(std::string_view comment) {
  std::vector<std::string_view> once_hashes;
  for (std::size_t at = comment.find(kPrefix); at != std::string_view::npos;
       at = comment.find(kPrefix, at + 1)) {
    if (at + kLength <= comment.size()) once_hashes.push_back(comment.substr(at, kLength));
  }
  return once_hashes;
}

}  // namespace sgate
