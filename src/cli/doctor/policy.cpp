// Checks that the gate would accept the policy: the live one, or that of --plugstack and --rules.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <system_error>

#include "cli/doctor/checks.hpp"
#include "core/policy/review.hpp"
#include "core/util/strings.hpp"
#include "system/name_service.hpp"

namespace sgate::cli::doctor {
namespace {

using os::LoadedPolicy;

// Which plugstack.conf is checked: the one that Slurm reads, or one named with --plugstack.
enum class Plugstack { Live, Given };

// A missing live plugstack.conf is valid, but a missing file on the command line is a usage error.
void require_readable(const std::string& candidate, const char* option) {
  Problems problems;
  if (!candidate.empty() && !os::read_text_file(candidate, option, problems))
    throw Failure(kExitUsage, problems.at(0));
}

void swap_rules(LoadedPolicy& loaded, const std::string& path) {
  Words old{printable(loaded.policy.rules_path, 256)};
  for (const auto& [pattern, files] : loaded.text.included) {
    for (const RulesFile& file : files) old.push_back(printable(file.path, 256));
  }
  const auto about_old_file = [&](const std::string& line) {
    return std::ranges::any_of(old, [&](const std::string& file) {
      return !file.empty() &&
             (line.starts_with(file + ":") || contains(line, "cannot read " + file));
    });
  };
  std::erase_if(loaded.problems, about_old_file);
  std::erase_if(loaded.warnings, about_old_file);

  const LoadedPolicy candidate = os::load_rules(path);
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  append(loaded.problems, candidate.problems);
  append(loaded.warnings, candidate.warnings);
  ParsedPolicy merged;
  merged.rules_path = path;
  merged.step_rate = loaded.policy.step_rate;
  merged.rules = {loaded.policy.rules.at(0)};
  append(merged.rules, candidate.policy.rules);
  loaded.policy = Policy(std::move(merged), os::system_directory());
}

// Turns "cannot read" problems into notes where slurmctld may still be able to read the file: this
// user lacks permission, or this host is not the controller.
void note_unreadable(Problems& problems, const Host& host, Plugstack plugstack,
                     Diagnosis& diagnosis) {
  const auto failed_with = [](const std::string& problem, int cause) {
    return contains(problem, ": cannot read ") &&
           contains(problem, ": " + std::generic_category().message(cause));
  };
  std::erase_if(problems, [&](const std::string& problem) {
    const bool elsewhere =
        !host.is_controller && plugstack == Plugstack::Live && failed_with(problem, ENOENT);
    if (!elsewhere && !failed_with(problem, EACCES)) return false;
    diagnosis.notes.push_back(fmt::format("Not checked: {}. Run sgate doctor {}.", problem,
                                          elsewhere ? "on the controller's host" : "as SlurmUser"));
    return true;
  });
}

// Each complaint reads "file:line: cause".
Fix correct(const Words& complaints) {
  Words sources;
  for (const std::string& complaint : complaints) {
    const std::string source = complaint.substr(0, complaint.find(": "));
    if (!has(sources, source)) sources.push_back(source);
  }
  return {fmt::format("correct {}, then run scontrol reconfigure", listed(sources))};
}

void warn(const std::string& id, const std::string& summary, const Words& warnings,
          Diagnosis& diagnosis) {
  if (warnings.empty()) return;
  diagnosis.findings.push_back(
      {id, Severity::Warning, summary, first_lines(warnings), {correct(warnings)}});
}

void check_reservation_names(Controller& controller, const Cluster& cluster, const Policy& policy,
                             Diagnosis& diagnosis) {
  if (!policy.selects_reservations() ||
      (cluster.private_data.reservations && !controller.is_operator()))
    return;
  const reserve_info_msg_t* const all = controller.reservations();
  const auto known = std::span(all != nullptr ? all->reservation_array : nullptr,
                               all != nullptr ? all->record_count : 0);
  Words warnings;
  for (const Rule& rule : policy.rules) {
    for (const std::string& name : rule.reservations) {
      // A pattern is as a rule meant for reservations to come.
      if (!is_pattern(name) && std::ranges::none_of(known, [&](const auto& one) {
            return iequals(name, slurm::as_text(one.name));
          }))
        warnings.push_back(
            fmt::format("{}: there is no reservation '{}' now", rule.source, printable(name)));
    }
  }
  warn("policy-unknown-reservation", "a rule names a reservation that does not exist", warnings,
       diagnosis);
}

void check_associations(Snapshot& snapshot, const Policy& policy, Diagnosis& diagnosis) {
  if (!policy.depends_on_account()) return;
  std::vector<UserAssociation> associations;
  for (const std::uint32_t uid : known_users(snapshot.controller())) {
    for (const Association* association : snapshot.view(uid).associations())
      associations.push_back({uid, association});
  }
  warn("policy-matches-nothing", "a rule can match no job",
       lines_without_association(policy, associations), diagnosis);
}

}  // namespace

LoadedPolicy check_policy(const Host& host, const DoctorOptions& options, Diagnosis& diagnosis) {
  require_readable(options.plugstack, "--plugstack");
  require_readable(options.rules, "--rules");
  const std::string& plugstack = options.plugstack.empty() ? host.plugstack : options.plugstack;
  LoadedPolicy loaded = os::load_policy(plugstack, os::Listing::NameService);
  if (loaded.text.source.empty() && loaded.problems.empty() && !plugstack.empty()) {
    diagnosis.notes.push_back(fmt::format(
        "{} has no line for spank_sgate.so: the gate uses its defaults, and sbatch has no --once.",
        shown(plugstack)));
  } else if (!options.rules.empty() && !loaded.text.source.empty() &&
             loaded.policy.rules_path.empty()) {
    diagnosis.notes.push_back(
        fmt::format("{} needs rules=PATH before a rules file takes effect.", loaded.text.source));
  }
  if (!options.rules.empty()) swap_rules(loaded, options.rules);

  const bool faulty = !loaded.problems.empty();
  note_unreadable(loaded.problems, host,
                  options.plugstack.empty() ? Plugstack::Live : Plugstack::Given, diagnosis);
  if (!loaded.problems.empty()) {
    diagnosis.findings.push_back(
        {"policy-invalid",
         Severity::Error,
         "the gate rejects this policy, and keeps the last good one or else only logs",
         loaded.problems,
         {correct(loaded.problems)}});
  } else if (!faulty && loaded.policy.in_force({}).mode() != Mode::Enforce) {
    diagnosis.notes.push_back(
        fmt::format("The site's mode is {}, under which the gate refuses nothing.",
                    format_setting(Key::Mode, loaded.policy.in_force({}).setting(Key::Mode))));
  }
  warn("policy-ignored", "part of the policy has no effect, or not the likely one", loaded.warnings,
       diagnosis);
  return loaded;
}

void check_lines(const Policy& policy, const Cluster* cluster, Diagnosis& diagnosis) {
  const PolicyReview review = review_policy(policy, cluster, std::time(nullptr));
  warn("policy-contradiction",
       "no job can keep to these rules, so all that they select are refused", review.contradictory,
       diagnosis);
  warn("policy-shadowed", "a rule never holds, since another line overrides it", review.shadowed,
       diagnosis);
  warn("policy-expired", "a rule has expired", review.expired, diagnosis);
}

void check_rule_names(Controller& controller, Snapshot& snapshot, const Policy& policy,
                      Diagnosis& diagnosis) {
  const Cluster& cluster = snapshot.cluster();
  const auto check = [&](const std::string& noun, std::initializer_list<Selector Rule::*> selectors,
                         const std::vector<std::string_view>& names) {
    Words warnings;
    for (const Rule& rule : names.empty() ? std::span<const Rule>() : policy.rules) {
      Selector all;
      for (const auto selector : selectors)
        all.insert(all.end(), (rule.*selector).begin(), (rule.*selector).end());
      for (const std::string& name : all) {
        if (std::ranges::none_of(names, [&](auto real) { return matches(name, real); }))
          warnings.push_back(fmt::format("{}: there is no {} '{}'; did you mean {}?", rule.source,
                                         noun, printable(name), printable(nearest(name, names))));
      }
    }
    warn(
        "policy-unknown-" + lower(noun),
        fmt::format("a rule names {} {} that does not exist", noun == "account" ? "an" : "a", noun),
        warnings, diagnosis);
  };
  std::vector<std::string_view> partitions;
  for (const Partition& partition : cluster.partitions) partitions.emplace_back(partition.name);
  check("partition", {&Rule::partitions}, partitions);
  check_reservation_names(controller, cluster, policy, diagnosis);

  // PrivateData hides other users' accounts.
  if (controller.accounting() == nullptr ||
      (cluster.private_data.usage && !controller.is_operator()))
    return;
  std::vector<std::string_view> accounts;
  for (const auto* record :
       slurm::items_of<slurmdb_assoc_rec_t>(controller.accounting()->assoc_list)) {
    if (record->user == nullptr) accounts.push_back(slurm::as_text(record->acct));
  }
  check("account", {&Rule::accounts, &Rule::parent_accounts}, accounts);
  std::vector<std::string_view> qos;
  for (const auto* record : slurm::items_of<slurmdb_qos_rec_t>(controller.accounting()->qos_list))
    qos.push_back(slurm::as_text(record->name));
  check("QOS", {&Rule::qos}, qos);
  if (cluster.enforces_associations) check_associations(snapshot, policy, diagnosis);
}

std::string plugstack_line(const os::PolicyText& line) {
  Words words{line.required ? "required" : "optional",
              line.plugin_path.empty() ? "spank_sgate.so" : line.plugin_path};
  words.insert(words.end(), line.arguments.begin(), line.arguments.end());
  return shown(fmt::format("{}", fmt::join(words, " ")));
}

Fix add_rule(const Policy& policy, const std::string& rule) {
  return {fmt::format("add this at the end of {}, then run scontrol reconfigure:",
                      policy.rules_path.empty() ? "a rules file (rules=PATH in plugstack.conf)"
                                                : shown(policy.rules_path)),
          {rule}};
}

}  // namespace sgate::cli::doctor
