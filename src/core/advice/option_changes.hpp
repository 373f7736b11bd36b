// Options that advice can add to a command line, with what sbatch would then send.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/verdict/judge.hpp"

namespace sgate {

using Options = std::vector<std::string>;

struct Variant {
  Request request;
  Options options{};
};

// One figure of the request that the user can set.
struct Knob {
  Count current = 0, lowest = 1;
  std::function<void(Variant&, Count)> turn;
};

std::optional<Knob> time_knob(const Request& request, const Judgement& judgement);
std::optional<Knob> node_knob(const Request& request);  // keeps the tasks
std::vector<Knob> size_knobs(const Request& request, const Judgement& judgement,
                             const Cluster& cluster);

// The same work asked for in another way.
std::vector<Variant> respellings(const Request& request, const Judgement& judgement);
// The request raised to a minimum that it misses.
std::vector<Variant> enlargements(const Request& request, const Judgement& judgement);

}  // namespace sgate
