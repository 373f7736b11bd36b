#include "core/rules/apply_rules.hpp"

#include <fmt/core.h>

#include "core/rules/socket_layout.hpp"
#include "core/util/strings.hpp"

namespace sgate {
namespace {

template <class Visit>
void for_each_subject(const Applicant& applicant, const Resolution& resolution, Visit visit) {
  Subject subject{applicant.uid, applicant.gids, resolution.account, {}, {}};
  if (resolution.partitions.empty() || resolution.qos.empty()) {
    if (!resolution.partitions.empty()) subject.partition = resolution.partitions[0]->name;
    return visit(subject);
  }
  for (const Partition* partition : resolution.partitions) {
    for (const Qos* qos : resolution.qos) {
      subject.partition = partition->name;
      subject.qos = qos != nullptr ? qos->name : "";
      visit(subject);
    }
  }
}

Finding broken(Cause cause, const Rule& rule, const Resolution& resolution,
               std::string_view resource = {}, Count value = 0, Count requested = 0) {
  Finding finding = never(cause, resolution.partitions[0]->name, resource, value, requested);
  finding.subject = rule.place;
  return finding;
}

// One cap on nodes or cores, per job or summed.
struct Allowance {
  Finding finding;
  Count Footprint::*measure;
  Count jobs = 1;  // that the footprint is multiplied by

  [[nodiscard]] Count per_job(bool with_usage) const {
    return subtract(finding.value, finding.earlier + (with_usage ? finding.used : 0)) / jobs;
  }
};

class Shaper {
 public:
  Shaper(const Resolution& resolution, const RulesInForce& rules, Site& site, const Policy& policy,
         const Applicant& applicant, const Occasion& occasion)
      : resolution_(resolution),
        rules_(rules),
        site_(site),
        applicant_(applicant),
        occasion_(occasion) {
    allow(Key::MaxNodes, Cause::MaxNodes, rules, &Footprint::nodes);
    allow(Key::MaxCores, Cause::MaxCores, rules, &Footprint::cores);
    // Each line that sums has jobs of its own, so none is stricter than another.
    for_each_subject(applicant, resolution, [&](const Subject& subject) {
      const RulesInForce own = policy.in_force(subject);
      allow(Key::MaxSubmitNodes, Cause::MaxSubmitNodes, own, &Footprint::nodes);
      allow(Key::MaxSubmitCores, Cause::MaxSubmitCores, own, &Footprint::cores);
    });
  }

  // `result` comes with the judgement of the request as it was made.
  void run(Shaped& result) const {
    const Request original = result.request;
    const SizeCaps all = caps(false);
    result.is_summed = all.sums_nodes || all.sums_cores;
    Findings findings = check_overcommit(original);
    Request capped = original;
    result.footprint = check_caps(capped, findings);

    const Layout layout = rules_.choice<Layout>(Key::Layout);
    if (layout != Layout::Any && worst(findings) != Verdict::Never &&
        result.judgement.verdict != Verdict::Never) {
      capped = with_layout(original, layout, findings);
      findings.erase(
          std::remove_if(findings.begin(), findings.end(),
                         [](const Finding& finding) { return finding.verdict == Verdict::Retry; }),
          findings.end());
      result.footprint = check_caps(capped, findings);
    }
    if (result.judgement.verdict <= Verdict::Waits && !differences(original, capped).empty()) {
      result.request = std::move(capped);
      result.judgement = judge(result.request, resolution_, site_, occasion_);
    }
    add_rule_findings(result.judgement, findings);
  }

 private:
  void allow(Key key, Cause cause, const RulesInForce& rules, Count Footprint::*measure) {
    if (!rules.cap(key).limited()) return;
    const Rule& rule = *rules.rule(key);
    Allowance allowance{
        broken(cause, rule, resolution_, measure == &Footprint::nodes ? "node" : kCores,
               rules.cap(key).value()),
        measure};
    if (std::any_of(allowances_.begin(), allowances_.end(), [&](const Allowance& known) {
          return known.finding.same_limit(allowance.finding);
        }))
      return;
    if (key == Key::MaxSubmitNodes || key == Key::MaxSubmitCores) {
      // Earlier components are among the holdings already.
      const Count taken = taken_under(rule, applicant_).*measure;
      allowance.finding.earlier = std::min(taken, applicant_.earlier_components.*measure);
      allowance.finding.used = taken - allowance.finding.earlier;
      allowance.jobs = resolution_.jobs;
    } else {
      allowance.finding.earlier = applicant_.earlier_components.*measure;
    }
    allowances_.push_back(allowance);
  }

  [[nodiscard]] SizeCaps caps(bool with_usage) const {
    SizeCaps caps;
    for (const Allowance& allowance : allowances_) {
      const bool of_nodes = allowance.measure == &Footprint::nodes;
      Cap& cap = of_nodes ? caps.nodes : caps.cores;
      cap = Cap(cap.clip(allowance.per_job(with_usage)));
      (of_nodes ? caps.sums_nodes : caps.sums_cores) |=
          allowance.finding.cause >= Cause::MaxSubmitNodes || applicant_.is_component;
    }
    return caps;
  }

  Footprint check_caps(Request& request, Findings& findings) const {
    if (allowances_.empty()) return {};
    Request unused = request;
    const Confinement now = confine(request, resolution_, site_.cluster(), caps(true));
    if (now.holds) return now.footprint;
    const Confinement ever = confine(unused, resolution_, site_.cluster(), caps(false));
    const Footprint needs = ever.holds ? now.footprint : ever.footprint;
    for (const Allowance& allowance : allowances_) {
      if (needs.*allowance.measure <= allowance.per_job(ever.holds)) continue;
      Finding finding = allowance.finding;
      finding.verdict = ever.holds ? Verdict::Retry : Verdict::Never;
      finding.requested = add(finding.earlier, multiply(needs.*allowance.measure, allowance.jobs));
      add_finding(findings, finding);
    }
    return needs;
  }

  [[nodiscard]] Findings check_overcommit(const Request& request) const {
    if (!request.overcommit || rules_.choice<Overcommit>(Key::Overcommit) == Overcommit::Yes)
      return {};
    Count cpus = kLargestCount;
    for (const Demand& demand : demands_of(request, resolution_, site_.cluster())) {
      for (const Pool& pool : demand.pools())
        cpus = std::min(cpus, demand.shape(pool, pool.fewest).least[kCpu]);
    }
    if (request.tasks.value_or(0) <= cpus) return {};
    return {broken(Cause::Overcommit, *rules_.rule(Key::Overcommit), resolution_, "tasks", cpus,
                   *request.tasks)};
  }

  [[nodiscard]] Request with_layout(const Request& request, Layout layout,
                                    Findings& findings) const {
    std::optional<Request> over_a_limit;
    const auto acceptable = [&](const Request& candidate) {
      if (!applicant_.may_rewrite_layout) return false;
      Request capped = candidate;
      const bool within_caps =
          allowances_.empty() || confine(capped, resolution_, site_.cluster(), caps(false)).holds;
      const Judgement judgement =
          judge(capped, resolution_, site_, {Depth::Usage, occasion_.queued, occasion_.earlier});
      const bool has_nodes =
          judgement.left_to_slurm || (judgement.prospect && judgement.prospect->dependable);
      if (has_nodes && !over_a_limit) over_a_limit = candidate;
      return has_nodes && within_caps && judgement.verdict != Verdict::Never;
    };
    if (auto laid_out = lay_out(request, resolution_, site_.cluster(), layout, acceptable))
      return std::move(*laid_out);
    // Going on with the rewrite that came closest lets the refusal name the limit in its way.
    findings.push_back(broken(Cause::Layout, *rules_.rule(Key::Layout), resolution_));
    return over_a_limit.value_or(request);
  }

  const Resolution& resolution_;
  const RulesInForce& rules_;
  Site& site_;
  const Applicant& applicant_;
  const Occasion& occasion_;
  std::vector<Allowance> allowances_;
};

Shaped shape_whole(const Request& request, Resolution resolution, const RulesInForce& rules,
                   Site& site, const Policy& policy, const Applicant& applicant,
                   const Occasion& occasion) {
  const bool has_rules = rules.shape_jobs() && !resolution.fault && !resolution.partitions.empty();
  if (!has_rules) return {request, judge(request, std::move(resolution), site, occasion), rules};
  Shaped result{request, judge(request, resolution, site, occasion), rules};
  Shaper(resolution, rules, site, policy, applicant, occasion).run(result);
  return result;
}

}  // namespace

RulesInForce rules_for(const Policy& policy, const Applicant& applicant,
                       const Resolution& resolution) {
  std::optional<RulesInForce> rules;
  for_each_subject(applicant, resolution, [&](const Subject& subject) {
    const RulesInForce own = policy.in_force(subject);
    if (rules) {
      rules->tighten(own);
    } else {
      rules = own;
    }
  });
  return *rules;
}

Footprint taken_under(const Rule& rule, const Applicant& applicant) {
  Footprint sum;
  Subject subject{applicant.uid, applicant.gids, {}, {}, {}};
  for (const Holding& holding : applicant.holdings()) {
    subject.account = holding.account;
    bool selected = false;
    for (const std::string_view partition : split(holding.partitions)) {
      for (const std::string_view qos :
           holding.qos.empty() ? std::vector<std::string_view>{""} : split(holding.qos)) {
        subject.partition = partition;
        subject.qos = qos;
        selected |= rule.selects(subject);
      }
    }
    if (selected) sum += holding.footprint;
  }
  return sum;
}

Shaped shape_and_judge(const Request& request, Resolution resolution, const RulesInForce& rules,
                       Site& site, const Policy& policy, const Applicant& applicant,
                       const Occasion& occasion) {
  Shaped whole =
      shape_whole(request, std::move(resolution), rules, site, policy, applicant, occasion);
  const Findings& findings = whole.judgement.findings;
  const auto& partitions = whole.judgement.resolution.partitions;
  if (partitions.size() < 2 ||
      std::none_of(findings.begin(), findings.end(),
                   [](const Finding& finding) { return is_rule(finding.cause); }))
    return whole;

  // A rule of one listed partition need not keep the job out of the others.
  std::optional<Shaped> narrowed;
  for (const Partition* partition : partitions) {
    Request fewer = request;
    fewer.partitions =
        fewer.keep(narrowed ? fmt::format("{},{}", narrowed->request.partitions, partition->name)
                            : partition->name);
    Resolution own = resolve(fewer, site);
    own.jobs = whole.judgement.resolution.jobs;
    const RulesInForce own_rules = rules_for(policy, applicant, own);
    Shaped shaped =
        shape_whole(fewer, std::move(own), own_rules, site, policy, applicant, occasion);
    if (shaped.judgement.verdict <= Verdict::Waits) narrowed = std::move(shaped);
  }
  return narrowed ? std::move(*narrowed) : std::move(whole);
}

std::vector<std::string> differences(const Request& before, const Request& after) {
  std::vector<std::string> options;
  const auto count = [&](std::string_view option, std::optional<Count> Request::*field) {
    if (before.*field != after.*field)
      options.push_back(fmt::format("--{}={}", option, (after.*field).value_or(0)));
  };
  if (before.partitions != after.partitions)
    options.push_back(fmt::format("--partition={}", after.partitions));
  if (before.min_nodes != after.min_nodes || before.max_nodes != after.max_nodes) {
    const Count low = after.min_nodes.value_or(1);
    options.push_back(low == after.max_nodes
                          ? fmt::format("--nodes={}", low)
                          : fmt::format("--nodes={}-{}", low, after.max_nodes.value_or(low)));
  }
  if (before.fewest_nodes != after.fewest_nodes) options.emplace_back("--use-min-nodes");
  count("ntasks-per-node", &Request::tasks_per_node);
  count("mincpus", &Request::cpus_per_node);
  count("sockets-per-node", &Request::sockets_per_node);
  count("ntasks-per-socket", &Request::tasks_per_socket);
  count("cores-per-socket", &Request::cores_per_socket);
  if (before.fills_sockets != after.fills_sockets)
    options.emplace_back("--distribution=block:block");
  if (before.cycles_sockets != after.cycles_sockets)
    options.emplace_back("--distribution=block:cyclic");
  if (before.excluded_kinds != after.excluded_kinds)
    options.emplace_back("--exclude=(nodes with too many cores)");
  return options;
}

}  // namespace sgate
