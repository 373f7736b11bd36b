// A verdict in full, as text for people and as JSON for programs.
#pragma once

#include "core/knobs.hpp"

namespace sgate {

struct Report {
  const Request& request;
  Judgement judgement;
  std::vector<Options> fixes{};
  bool component = false;  // of a heterogeneous job, where added options would land elsewhere
  std::string_view help{}, user{};
};

std::vector<std::string> lines_of(const Report& report, Site& site);

// What the client prints: Slurm's own first line if `with_token`, then sgate's lines.
std::string message_of(const Report& report, Site& site, bool with_token);

// The whole report for `sgate check`, on one line.
std::string probe_answer(const Report& report, Site& site);

// One line for the controller's log, from which PrivateData hides nothing.
std::string log_line(const Report& report, std::string_view action);

}  // namespace sgate
