#include "core/json.hpp"

#include "core/choices.hpp"
#include "core/protocol.hpp"
#include "core/text.hpp"
#include "core/word.hpp"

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

std::string probe_answer(const Report& report, Site& site) {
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
  json["counted"] = prospect != nullptr ? counted(*prospect, site.cluster()) : Json::object();
  json["judged"] = !judgement.left_to_slurm || !judgement.findings.empty();
  json["message"] = lines_of(report, site);

  const std::string script = lower(report.request.script);
  json["may_have_components"] = contains(report.request.command_line, " : ") ||
                                contains(script, "hetjob") || contains(script, "packjob");
  return std::string(kProbeAnswer) + dump(json);
}

}  // namespace sgate
