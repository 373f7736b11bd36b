#include "core/gate.hpp"

#include <fmt/core.h>

#include "core/advise.hpp"
#include "core/protocol.hpp"
#include "core/text.hpp"

namespace sgate {
namespace {

Judgement assess(const Request& request, Site& site, const Occasion& occasion) {
  return judge(request, resolve(request, site), site, occasion);
}

Answer answer_to(Report& report, Mode mode, std::string_view subject, Site& site,
                 const Policy& policy) {
  Answer answer;
  answer.verdict = report.judgement.verdict;
  report.help = policy.help;
  report.user = site.user_name();
  if (mode == Mode::Enforce) answer.refusal = report.judgement.refusal->code;
  if (mode != Mode::Log) answer.message = message_of(report, site, mode == Mode::Enforce);
  answer.log = log_line(
      report, fmt::format("{}{}", mode == Mode::Enforce ? "refused" : "would refuse", subject));
  return answer;
}

}  // namespace

bool is_probe(const Request& request) {
  constexpr std::size_t kLeadingOptions = 512;  // a site's sbatch wrapper may put its own first
  return contains(request.command_line.substr(0, kLeadingOptions), kProbeOption);
}

Answer admit(const Submission& submission, Site& site, const Policy& policy) {
  const Request& request = submission.request;
  const bool probe = is_probe(request);
  Report report{request,
                assess(request, site,
                       {probe ? Depth::Usage : Depth::Admission, false, submission.components})};
  report.component = submission.components != nullptr;
  const Verdict verdict = report.judgement.verdict;
  const Mode mode = policy.in_force({}).mode();
  if (verdict > Verdict::Waits && (probe || mode != Mode::Log)) {
    report.fixes = advise(request, report.judgement, site, [&](const Request& changed) {
      return assess(changed, site, {Depth::Certainty, false, submission.components});
    });
  }

  Answer answer{verdict};
  if (probe) {
    report.help = policy.help;
    answer.message = probe_answer(report, site);
    answer.refusal = ErrorCode::AccountingPolicy;
  } else if (verdict > Verdict::Waits) {
    answer = answer_to(report, mode, "", site, policy);
  }
  answer.charges = std::move(report.judgement.charges);
  return answer;
}

Answer admit_update(const Request& before, const Request& after, std::uint32_t job_id, Site& site,
                    const Policy& policy) {
  const Occasion occasion{Depth::Admission, true};
  Report report{after, assess(after, site, occasion)};
  Findings& findings = report.judgement.findings;
  if (report.judgement.verdict <= Verdict::Waits || report.judgement.resolution.fault) return {};

  const Findings known = assess(before, site, occasion).findings;
  const auto is_old = [&](const Finding& finding) {
    return std::any_of(known.begin(), known.end(), [&](const Finding& old) {
      return old.verdict == finding.verdict && old.same_limit(finding) &&
             old.excess() >= finding.excess();
    });
  };
  findings.erase(std::remove_if(findings.begin(), findings.end(), is_old), findings.end());
  if (findings.empty()) return {};
  return answer_to(report, policy.in_force({}).mode(), fmt::format(" update job={}", job_id), site,
                   policy);
}

}  // namespace sgate
