// How far a setting reaches beyond sgate's model of Slurm. slurm/coverage.cpp sorts every field of
// a job request, and every flag, into these.
#pragma once

namespace sgate {

// From harmless to worst, so that std::max combines them.
enum class Beyond {
  Nothing,
  // It limits which nodes or cores the job may get, as --extra can. What cannot start without
  // it cannot start with it, so refusals stand. But the job may need more nodes than the model
  // says.
  Placement,
  // It may let a job start that the model would refuse, so the verdict is left to Slurm.
  Verdict,
};

}  // namespace sgate
