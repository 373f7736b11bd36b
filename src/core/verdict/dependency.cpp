#include "core/verdict/dependency.hpp"

#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kBytesToRead = 1024;

// `term` is like afterok:12:13_4+5.
std::optional<Finding> faulty_term(std::string_view term, UserView& view) {
  const std::string_view type = term.substr(0, term.find(':'));
  if (!lower(type).starts_with("after")) return std::nullopt;
  if (type == term || term.ends_with(':') || contains(term, "::"))
    return never_by_name(Cause::DependencyWithoutJob, {}, term);
  const bool needs_a_record = view.cluster().behaviour.refuses_unknown_dependency &&
                              (iequals(type, "afterok") || iequals(type, "afternotok"));
  for (const std::string_view target : split(term.substr(type.size()), ":")) {
    // Slurm reads the id with strtol(), which passes over these.
    if (has(std::string_view(" \t\n+-"), target[0])) continue;
    const std::string_view id = target.substr(0, target.find_first_not_of("0123456789"));
    if (id.empty()) return never_by_name(Cause::DependencyWithoutJob, {}, term);
    // The colon of 12_[1-9:2] starts no job id.
    if (contains(target, "[")) return std::nullopt;
    const Count number = parse_count(id).value_or(kLargestCount);
    if (needs_a_record && number <= UINT32_MAX &&
        view.lacks_job(static_cast<std::uint32_t>(number)))
      return never_by_name(Cause::UnknownDependency, {}, id);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> faulty_dependency(std::string_view dependency, UserView& view) {
  if (dependency.size() > kBytesToRead) {
    const std::size_t last_cut = dependency.find_last_of(":,?", kBytesToRead);
    if (last_cut == std::string_view::npos) return std::nullopt;
    dependency = dependency.substr(0, dependency.find_last_of("0123456789", last_cut) + 1);
  }
  view.steps.spend(dependency.size() / 16);
  for (const std::string_view term : split(dependency, ",?")) {
    if (auto finding = faulty_term(term, view)) return finding;
  }
  return std::nullopt;
}

}  // namespace sgate
