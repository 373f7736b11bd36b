// The --constraint expression.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sgate {

// Whether a node with these features could be part of the job. Counts, as in "a*2", rule nothing
// out.
bool may_satisfy(std::string_view constraint, const std::vector<std::string>& features);

// Whether may_satisfy() says all that the expression asks for.
bool is_plain(std::string_view constraint);

// Whether each feature named is on some node. Slurm refuses the job otherwise.
bool names_known_features(std::string_view constraint,
                          const std::vector<std::vector<std::string>>& feature_sets);

}  // namespace sgate
