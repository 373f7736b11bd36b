// A verdict in full, as text for people and as JSON for programs.
#pragma once

#include "core/advice/option_changes.hpp"
#include "core/rules/apply_rules.hpp"

namespace sgate {

struct Report {
  const Request& request;
  Judgement judgement;
  std::vector<Options> fixes{};
  bool component = false;  // of a heterogeneous job, where added options would land elsewhere
  std::string_view help{}, user{};
  Options rewrite{};  // what the site's rules add
};

std::vector<std::string> lines_of(const Report& report, Site& site);

// What the client prints: Slurm's own first line if `with_token`, then sgate's lines.
std::string message_of(const Report& report, Site& site, bool with_token);

// The gate's answers to probes, each one line of JSON.
std::string probe_answer(const Report& report, const RulesInForce& rules, Site& site);
std::string duplicate_answer(std::uint32_t job);
std::string rules_answer(const Policy& policy, const Applicant& applicant, Site& site);

// One line for the controller's log, from which PrivateData hides nothing.
std::string log_line(const Report& report, std::string_view action);

}  // namespace sgate
