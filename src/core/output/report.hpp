// A verdict in full, as a message for the user and as a line for the controller's log.
#pragma once

#include "core/model/fix.hpp"
#include "core/verdict/judge.hpp"

namespace sgate {

// Whether the job is really refused. One that is let in is never told that it cannot start.
enum class Enforcement {
  Refused,
  RulesOnTrial,  // the site's rules are not enforced yet, but Slurm's limits stand in the job's way
  LetIn,         // only the site's rules stand in its way, and they are not enforced yet
};

struct Report {
  const Request& request;
  const Judgement& judgement;
  std::vector<Fix> fixes{};
  Options rewrite{};  // what the site's rules add
  // A fix for a heterogeneous component is not a `try:` line, since options that are added to the
  // command line would land on another component.
  bool component = false;
  std::string_view help{}, user{};
  Enforcement enforcement = Enforcement::Refused;
  bool is_test = false;                    // as with --test-only
  std::vector<std::string> once_hashes{};  // those that came with a probe
};

// All that there is to say, unwrapped. A line that belongs to the one above starts with two spaces.
std::vector<std::string> lines_of(const Report& report, UserView& view);

// The lines as sbatch prints them, each after "sgate: ". They fit 100 columns, and the least
// important are left out to keep them to ten.
std::string message_of(const Report& report, UserView& view);

// The fields of a log line that say which call it is about.
std::string job_in_log(const Request& request, const Resolution& resolution, bool is_test);

// One line for the controller's log, from which PrivateData hides nothing.
std::string log_line(const Report& report, std::string_view action);

}  // namespace sgate
