// The verdict on one request.
#pragma once

#include "core/verdict/schedule_check.hpp"

namespace sgate {

struct Occasion {
  Depth depth = Depth::Admission;
  // The job is in the queue already, so what Slurm checks at submission is past.
  bool queued = false;
  // For a component of a heterogeneous job: what those before it take.
  const Charges* earlier = nullptr;
};

struct Judgement {
  Verdict verdict = Verdict::Ok;
  Findings findings;               // worst first
  std::optional<Refusal> refusal;  // for retry and never
  Resolution resolution;
  std::optional<Prospect> prospect;  // the best route's
  Charges charges;
  bool left_to_slurm = false;
  // Slurm refuses although one of the listed partitions or QOS could run the job.
  bool spoilt_by_list = false;
};

// Where Slurm would refuse too, its token and code stay.
void add_rule_findings(Judgement& judgement, const Findings& findings);

Judgement judge(const Request& request, Resolution resolution, Site& site,
                const Occasion& occasion);

}  // namespace sgate
