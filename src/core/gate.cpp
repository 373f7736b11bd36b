#include "core/gate.hpp"

#include <fmt/core.h>

#include "core/advise.hpp"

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

Answer admit(const Submission& submission, Site& site, const Policy& policy) {
  const Request& request = submission.request;
  Report report{request, assess(request, site, {Depth::Admission, false, submission.components})};
  if (report.judgement.verdict <= Verdict::Waits) {
    const Charges& charges = report.judgement.charges;
    if (auto* const all = submission.components)
      all->insert(all->end(), charges.begin(), charges.end());
    return {};
  }
  const Mode mode = policy.in_force({}).mode();
  report.component = submission.components != nullptr;
  if (mode != Mode::Log) {
    report.fixes = advise(request, report.judgement, site, [&](const Request& changed) {
      return assess(changed, site, {Depth::Certainty, false, submission.components});
    });
  }
  return answer_to(report, mode, "", site, policy);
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
