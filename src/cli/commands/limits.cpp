// sgate limits
#include <fmt/format.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/commands/limits_table.hpp"
#include "cli/rpc/remote_view.hpp"
#include "cli/sbatch/probe.hpp"
#include "core/limits/listing.hpp"
#include "core/limits/usable_routes.hpp"
#include "core/output/finding_text.hpp"
#include "core/output/protocol.hpp"
#include "core/util/json.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

bool wanted(const Words& filter, std::string_view name) {
  return filter.empty() ||
         std::ranges::any_of(filter, [&](const auto& word) { return iequals(word, name); });
}

// The partition names to use when PrivateData hides Slurm's list: those given with -p, or else
// those in the user's associations.
Words known_partitions(const Controller& controller, const LimitsOptions& options) {
  Words names = options.partitions;
  if (!names.empty() || controller.accounting() == nullptr) return names;
  for (const auto* record :
       slurm::items_of<slurmdb_assoc_rec_t>(controller.accounting()->assoc_list)) {
    const std::string name = record->partition != nullptr ? record->partition : "(any)";
    if (record->user != nullptr && !has(names, name)) names.push_back(name);
  }
  return names;
}

std::vector<SiteRule> rules_from(const Json& list) {
  std::vector<SiteRule> rules;
  for (const Json& rule : list) {
    rules.push_back(
        {rule.at("key"), rule.at("value"), rule.at("place"),
         rule.at("used").is_null() ? std::nullopt : std::optional<Count>(rule.at("used")),
         rule.value("until", ""), rule.value("when", ""), rule.contains("sum_over")});
  }
  return rules;
}

Json to_json(const std::vector<SiteRule>& rules) {
  Json list = Json::array();
  for (const SiteRule& rule : rules) {
    list.push_back({{"key", rule.key},
                    {"value", rule.value},
                    {"place", rule.source},
                    {"used", rule.used ? Json(*rule.used) : Json()}});
    if (rule.over_account) list.back()["sum_over"] = "account";
    if (!rule.until.empty()) list.back()["until"] = rule.until;
    if (!rule.when.empty()) list.back()["when"] = rule.when;
  }
  return list;
}

// Asks the gate for the site rules, because the rules file may be absent on this host, or differ
// from the one that slurmctld has loaded.
void add_site_rules(std::vector<RouteLimits>& entries, std::uint32_t uid, Words& notes) {
  const auto answers = answers_in(probe_for(fmt::format("{}{}", kRulesQuery, uid)));
  if (answers.empty() || !answers[0].contains("places")) {
    notes.emplace_back("The gate did not list the site's rules, so any that apply are missing.");
    return;
  }
  if (!answers[0].value("complete", true))
    notes.emplace_back(
        "There are too many places for the gate to list the site's rules for all; `sgate check` "
        "shows them for one job.");
  std::map<Words, const Json*> rules;
  for (const Json& entry : answers[0]["places"])
    rules[{entry.at("account"), entry.at("partition"), entry.at("qos")}] = &entry;
  for (RouteLimits& entry : entries) {
    const auto found = rules.find({std::string(entry.route.account), entry.route.partition->name,
                                   std::string(qos_name(entry.route))});
    if (found == rules.end()) continue;
    entry.rules = rules_from(found->second->at("rules"));
    entry.exceptions = rules_from(found->second->value("exceptions", Json::array()));
  }
}

Json to_json(const RouteLimits& entry, UserView& view) {
  const auto name_or_null = [](std::string_view name) {
    return name.empty() ? Json() : Json(name);
  };
  Json limits = Json::array();
  for (const Finding& limit : entry.limits) {
    const bool shared = has_usage(limit);
    limits.push_back({{"limit", limit.limit_name()},
                      {"owner", owner_of(limit, view)},
                      {"resource", limit.resource},
                      {"value", limit.value},
                      {"used", shared ? Json(limit.used) : Json()},
                      {"room", shared ? Json(subtract(limit.value, limit.used)) : Json()}});
  }
  return {{"account", name_or_null(entry.route.account)},
          {"partition", entry.route.partition->name},
          {"qos", name_or_null(qos_name(entry.route))},
          {"limits", std::move(limits)},
          {"rules", to_json(entry.rules)},
          {"exceptions", to_json(entry.exceptions)}};
}

}  // namespace

int show_limits(const LimitsOptions& options, Format format) {
  const User user = find_user(options.user);
  Controller controller;
  controller.load_accounting(user.name);
  Snapshot snapshot(controller, controller.cluster(Controller::Nodes::Skip,
                                                   known_partitions(controller, options)));
  UserView& view = snapshot.view(user.uid);

  std::vector<RouteLimits> entries;
  for (const Route& route : usable_routes(view, {.partitions = options.partitions})) {
    if (wanted(options.accounts, route.account) && wanted(options.qos, qos_name(route)))
      entries.push_back({route, limits_of(route, view.cluster())});
  }

  Words notes;
  if (controller.runs_sgate()) add_site_rules(entries, user.uid, notes);
  if (snapshot.lacks_parents(user.uid))
    notes.emplace_back("PrivateData hides the parent accounts, whose limits also apply.");
  if (controller.partitions() == nullptr)
    notes.emplace_back(
        "PrivateData hides the partitions, whose limits, QOS and site rules also apply.");
  if (!view.cluster().enforces_limits)
    notes.emplace_back("This cluster enforces no association or QOS limits.");
  if (entries.empty()) {
    const bool filtered =
        !options.accounts.empty() || !options.partitions.empty() || !options.qos.empty();
    const bool may_be_private = user.uid != getuid() && view.cluster().private_data.usage;
    throw Failure(filtered ? kExitUsage : kExitNever,
                  fmt::format("{} can submit to no account, partition and QOS{}{}", user.name,
                              filtered ? " that the filters match" : "",
                              may_be_private ? ", or PrivateData hides them from you" : ""));
  }

  if (format == Format::Json) {
    Json all{
        {"schema", kJsonSchema}, {"user", user.name}, {"places", Json::array()}, {"notes", notes}};
    for (const RouteLimits& entry : entries) all["places"].push_back(to_json(entry, view));
    fmt::print("{}\n", dump(all));
  } else {
    print_limits_table(entries);
    for (const std::string& note : notes) fmt::print("{}\n", note);
  }
  return 0;
}

}  // namespace sgate::cli
