// The three things that a site can cap, for one job or over several.
#pragma once

#include "core/model/tres.hpp"

namespace sgate {

struct SizeCounts {
  Count nodes = 0, cores = 0, gpus = 0;

  static constexpr SizeCounts each(Count count) { return {count, count, count}; }
  // `resource` is that of a KeyRow.
  static constexpr Count SizeCounts::*field_of(std::string_view resource) {
    return resource == kCores  ? &SizeCounts::cores
           : resource == kGpus ? &SizeCounts::gpus
                               : &SizeCounts::nodes;
  }

  [[nodiscard]] Count of(std::string_view resource) const { return this->*field_of(resource); }
  [[nodiscard]] SizeCounts times(Count jobs) const { return with(each(jobs), multiply); }
  SizeCounts& operator+=(const SizeCounts& other) { return *this = with(other, add); }
  [[nodiscard]] SizeCounts less(const SizeCounts& other) const { return with(other, subtract); }
  [[nodiscard]] SizeCounts at_most(const SizeCounts& other) const {
    return with(other, [](Count a, Count b) { return std::min(a, b); });
  }
  [[nodiscard]] SizeCounts at_least(const SizeCounts& other) const {
    return with(other, [](Count a, Count b) { return std::max(a, b); });
  }
  bool operator==(const SizeCounts&) const = default;

 private:
  [[nodiscard]] SizeCounts with(const SizeCounts& other, Count (*combine)(Count, Count)) const {
    return {combine(nodes, other.nodes), combine(cores, other.cores), combine(gpus, other.gpus)};
  }
};

}  // namespace sgate
