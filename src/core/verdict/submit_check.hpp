// What Slurm itself refuses at submission, from its estimate of the job.
#pragma once

#include "core/limits/precedence.hpp"
#include "core/limits/resolve.hpp"

namespace sgate {

struct Refusal {
  ErrorCode code = ErrorCode::AccountingPolicy;
  std::string token;  // Slurm's own first line, if it has one
};

// What one component of a heterogeneous job adds to a limit that the next ones share.
struct Charge {
  std::uint32_t association = 0, qos = 0;  // the owner's id; the other is 0
  Limit limit;
  ResourceId resource = 0;
  Count amount = 0;
  // As Slurm sums its estimates at submission, rather than what it counts when scheduling.
  bool estimate = false;
};

using Charges = std::vector<Charge>;

Charge charge_for(const LimitInForce& limit, Count amount, bool estimate = false);
Count charged_to(const LimitInForce& limit, const Charges& charges, bool estimate = false);

struct SubmitCheck {
  Findings findings;  // the first is the one that Slurm reports
  std::optional<Refusal> refusal;
  bool comes_last = false;  // Slurm looks for nodes before it finds this
  std::optional<Cap> time;  // as the job will have it
  bool time_from_limits = false;
  Charges charges;
};

SubmitCheck check_submission(const Request& request, const Resolution& resolution, Site& site,
                             const Charges& earlier);

}  // namespace sgate
