#include <fmt/core.h>

#include "cli/audit/report.hpp"
#include "core/output/protocol.hpp"
#include "core/util/json.hpp"

namespace sgate::cli {
namespace {

Json sum_json(const Waits::Sum& sum, Json json = Json::object()) {
  json["jobs"] = sum.jobs;
  json["hours"] = static_cast<double>(sum.seconds) / 3600;
  json["longest_hours"] = static_cast<double>(sum.longest) / 3600;
  return json;
}

Json waits_json(const Waits& waits, const AuditReport& report) {
  Json json = sum_json(waits.all);
  json["causes"] = json["users"] = json["ids"] = Json::array();
  for (const auto& [reason, cause] : waits.by_cause) {
    Json users = Json::object();
    for (const auto& [uid, jobs] : cause.users) users[report.name_of_user(uid)] = jobs;
    json["causes"].push_back(
        sum_json(cause, {{"reason", reason}, {"example", cause.example}, {"users", users}}));
  }
  for (const auto& [uid, sum] : waits.by_user)
    json["users"].push_back(sum_json(sum, {{"user", report.name_of_user(uid)}}));
  for (const auto& [id, submitted] : waits.submitted) json["ids"].push_back(id);
  return json;
}

Json key_json(const KeyEffect& key, const AuditReport& report) {
  Words users;
  for (const std::uint32_t uid : key.users) users.push_back(report.name_of_user(uid));
  return {{"key", row_of(key.key).name},
          {"value", format_setting(key.key, key.rule->setting(key.key))},
          {"place", key.rule->source},
          {"judged", key.is_judged()},
          {"in_force", key.in_force},
          {"refused", key.refused},
          {"changed", key.changed},
          {"refused_or_changed", key.refused_or_changed},
          {"not_judged", key.not_judged},
          {"users", users.size()},
          {"user_names", users},
          {"examples", key.examples},
          {"shadowed_by", key.shadowed_by != nullptr ? Json(key.shadowed_by->source) : Json()}};
}

}  // namespace

void print_json(const AuditReport& report) {
  Json rules = Json::array();
  Json draft;
  if (const auto& effect = report.draft) {
    for (const KeyEffect& key : effect->keys) rules.push_back(key_json(key, report));
    draft = {{"jobs", effect->jobs},
             {"incomplete", effect->incomplete},
             {"refused", effect->refused},
             {"changed", effect->changed},
             {"refused_or_changed", effect->refused_or_changed}};
  }
  const TrialScore& trial = report.trial;
  Json wrong = Json::array();
  for (const auto& [id, job] : trial.wrong) wrong.push_back(id);
  fmt::print("{}\n", dump({{"schema", kJsonSchema},
                           {"cluster", report.cluster},
                           {"since", report.since},
                           {"records", report.records},
                           {"stuck", waits_json(report.stuck, report)},
                           {"abandoned", waits_json(report.abandoned, report)},
                           {"draft", draft},
                           {"rules", rules},
                           {"trial",
                            {{"since", trial.since ? Json(*trial.since) : Json()},
                             {"would_refuse", trial.would_refuse()},
                             {"never", trial.never.size()},
                             {"would_change", trial.changed.size()},
                             {"wrong", wrong},
                             {"missed", trial.missed}}},
                           {"verdict", report.verdict()},
                           {"notes", report.notes}}));
}

}  // namespace sgate::cli
