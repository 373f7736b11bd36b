// The refusal of a heterogeneous job, held back until its last component has been seen.
//
// Slurm shows the gate all components before it tests any. If the gate refused the first for a
// limit that Slurm would queue it behind, it could hide Slurm's own error for the second.
#pragma once

#include "core/gate/counters.hpp"
#include "core/verdict/judge.hpp"

namespace sgate {

struct Answer;

struct HeldRefusal {
  Refusal refusal;
  std::string log;
  Action action;

  // Leaves only the explanation in the answer.
  static HeldRefusal take_from(Answer& answer, const Refusal& refusal);
  // Completes the answer for the last component. `test` is the worst of all the components.
  void settle(Answer& answer, NodeTest test) const;
};

}  // namespace sgate
