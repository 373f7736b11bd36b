#include "core/output/report.hpp"

#include <fmt/format.h>

#include "core/output/explanations.hpp"
#include "core/output/finding_text.hpp"
#include "core/output/protocol.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

constexpr std::size_t kMostFindings = 12;

std::string_view lead(Verdict verdict) {
  if (verdict == Verdict::Never) return kNeverLead;
  return verdict == Verdict::Retry ? kRetryLead : "this job will wait: ";
}

// A QOS often sets the same figure per job and per user, which is worth saying once.
bool repeats_earlier(const Finding& finding, const Findings& all) {
  return finding.verdict == Verdict::Never && finding.qos != nullptr &&
         std::any_of(all.data(), &finding, [&](const Finding& earlier) {
           return earlier.qos == finding.qos && earlier.resource == finding.resource &&
                  earlier.value == finding.value && earlier.requested == finding.requested;
         });
}

std::vector<std::string> finding_lines(const Findings& findings, std::string_view first_lead,
                                       const Judgement& judgement, UserView& view) {
  std::vector<std::string> lines;
  const bool several_partitions =
      judgement.resolution.partitions.size() > 1 && !judgement.resolution.invalid_name;
  std::size_t left_out = 0;
  for (const Finding& finding : findings) {
    if (finding.verdict == Verdict::Waits && judgement.verdict != Verdict::Waits) continue;
    if (repeats_earlier(finding, findings)) continue;
    if (lines.size() == kMostFindings) {
      ++left_out;
      continue;
    }
    std::string line(lines.empty() ? first_lead : "also: ");
    const std::string text = sentence(finding, view);
    if (several_partitions && !finding.partition.empty() && !contains(text, "partition ")) {
      line += fmt::format("in partition {} ", printable(finding.partition));
    }
    lines.push_back(line + text);
  }
  if (left_out > 0) lines.push_back(fmt::format("and {} more", left_out));
  return lines;
}

std::string joined(const Options& options) { return fmt::format("{}", fmt::join(options, " ")); }

std::string owner_in_log(const Finding& finding) {
  if (finding.kind() == CauseKind::SiteRule) return fmt::format("rule:{}", finding.rule_source);
  if (finding.qos != nullptr) return "qos:" + printable(finding.qos->name);
  const Association* const owner = finding.association;
  if (owner == nullptr)
    return finding.partition.empty() ? "cluster" : "partition:" + printable(finding.partition);
  std::string text = "association:" + printable(owner->account);
  if (!owner->user.empty()) text += '/' + printable(owner->user);
  if (!owner->partition.empty()) text += '/' + printable(owner->partition);
  return text;
}

// A name that holds a space or = could pass for further fields of the log line, so both become _.
std::string field(std::string_view text) {
  std::string result = printable(text);
  std::replace_if(
      result.begin(), result.end(), [](char c) { return c == ' ' || c == '='; }, '_');
  return result;
}

}  // namespace

std::vector<std::string> lines_of(const Report& report, UserView& view) {
  const Judgement& judgement = report.judgement;
  const auto is_on_trial = [&](const Finding& finding) {
    return report.enforcement == Enforcement::LetIn ||
           (report.enforcement == Enforcement::RulesOnTrial &&
            finding.kind() == CauseKind::SiteRule);
  };
  Findings enforced;
  Findings on_trial;
  for (const Finding& finding : judgement.findings)
    (is_on_trial(finding) ? on_trial : enforced).push_back(finding);
  std::vector<std::string> lines = finding_lines(enforced, lead(worst(enforced)), judgement, view);
  for (std::string& line : finding_lines(on_trial, kTrialLead, judgement, view)) {
    line.resize(std::min(line.size(), line.rfind(kWaitHint)));
    lines.push_back(std::move(line));
  }
  for (auto& line : explain_figures(report.request, judgement, view))
    lines.push_back(std::move(line));
  if (!report.rewrite.empty()) lines.push_back("the site's rules add " + joined(report.rewrite));
  if (!is_refusal(judgement.verdict)) return lines;

  view.steps.attempt(Work::Listing, [&] {
    for (auto& line : list_alternatives(judgement, view)) lines.push_back(std::move(line));
  });
  for (const Options& fix : report.fixes)
    lines.push_back((report.component ? "this component would pass with " : "try: ") + joined(fix));
  if (!report.help.empty()) lines.push_back(fmt::format("help: {}", report.help));
  return lines;
}

std::string message_of(const Report& report, UserView& view) {
  std::string message;
  for (const std::string& line : lines_of(report, view))
    message.append(message.empty() ? "" : "\n").append("sgate: ").append(line);
  return message;
}

std::string job_in_log(const Request& request, const Resolution& resolution, bool is_test) {
  const bool by_default = request.partitions.empty() && !resolution.partitions.empty();
  return fmt::format(" job_name={} partition={} account={} test={}", field(request.name),
                     field(by_default ? resolution.partitions[0]->name : request.partitions),
                     field(resolution.account.empty() ? request.account : resolution.account),
                     is_test ? "yes" : "no");
}

std::string log_line(const Report& report, std::string_view action) {
  const Judgement& judgement = report.judgement;
  const Finding& finding = judgement.findings.at(0);
  std::string line = fmt::format("{} uid={}", action, report.request.uid);
  if (!report.user.empty()) line += " user=" + field(report.user);
  line += fmt::format(" verdict={} reason={} limit={} owner={}", name_of(judgement.verdict),
                      finding.reason(), finding.limit_name(), owner_in_log(finding));
  if (!finding.resource.empty()) {
    line += fmt::format(" resource={} value={} used={} requested={}", field(finding.resource),
                        finding.value, finding.used, finding.requested);
  }
  if (!finding.name.empty()) line += " name=" + field(finding.name);
  return line + job_in_log(report.request, judgement.resolution, report.is_test);
}

}  // namespace sgate
