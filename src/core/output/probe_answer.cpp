#include "core/output/probe_answer.hpp"

#include <fmt/core.h>

#include <map>
#include <span>

#include "core/limits/usable_routes.hpp"
#include "core/output/delay_text.hpp"
#include "core/output/finding_json.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

// A list of partitions can bring hundreds of findings. The worst come first.
constexpr std::size_t kMostFindingsInJson = 48;

Json counted(const RouteResult& route_result, const Cluster& cluster) {
  const auto bound = [](Count amount) { return amount >= kEndlessMinutes ? Json() : Json(amount); };
  Json result = Json::object();
  for (TresIndex id = 0; id < route_result.most.size(); ++id) {
    if (route_result.most[id] > 0)
      result[cluster.tres_names[id]] = {{"least", route_result.least[id]},
                                        {"most", bound(route_result.most[id])}};
  }
  if (!route_result.most.empty())
    result["time"] = {{"least", bound(route_result.minutes)},
                      {"most", bound(route_result.minutes)}};
  return result;
}

// The result is null if the steps ran out.
Json delays_of(const Report& report, UserView& view) {
  Json list = Json::array();
  const std::time_t now = std::time(nullptr);
  const bool complete = view.steps.attempt(Work::Advice, [&] {
    for (const Delay& delay : find_delays(report.request, report.judgement, view, now)) {
      const DelayText text = describe_delay(delay, report.request, view, now);
      list.push_back({{"cause", text.cause},
                      {"message", text.lines},
                      {"until", text.until ? Json(*text.until) : Json()},
                      {"fix", text.fix ? Json(text.fix->options) : Json()},
                      {"fix_effect", text.fix ? Json(text.fix->effect) : Json()}});
    }
  });
  return complete ? list : Json();
}

// Under EnforcePartLimits=ALL the job must be within the limits of each listed partition, which
// only a verdict tells. The nodes of one are enough there too.
bool one_partition_will_do(const Judgement& judgement, const Cluster& cluster) {
  return judgement.resolution.partitions.size() > 1 &&
         (cluster.partition_enforcement != PartitionEnforcement::All || !judgement.left_to_slurm);
}

// Whether `sbatch --test-only` may find no nodes for a job that a real submission gets in with. It
// takes a --nodelist for all the nodes there are, tests the constraint and not --prefer, holds the
// job to MinNodes and MaxNodes although a QOS lifts them, and tries one reservation of a list. It
// can also fail on a list of partitions of which one would do.
bool test_misjudges_nodes(const Report& report, UserView& view) {
  const Request& request = report.request;
  const Judgement& judgement = report.judgement;
  const Resolution& resolution = judgement.resolution;
  if (contains(request.reservation, ",")) return true;
  if (judgement.left_to_slurm && !resolution.only_nodes_are_unsure) return false;
  const bool prefers_others = !request.prefer.empty() && !request.constraint.empty() &&
                              request.prefer != request.constraint;
  const bool adds_to_list =
      !request.required_nodes.empty() &&
      (request.contiguous || request.max_nodes.value_or(kLargestCount) > resolution.listed_nodes);
  const auto is_lifted = [&](const Partition* partition) {
    return !partition->max_nodes.allows(request.min_nodes.value_or(1)) ||
           request.max_nodes.value_or(kLargestCount) < partition->min_nodes;
  };
  // It also overlooks magnetic reservations. `sgate check` then asks again for a time after them,
  // which it cannot do for a job that has times of its own.
  const bool may_be_drawn_in = request.reservation.empty() &&
                               (request.begin != 0 || request.deadline != 0) &&
                               !view.usable_reservations().empty();
  // Under EnforcePartLimits=ALL, `sgate check` asks Slurm about each partition instead.
  const bool fits_one_of_a_list =
      resolution.partitions.size() > 1 &&
      view.cluster().partition_enforcement != PartitionEnforcement::All && judgement.route_result &&
      judgement.route_result->node_test == NodeTest::Passes;
  // It holds --mem-per-cpu against a node's memory even where memory is not allocated.
  const auto lacks_uncounted_memory = [](const RouteResult& result) {
    return !result.route.partition->counts_memory && result.allocation &&
           multiply(result.size.memory_per_cpu(), result.size.mincpus) >
               result.allocation->fit.least_memory;
  };
  const auto& result = judgement.route_result;
  return prefers_others || adds_to_list || fits_one_of_a_list || may_be_drawn_in ||
         (result && (is_lifted(result->route.partition) || lacks_uncounted_memory(*result)));
}

bool may_have_components(const Request& request) {
  const std::string script = lower(request.script);
  return contains(request.command_line, " : ") || contains(script, "hetjob") ||
         contains(script, "packjob");
}

// Whose jobs the sums of a listed rule are about.
struct Summed {
  const RuleUser& user;
  std::string_view account;
};

Json rule_entry(const KeyRow& row, const RulesInForce& rules, const Summed* summed,
                UserView& view) {
  view.steps.spend(30);
  const Rule* const rule = rules.rule(row.id);
  const Setting setting = rules.setting(row.id);
  Json entry{{"key", row.name},
             {"value", format_setting(row.id, setting)},
             {"place", rule != nullptr ? rule->source : ""},
             {"used", nullptr}};
  if (rule == nullptr) return entry;
  const bool sums = row.stage == RuleStage::Sum && !setting.is_default();
  if (sums && rule->sums_over_account()) entry["sum_over"] = "account";
  if (sums && summed != nullptr && (!rule->sums_over_account() || view.visibility().usage))
    entry["used"] =
        usage_under(*rule, summed->user, summed->account, rules.mode(), view).of(row.resource);
  if (!rule->last_day.empty()) entry["until"] = rule->last_day;
  return entry;
}

Json rules_in(const RulesInForce& rules, const Summed* summed, UserView& view) {
  Json list = Json::array();
  for (const KeyRow& row : key_table()) {
    if (!rules.setting(row.id).is_default()) list.push_back(rule_entry(row, rules, summed, view));
  }
  return list;
}

// The rules of one route: first those of a batch job, then of each other kind of job, with its
// name.
using RulesByJob = std::vector<std::pair<std::string, RulesInForce>>;

RulesByJob rules_by_job(const Policy& policy, RuleTarget target,
                        const std::vector<std::string>& reservations) {
  RulesByJob all{{"", policy.in_force(target)}};
  for (const std::string& name : reservations) {
    target.reservation = name;
    all.emplace_back("reservation " + printable(name), policy.in_force(target));
  }
  target.reservation = {};
  target.interactive = true;
  if (policy.selects_job_types()) all.emplace_back("interactive", policy.in_force(target));
  return all;
}

Json exceptions_in(const RulesByJob& all, const Summed& summed, UserView& view) {
  Json list = Json::array();
  const RulesInForce& usual = all[0].second;
  for (const auto& [when, rules] : all) {
    for (const KeyRow& row : key_table()) {
      const bool is_off = rules.setting(row.id).is_default();
      if (rules.rule(row.id) == usual.rule(row.id) ||
          (is_off && (rules.exempt() || usual.setting(row.id).is_default())))
        continue;
      list.push_back(rule_entry(row, rules, &summed, view));
      list.back()["when"] = when;
    }
  }
  return list;
}

}  // namespace

std::string probe_answer(const Report& report, const RulesInForce& rules, UserView& view) {
  const Judgement& judgement = report.judgement;
  Json json{{"schema", kJsonSchema},
            {"verdict", name_of(judgement.verdict)},
            {"findings", Json::array()},
            {"fixes", Json::array()}};
  for (const Finding& finding :
       std::span(judgement.findings)
           .first(std::min(judgement.findings.size(), kMostFindingsInJson)))
    json["findings"].push_back(to_json(finding, view));
  json["fix_effects"] = Json::array();
  for (const Fix& fix : report.component ? std::vector<Fix>() : report.fixes) {
    if (!fix.is_sure) continue;
    json["fixes"].push_back(fix.options);
    json["fix_effects"].push_back(fix.effect);
  }

  const RouteResult* const route_result =
      judgement.route_result ? &*judgement.route_result : nullptr;
  json["account"] = route_result != nullptr && !route_result->route.account.empty()
                        ? Json(printable(route_result->route.account))
                        : Json();
  json["partition"] = route_result != nullptr ? Json(route_result->route.partition->name) : Json();
  json["qos"] = route_result != nullptr && route_result->route.job_qos != nullptr
                    ? Json(route_result->route.job_qos->name)
                    : Json();
  // The TRES of an exclusive job would give away the size of a node.
  const bool hides_nodes = !view.visibility().nodes;
  json["counted"] = route_result != nullptr && !hides_nodes ? counted(*route_result, view.cluster())
                                                            : Json::object();
  json["rules"] = rules_in(rules, nullptr, view);
  json["rewrite"] = report.rewrite;
  json["judged"] = !judgement.left_to_slurm || !judgement.findings.empty();
  json["mode"] = format_setting(Key::Mode, rules.setting(Key::Mode));
  json["slurm_refuses"] = judgement.slurm_refuses || judgement.refused_at_submission;
  if (test_misjudges_nodes(report, view)) json["test_misjudges_nodes"] = true;
  if (one_partition_will_do(judgement, view.cluster())) json["one_partition_will_do"] = true;
  json["uid"] = report.request.uid;
  if (!report.once_hashes.empty()) json["keys"] = report.once_hashes;
  json["dependency"] = printable(report.request.dependency, 4096);
  json["job_name"] = report.request.name.substr(0, 1024);
  json["delays"] = is_refusal(judgement.verdict) ? Json::array() : delays_of(report, view);
  json["message"] = lines_of(report, view);
  json["may_have_components"] = may_have_components(report.request);
  return std::string(kProbeAnswer) + dump(json);
}

std::optional<std::string> components_answer(const Request& request) {
  if (!contains(request.command_line, fmt::format("{}{} ", kProbeOption, kSingleJobQuery)) ||
      !may_have_components(request))
    return std::nullopt;
  return std::string(kProbeAnswer) + dump({{"schema", kJsonSchema}, {"may_have_components", true}});
}

std::string duplicate_answer(std::uint32_t job) {
  const Json none = Json::array();
  return std::string(kProbeAnswer) +
         dump({{"schema", kJsonSchema},
               {"verdict", name_of(Verdict::Duplicate)},
               {"findings", none},
               {"fixes", none},
               {"account", nullptr},
               {"partition", nullptr},
               {"qos", nullptr},
               {"counted", Json::object()},
               {"rules", none},
               {"rewrite", none},
               {"judged", true},
               {"message", {std::string(kDuplicateLead) + std::to_string(job)}},
               {"may_have_components", false},
               {"job_id", job}});
}

std::string rules_answer(const Policy& policy, const RuleUser& user, UserView& view) {
  constexpr std::size_t kMostRoutes = 2000;
  const bool hides_partitions = !view.visibility().partitions;
  // Thousands of routes share a few names and sets of rules, so each is written as JSON only once.
  std::map<std::pair<RulesByJob, std::string_view>, std::string> written_rules;
  std::map<std::string_view, std::string> written_names;
  const auto quoted = [&](std::string_view name) -> const std::string& {
    std::string& text = written_names[name];
    if (text.empty()) text = dump(Json(name));
    return text;
  };
  constexpr std::size_t kMostReservationsListed = 8;
  auto reservations =
      policy.selects_reservations() ? view.usable_reservations() : std::vector<std::string>();
  std::erase_if(reservations,
                [&](const std::string& name) { return !policy.may_select_reservation(name); });
  const bool lists_all_reservations = reservations.size() <= kMostReservationsListed;
  reservations.resize(std::min(reservations.size(), kMostReservationsListed));
  std::string places;
  const bool complete = view.steps.attempt(Work::Advice, [&] {
    for_each_usable_route(view, {.most = kMostRoutes}, [&](const Route& route) {
      view.steps.spend(4 + reservations.size() * 2);
      const bool is_known = route.association != nullptr && !route.association->partition.empty();
      if (hides_partitions && !is_known) return;
      const std::string_view qos = route.job_qos != nullptr ? route.job_qos->name : "";
      const RulesByJob all = rules_by_job(policy,
                                          {.uid = user.uid,
                                           .gids = user.gids,
                                           .account = route.account,
                                           .partition = route.partition->name,
                                           .qos = qos,
                                           .names = user.names,
                                           .association = route.association},
                                          reservations);
      std::string& rules = written_rules[{all, policy.uses(Key::SumOver) ? route.account : ""}];
      if (rules.empty()) {
        const Summed summed{user, route.account};
        rules = dump(rules_in(all[0].second, &summed, view));
        if (const Json others = exceptions_in(all, summed, view); !others.empty())
          rules += R"(,"exceptions":)" + dump(others);
      }
      if (rules == "[]") return;
      places += fmt::format(R"({}{{"account":{},"partition":{},"qos":{},"rules":{}}})",
                            places.empty() ? "" : ",", quoted(route.account),
                            quoted(route.partition->name), quoted(qos), rules);
    });
  });
  return fmt::format(R"({}{{"places":[{}],"complete":{}}})", kProbeAnswer, places,
                     complete && lists_all_reservations);
}

}  // namespace sgate
