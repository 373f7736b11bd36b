#include "core/output/report_json.hpp"

#include "core/limits/usable_routes.hpp"
#include "core/policy/parser.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"
#include "core/output/finding_text.hpp"

namespace sgate {
namespace {

Json counted(const Prospect& prospect, const Cluster& cluster) {
  const auto bound = [](Count amount) { return amount >= kEndlessMinutes ? Json() : Json(amount); };
  Json result = Json::object();
  for (ResourceId id = 0; id < prospect.most.size(); ++id) {
    if (prospect.most[id] > 0)
      result[cluster.resources[id]] = {{"least", prospect.least[id]},
                                       {"most", bound(prospect.most[id])}};
  }
  if (!prospect.most.empty())
    result["time"] = {{"least", bound(prospect.minutes)}, {"most", bound(prospect.minutes)}};
  return result;
}

// With `applicant`, caps that sum over jobs come with what is taken.
Json rules_in(const RulesInForce& rules, const Applicant* applicant) {
  Json list = Json::array();
  for (std::size_t index = 0; index < kKeyCount; ++index) {
    const auto key = static_cast<Key>(index);
    const Setting setting = rules.setting(key);
    if (!setting.cap.limited() && setting.word == 0) continue;
    Json used;
    if (applicant != nullptr && key == Key::MaxSubmitNodes)
      used = taken_under(*rules.rule(key), *applicant).nodes;
    if (applicant != nullptr && key == Key::MaxSubmitCores)
      used = taken_under(*rules.rule(key), *applicant).cores;
    list.push_back({{"key", name_of(key)},
                    {"value", format_setting(key, setting)},
                    {"place", rules.rule(key)->place},
                    {"used", used}});
  }
  return list;
}

}  // namespace

Json to_json(const Finding& finding, Site& site) {
  const bool has_figures = !finding.resource.empty();
  const bool shown = has_figures && !is_private(finding, site);
  return {{"reason", finding.reason()},
          {"limit", finding.limit_name()},
          {"owner", owner_of(finding, site)},
          {"resource", has_figures ? Json(finding.resource) : Json()},
          {"value", shown ? Json(finding.value) : Json()},
          {"used", shown ? Json(finding.used) : Json()},
          {"requested", has_figures ? Json(finding.requested) : Json()}};
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

std::string probe_answer(const Report& report, const RulesInForce& rules, Site& site) {
  const Judgement& judgement = report.judgement;
  Json json{{"schema", kJsonSchema},
            {"verdict", name_of(judgement.verdict)},
            {"findings", Json::array()},
            {"fixes", Json::array()}};
  for (const Finding& finding : judgement.findings)
    json["findings"].push_back(to_json(finding, site));
  if (!report.component) json["fixes"] = report.fixes;

  const Prospect* const prospect = judgement.prospect ? &*judgement.prospect : nullptr;
  json["account"] = prospect != nullptr && !prospect->route.account.empty()
                        ? Json(printable(prospect->route.account))
                        : Json();
  json["partition"] = prospect != nullptr ? Json(prospect->route.partition->name) : Json();
  json["qos"] = prospect != nullptr && prospect->route.job_qos != nullptr
                    ? Json(prospect->route.job_qos->name)
                    : Json();
  // What a whole node counts as would tell its size.
  const bool hides_nodes = site.cluster().private_data.nodes && !site.is_operator();
  json["counted"] =
      prospect != nullptr && !hides_nodes ? counted(*prospect, site.cluster()) : Json::object();
  json["rules"] = rules_in(rules, nullptr);
  json["rewrite"] = report.rewrite;
  json["judged"] = !judgement.left_to_slurm || !judgement.findings.empty();
  json["message"] = lines_of(report, site);

  const std::string script = lower(report.request.script);
  json["may_have_components"] = contains(report.request.command_line, " : ") ||
                                contains(script, "hetjob") || contains(script, "packjob");
  return std::string(kProbeAnswer) + dump(json);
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

std::string rules_answer(const Policy& policy, const Applicant& applicant, Site& site) {
  constexpr std::size_t kMostRoutes = 2000;
  Json places = Json::array();
  const bool hides_partitions = site.cluster().private_data.partitions && !site.is_operator();
  for (const Route& route : open_routes(site, true, kMostRoutes)) {
    const std::string_view qos = route.job_qos != nullptr ? route.job_qos->name : "";
    Json rules = rules_in(
        policy.in_force({applicant.uid, applicant.gids, route.account, route.partition->name, qos}),
        &applicant);
    const bool is_known = route.association != nullptr && !route.association->partition.empty();
    if (rules.empty() || (hides_partitions && !is_known)) continue;
    places.push_back({{"account", route.account},
                      {"partition", route.partition->name},
                      {"qos", qos},
                      {"rules", std::move(rules)}});
  }
  return std::string(kProbeAnswer) + dump({{"places", std::move(places)}});
}

}  // namespace sgate
