// Requests from sbatch options, so that a test reads like the command that a user would type.
#pragma once

#include "core/model/request.hpp"

namespace sgate {

constexpr std::uint32_t kAda = 7;  // the uid that submits

// A later option replaces an earlier one. The text that the request points to lasts as long as the
// program.
Request sbatch(std::string_view options);

inline Request tasks(Count count, Count cpus_each = 1) {
  Request request;
  request.tasks = count;
  request.min_cpus = multiply(count, cpus_each);
  if (cpus_each > 1) request.cpus_per_task = cpus_each;
  return request;
}

}  // namespace sgate
