// What becomes of a submission or an update.
#pragma once

#include "core/policy.hpp"
#include "core/report.hpp"

namespace sgate {

struct Submission {
  Request request;
  // Set for a component of a heterogeneous job: what those before it take.
  const Charges* components = nullptr;
};

struct Answer {
  Verdict verdict = Verdict::Ok;
  std::optional<ErrorCode> refusal{};
  std::string message{};  // for the user
  std::string log{};
  Charges charges{};  // for the next component
};

// A probe asks for the verdict alone, and must never become a job.
bool is_probe(const Request& request);

Answer admit(const Submission& submission, Site& site, const Policy& policy);

// Refuses only what the update itself breaks.
Answer admit_update(const Request& before, const Request& after, std::uint32_t job_id, Site& site,
                    const Policy& policy);

}  // namespace sgate
