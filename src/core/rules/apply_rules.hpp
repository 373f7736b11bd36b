// A site's rules, applied to one request.
#pragma once

#include "core/verdict/judge.hpp"
#include "core/policy/policy.hpp"
#include "core/rules/size_caps.hpp"

namespace sgate {

// What some of the user's jobs in one place have, or may get.
struct Holding {
  std::string account, partitions, qos;  // the last two may be lists
  Footprint footprint;
};

// The user's side of the rules. `holdings` is called only where a rule sums over jobs.
struct Applicant {
  std::uint32_t uid = 0;
  std::vector<std::uint32_t> gids;
  std::function<const std::vector<Holding>&()> holdings;
  Footprint earlier_components;
  bool is_component = false;
  bool may_rewrite_layout = true;  // an update cannot carry those fields
};

// The strictest, for a job that lists partitions or QOS.
RulesInForce rules_for(const Policy& policy, const Applicant& applicant,
                       const Resolution& resolution);

// What the user's jobs that the rule selects add up to.
Footprint taken_under(const Rule& rule, const Applicant& applicant);

struct Shaped {
  Request request;
  Judgement judgement;
  RulesInForce rules;
  Footprint footprint{};  // of one task, where a cap needed it
  bool is_summed = false;
};

// Judges the request, rewrites it as the rules demand, and judges that again.
Shaped shape_and_judge(const Request& request, Resolution resolution, const RulesInForce& rules,
                       Site& site, const Policy& policy, const Applicant& applicant,
                       const Occasion& occasion);

// The sbatch options that would turn one request into the other.
std::vector<std::string> differences(const Request& before, const Request& after);

}  // namespace sgate
