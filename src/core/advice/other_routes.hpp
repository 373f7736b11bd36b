// The other accounts, partitions and QOS in which a refused job is tried, in the order of trying.
#pragma once

#include "core/advice/option_changes.hpp"

namespace sgate {

struct OtherRoutes {
  std::vector<Candidate> moves{};      // the nearest first
  std::string_view meant_partition{};  // the one whose name is nearest to an unknown one
};

// Each move is `base` with further options. The judgement is that of the job as it was submitted.
OtherRoutes other_routes(const Candidate& base, const Judgement& judgement, UserView& view);

}  // namespace sgate
