#include "core/advice/corrected_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/model/fix.hpp"
#include "core/util/strings.hpp"

namespace sgate {

std::vector<Candidate> with_names_corrected(const Request& request, const Finding& finding,
                                            std::vector<std::string> names) {
  if (finding.cause == Cause::UnknownPartition && contains(request.partitions, " ")) {
    Candidate candidate{request};
    const auto parts = split(request.partitions, ", ");
    candidate.request.partitions =
        candidate.request.owned.keep(fmt::format("{}", fmt::join(parts, ",")));
    candidate.options = {fmt::format("--partition={}", candidate.request.partitions)};
    if (!parts.empty() && std::ranges::all_of(parts, is_safe_word)) return {candidate};
  }
  // Only a name that holds the user's own is taken to be the one that was meant.
  const std::string typed = lower(finding.name.substr(finding.name.find(':') + 1));
  std::erase_if(names, [&](const std::string& name) {
    return !is_safe_word(name) || !contains(lower(name), typed);
  });
  if (names.size() != 1) return {};
  Candidate candidate{request};
  Request& changed = candidate.request;
  const std::string_view name = changed.owned.keep(names[0]);
  if (finding.cause == Cause::UnknownFeature && request.constraint == finding.name) {
    changed.constraint = name;
    candidate.options = {"--constraint=" + names[0]};
  } else if (finding.cause == Cause::UnknownReservation && request.reservation == finding.name) {
    changed.reservation = name;
    candidate.options = {"--reservation=" + names[0]};
  } else if (finding.cause == Cause::UnknownLicense && request.licenses.size() == 1) {
    changed.licenses[0].name = name;
    candidate.options = {fmt::format("--licenses={}:{}", name, request.licenses[0].count)};
  } else if (finding.cause == Cause::UnknownGres && request.gres.size() == 1 &&
             !has_coupled_counts(request)) {
    GresRequest& gres = changed.gres[0];
    gres.spelling = name;
    gres.name = name.substr(0, name.find(':'));
    gres.type = name.substr(std::min(gres.name.size() + 1, name.size()));
    if (const auto option = gres_option(changed)) option->apply(candidate, option->current);
  }
  return candidate.options.empty() ? std::vector<Candidate>() : std::vector{candidate};
}

std::vector<Candidate> with_value_corrected(const Request& request, const Judgement& judgement,
                                            UserView& view) {
  const Finding& finding = judgement.findings.at(0);
  const Resolution& resolution = judgement.resolution;
  Candidate candidate{request};
  const auto name = [&](std::string_view Request::*field, std::string_view value) {
    if (value.empty() || !is_safe_word(value)) return;
    candidate.request.*field = value;
    candidate.options = {fmt::format("{}={}", finding.name, value)};
  };
  if (finding.cause == Cause::EmptyOption) {
    if (finding.name == "--account") name(&Request::account, resolution.account);
    if (finding.name == "--qos") name(&Request::qos, view.default_qos(resolution.association));
    if (finding.name == "--partition" && view.cluster().default_partition() != nullptr)
      name(&Request::partitions, view.cluster().default_partition()->name);
  } else if (finding.cause == Cause::TimeMin && finding.value < kEndlessMinutes) {
    candidate.request.time_min = finding.value;
    candidate.options = {"--time-min=" + format_minutes(finding.value)};
  } else if (finding.cause == Cause::GresSyntax && finding.name.empty()) {
    candidate.request.faulty_gres.reset();
    if (request.gres.empty()) candidate.options = {"--gres=none"};
    if (const auto option = gres_option(request); option && request.gres[0].per_node > 0)
      option->apply(candidate, option->current);
  }
  return candidate.options.empty() ? std::vector<Candidate>() : std::vector{candidate};
}

std::vector<Candidate> with_other_gres_type(const Request& request, const Finding& finding) {
  if (request.gres.size() != 1 || has_coupled_counts(request)) return {};
  Candidate candidate{request};
  GresRequest& gres = candidate.request.gres[0];
  if (gres.type.empty() && finding.cause == Cause::UnknownFeature &&
      request.constraint == finding.name) {
    gres.type = finding.name;
    gres.spelling = candidate.request.owned.keep(fmt::format("{}:{}", gres.name, gres.type));
    candidate.request.constraint = {};
    candidate.options = {"--constraint="};
  } else if (!gres.type.empty() && finding.kind() == CauseKind::Hardware &&
             finding.resource == gres.spelling) {
    gres.type = {};
    gres.spelling = gres.name;
  } else {
    return {};
  }
  const auto option = gres_option(candidate.request);
  if (!option) return {};
  option->apply(candidate, option->current);
  return {candidate};
}

}  // namespace sgate
