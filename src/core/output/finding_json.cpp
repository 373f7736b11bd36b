#include "core/output/finding_json.hpp"

#include "core/output/finding_text.hpp"

namespace sgate {

Json to_json(const Finding& finding, UserView& view) {
  const bool has_figures = !finding.resource.empty();
  const bool shown = has_figures && view.visibility().shows(finding);
  Json json{{"reason", finding.reason()},
            {"limit", finding.limit_name()},
            {"owner", owner_of(finding, view)},
            {"resource", has_figures ? Json(finding.resource) : Json()},
            {"value", shown ? Json(finding.value) : Json()},
            {"used", shown ? Json(finding.used) : Json()},
            {"requested", has_figures ? Json(finding.requested) : Json()}};
  if (!finding.rule_message.empty()) json["site_message"] = finding.rule_message;
  return json;
}

}  // namespace sgate
