#include "core/split/slices.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/util/strings.hpp"

namespace sgate {

bool Slices::are_unsent(const Indices& indices) const {
  return !indices.empty() && std::ranges::includes(unsent, indices);
}

void Slices::add(Slice slice) {
  std::erase_if(unsent,
                [&](Count index) { return std::ranges::binary_search(slice.indices, index); });
  sent.push_back(std::move(slice));
}

void Slices::take_back(std::uint32_t job) {
  const Slice* const slice = find(job);
  if (slice == nullptr) return;
  const auto middle = unsent.insert(unsent.end(), slice->indices.begin(), slice->indices.end());
  std::inplace_merge(unsent.begin(), middle, unsent.end());
  sent.erase(sent.begin() + (slice - sent.data()));
}

Slice* Slices::find(std::uint32_t job) {
  const auto found = std::ranges::find(sent, job, &Slice::job);
  return found != sent.end() ? &*found : nullptr;
}

Count Slices::active() const {
  Count tasks = 0;
  for (const Slice& slice : sent) tasks += slice.active;
  return tasks;
}

std::vector<Count> Slices::shares(Count throttle) const {
  // A slice with few tasks left cannot use all of its share, and what it cannot use is free.
  Count free = throttle > 0 ? throttle : kLargestCount;
  for (const Slice& slice : sent) free = subtract(free, std::min(slice.share, slice.active));
  std::vector<Count> result;
  for (const Slice& slice : sent) {
    const Count more = std::min(free, subtract(slice.active, slice.share));
    free -= more;
    result.push_back(slice.share + more);
  }
  return result;
}

bool Slices::runs_by_itself(Count throttle) const {
  return unsent.empty() && std::ranges::all_of(sent, [&](const Slice& slice) {
           return slice.active == 0 ||
                  (slice.released && (slice.share >= slice.active || slice.share == throttle));
         });
}

std::string dependency_after_start(std::string_view dependency) {
  const auto holds_anew = [](std::string_view term) {
    return lower(term).starts_with("aftercorr") || iequals(term, "singleton");
  };
  auto terms = split(dependency, ",?");
  // Of alternatives, it is not known which was met.
  if (contains(dependency, "?"))
    return std::string(std::ranges::any_of(terms, holds_anew) ? dependency : "");
  std::erase_if(terms, std::not_fn(holds_anew));
  return fmt::format("{}", fmt::join(terms, ","));
}

Count most_that_fit(Count guess, Count most, const std::function<bool(Count)>& fits) {
  Count low = 0;          // fits
  Count high = most + 1;  // does not
  Count next = std::clamp<Count>(guess, 1, std::max<Count>(most, 1));
  for (Count stride = 1; high - low > 1; stride *= 2) {
    (fits(next) ? low : high) = next;
    next = high > most ? std::min(low + stride, most)
           : low == 0  ? std::max<Count>(subtract(high, stride * stride), 1)
                       : low + (high - low) / 2;
  }
  return low;
}

}  // namespace sgate
