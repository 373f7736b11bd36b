// An array that `sgate submit --split` runs as several smaller ones, its slices.
//
// A slice is submitted held, recorded, and only then released. A held job neither runs nor is
// purged, so whenever the command is killed, the next one finds the slice in the record or in the
// queue, and no index runs twice.
#pragma once

#include <ctime>
#include <functional>
#include <map>

#include "core/model/array.hpp"

namespace sgate {

struct Slice {
  std::uint32_t job = 0;
  Indices indices{};
  std::time_t submitted = 0;
  // How many of its tasks may run at once. At 0 it is held. It never falls, so an update that
  // reaches the controller late or twice cannot take the array past its throttle.
  Count share = 0;
  bool released = false;     // Slurm has confirmed the release
  bool has_started = false;  // a task has, so its --dependency was met
  // Once no task is left: the highest exit code, which is empty if Slurm purged a task unseen.
  bool ended = false;
  std::optional<int> exit_code{};
  // From the last look at the queue.
  Count active = indices.size();  // pending or running
  std::map<Count, int> exit_codes{};
};

struct Slices {
  Indices unsent;
  std::vector<Slice> sent{};

  // Whether none of these indices is in a slice yet.
  [[nodiscard]] bool are_unsent(const Indices& indices) const;
  void add(Slice slice);
  // For a job that Slurm lost before it ran. Its indices become unsent.
  void take_back(std::uint32_t job);
  [[nodiscard]] Slice* find(std::uint32_t job);
  [[nodiscard]] Count active() const;

  // The share that each slice should have now, oldest first, so that no more than `throttle` tasks
  // run in all. Without a throttle each slice has its size.
  [[nodiscard]] std::vector<Count> shares(Count throttle) const;
  // Whether the array needs the command no more: all is released, and no share will ever rise.
  [[nodiscard]] bool runs_by_itself(Count throttle) const;
};

// What is left of an array's --dependency once one of its tasks has started: the terms that hold
// for each task anew.
std::string dependency_after_start(std::string_view dependency);

// The most tasks, up to `most`, for which `fits` is true, or 0. The search begins at `guess`, and
// takes two calls if that is right.
Count most_that_fit(Count guess, Count most, const std::function<bool(Count)>& fits);

}  // namespace sgate
