// Preloaded into slurmctld: while the file named by FAULTS holds "N KIND", the Nth allocation of
// C++ memory in each RPC thread fails. Slurm is C, so only the plugin is hit.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>

namespace {

thread_local long countdown = -1;
thread_local char kind = 0;

}  // namespace

void* operator new(std::size_t size) {
  if (countdown < 0) {
    countdown = 0;
    if (std::FILE* const file = std::fopen(std::getenv("FAULTS"), "re")) {
      if (std::fscanf(file, "%ld %c", &countdown, &kind) != 2) countdown = 0;
      std::fclose(file);
    }
  }
  if (countdown > 0 && --countdown == 0) {
    if (kind == 'm') throw std::bad_alloc();
    throw kind;  // of no type that the plugin knows
  }
  return std::malloc(size);
}

void operator delete(void* memory) noexcept { std::free(memory); }

void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
