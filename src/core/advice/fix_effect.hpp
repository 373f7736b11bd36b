// What a fix costs the user: how the job that Slurm would run differs from the one that was meant.
#pragma once

#include "core/verdict/judge.hpp"

namespace sgate {

struct FixEffect {
  // From better to worse.
  enum class Kind { SameWork, Elsewhere, LessWork };
  Kind kind = Kind::SameWork;
  std::string text;
};

// `after` must have been judged with Question::SureToStart.
FixEffect effect_of(const Request& request, const Judgement& before, const Request& fixed,
                    const Judgement& after);

}  // namespace sgate
