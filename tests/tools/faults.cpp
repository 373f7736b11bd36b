// Preloaded into slurmctld: each time that the file named by FAULTS changes to "N KIND", the Nth
// allocation of C++ memory from then on fails. Slurm is C, so only the plugin is hit.
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

namespace {

std::pair<long, char> read_plan() {
  std::pair<long, char> plan;
  if (std::FILE* const file = std::fopen(std::getenv("FAULTS"), "re")) {
    if (std::fscanf(file, "%ld %c", &plan.first, &plan.second) != 2) plan = {};
    std::fclose(file);
  }
  return plan;
}

}  // namespace

void* operator new(std::size_t size) {
  static std::mutex mutex;
  static std::pair<long, char> plan;
  static long allocations = 0;
  const std::lock_guard lock(mutex);
  if (const auto now = read_plan(); std::exchange(plan, now) != now) allocations = 0;
  if (++allocations == plan.first) {
    if (plan.second == 'm') throw std::bad_alloc();
    throw 'x';  // of no type that the plugin knows
  }
  return std::malloc(size);
}

void operator delete(void* memory) noexcept { std::free(memory); }

void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
