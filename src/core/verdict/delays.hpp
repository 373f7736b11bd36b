// What will hold back a job that no limit keeps from starting.
//
// Mirrors job_test_resv() of slurmctld/reservation.c, and deadline_ok() of
// slurmctld/job_scheduler.c.
#pragma once

#include "core/verdict/judge.hpp"

namespace sgate {

struct Delay {
  enum class Kind {
    PartitionDown,
    UnavailableNodes,  // the other nodes cannot hold the job
    Reservation,       // likewise, and the job would not end before the reservation starts
    LargerNodes,       // Slurm may pick nodes on which a job that takes them whole breaks a limit
    Deadline,          // Slurm will cancel the job, as it cannot end in time
  };

  Kind kind;
  std::string_view partition{};
  std::vector<UnavailableNode> unavailable{};
  ReservedNodes reservation{};
  Finding limit{};                   // for LargerNodes
  std::vector<std::size_t> nodes{};  // those that are to blame
  Count minutes = 0;                 // the job's time limit
  std::time_t deadline = 0;          // by which the job would have to end
};

// The delays in the partition that has fewest. `judgement` must not be a refusal.
std::vector<Delay> find_delays(const Request& request, const Judgement& judgement, UserView& view,
                               std::time_t now);

}  // namespace sgate
