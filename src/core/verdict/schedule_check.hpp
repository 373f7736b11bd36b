// Whether the scheduler would ever start a job by one route.
#pragma once

#include "core/allocation/estimator.hpp"
#include "core/verdict/submit_check.hpp"

namespace sgate {

enum class Depth {
  Admission,  // never or not, which is all that the gate needs
  Usage,      // also whether a limit is full now
  Certainty,  // `never` unless whatever Slurm picks on an idle cluster passes; for advice
};

struct Schedule {
  std::optional<Cap> time;
  bool time_from_limits = false;  // Slurm chose it, and lowers it again as needed
  Depth depth = Depth::Admission;
  const Charges* earlier = nullptr;
};

struct Prospect {
  Route route;
  JobSize size;
  Findings findings;
  std::optional<Shape> shape;  // the one that the findings are about
  bool other_shapes = false;
  Refusal refusal;  // if the findings say never
  Charges charges;

  // The least that Slurm could ever count, and the most on an idle cluster; not filled in at
  // Depth::Admission.
  Amounts least, most;
  Count minutes = 0;
  bool dependable = false;  // Slurm is known to place such a job when the limits let it
};

Prospect check_schedule(const Request& request, const Resolution& resolution, const Route& route,
                        const Cluster& cluster, const Schedule& schedule);

}  // namespace sgate
