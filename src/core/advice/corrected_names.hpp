// Requests with another name in the place of one that does not exist, or that has no nodes.
#pragma once

#include "core/advice/option_changes.hpp"

namespace sgate {

// The request with the one of `names` that the finding's unknown name is a misspelling of.
std::vector<Candidate> with_names_corrected(const Request& request, const Finding& finding,
                                            std::vector<std::string> names);
// The request with a value that Slurm takes in the place of one that it does not: the default for
// an empty --qos=, or the time limit for a longer --time-min.
std::vector<Candidate> with_value_corrected(const Request& request, const Judgement& judgement,
                                            UserView& view);
// The request for GRES of any type, if no node has enough of the type that it names. Or that for a
// type which it has mistaken for a feature, as in --constraint=a100.
std::vector<Candidate> with_other_gres_type(const Request& request, const Finding& finding);

}  // namespace sgate
